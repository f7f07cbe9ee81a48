"""Keeping a GPU busy with a small network, whose kernels end sooner than Python can launch them."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from bootlib.learners.interface import Arrays, Fit, Training

WARM_UP = 3  # plain calls, in which cuDNN picks its kernels and the optimiser makes its buffers


class Replayed:
    """A function of tensors that is recorded once as a CUDA graph, and then takes one launch.

    It must be called on one stream throughout, and not the default one.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self.calls = 0
        self.graph = torch.cuda.CUDAGraph()
        self.slots: list[Tensor] = []  # where the graph reads its arguments

    def __call__(self, *arguments: Tensor) -> None:
        self.calls += 1
        if self.calls <= WARM_UP:
            self.function(*arguments)
            return
        if not self.slots:
            self._record(arguments)
        for slot, argument in zip(self.slots, arguments, strict=True):
            slot.copy_(argument)
        self.graph.replay()

    def _record(self, arguments: Sequence[Tensor]) -> None:
        self.slots = [argument.clone() for argument in arguments]
        # cuBLAS has one workspace a stream, so graphs recorded on the same one could not overlap.
        with torch.cuda.graph(self.graph, stream=torch.cuda.current_stream()):
            self.function(*self.slots)


class SideBySide:
    """Members that share a GPU and nothing else. Each has a stream, so their kernels overlap."""

    def __init__(self, runs: Sequence[Training]) -> None:
        self.runs = runs
        self.step = 0

    def steps(self) -> Iterator[int]:
        torch.cuda.synchronize()  # the networks and the data were put there on another stream
        turns = [_on_a_new_stream(run.steps()) for run in self.runs]
        for _ in itertools.zip_longest(*turns):
            self.step += 1
            yield self.step

    def states(self) -> list[Arrays]:
        torch.cuda.synchronize()
        return [state for run in self.runs for state in run.states()]

    def restore(self, states: list[Arrays]) -> None:
        for run, state in zip(self.runs, states, strict=True):
            run.restore([state])
        self.step = max(run.step for run in self.runs)

    def fits(self) -> list[Fit]:
        torch.cuda.synchronize()
        return [fit for run in self.runs for fit in run.fits()]


def _on_a_new_stream(steps: Iterator[int]) -> Iterator[int]:
    stream = torch.cuda.Stream()
    while True:
        with torch.cuda.stream(stream):
            step = next(steps, None)
        if step is None:
            stream.synchronize()
            return
        yield step
