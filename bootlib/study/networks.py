"""The training loop as a worker drives it: with checkpoints, and side by side on a GPU."""

import copy
import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bootlib import train
from bootlib.data.dataset import Dataset
from bootlib.feed import Feed, ImageFeed
from bootlib.heads import Head
from bootlib.members import Member
from bootlib.recipes import Recipe
from bootlib.study.learners import Arrays, Fit, Trained, Training
from bootlib.support import randomness
from bootlib.support.devices import Backend
from bootlib.support.messages import memory_explained

SMALL_BATCH = 256 * 32 * 32  # pixels


class NetworkLearner(train.Trainer):
    together = 1
    is_ours = True

    @memory_explained()
    def __init__(
        self, data: Dataset, recipe: Recipe, device: str, dtype: torch.dtype | None = None
    ) -> None:
        self.data = data
        self.recipe = recipe
        x, y = data.train.x, data.train.y
        backend = Backend(device, recipe.precision, recipe.shortcuts, dtype, self.is_ours)
        head = Head(y, len(data.classes), recipe.variance)
        super().__init__(x, y, self.new_feed(backend.device), head, backend)

        self.output_kind = head.output_kind
        self.precision = str(backend.dtype).removeprefix("torch.")
        self.device_name = torch.cuda.get_device_name(device) if backend.on_gpu else ""
        self.compile_mode = os.environ.get("BOOTLIB_COMPILE", "")
        if self.compile_mode:
            self.loss_of = torch.compile(train.weighted_loss, mode=self.compile_mode, dynamic=False)
        # A user's network may branch, and torch's other modes record graphs of their own.
        self.replays = backend.on_gpu and self.is_ours and self.compile_mode in ("", "default")
        if self.replays:
            self.together = self._side_by_side()

    def new_feed(self, device: torch.device) -> Feed:
        return ImageFeed(self.data.train.x, self.recipe, device)

    def _side_by_side(self) -> int:
        """How many members share a GPU. More would gain little, and might not fit a small one."""
        height, width, _ = self.feed.shape
        pixels = self.recipe.batch_size * height * width
        if self.recipe.model.startswith(("lenet", "cnn")) and pixels <= SMALL_BATCH:
            return 10
        return 2 if self.recipe.model == "fastnet" and pixels <= 4 * SMALL_BATCH else 1

    def start(self, members: list[Member]) -> Training:
        runs = [Resumable(self, member, self.replays) for member in members]
        return SideBySide(runs) if self.replays else runs[0]

    @memory_explained()
    def revive(self, members: list[Member], weights: list[Arrays]) -> Trained:
        """From their seeds, since a user's layers may hold random values that are no weights."""
        with randomness.preserved(self.backend.on_gpu):
            untrained = [self.model(member) for member in members]
        return self.trained(list(map(load_weights, untrained, weights)))

    def trained(self, models: list[nn.Module]) -> Trained:
        assert isinstance(self.feed, ImageFeed)
        shared = self.feed.pixels, self.head, self.recipe.batch_size
        return ImageNetworks([train.Network(model, *shared) for model in models])

    def outputs(self, model: nn.Module, x: Any, exact: bool = True) -> np.ndarray:
        return train.outputs(model, self.feed.plain(x, self.recipe.batch_size), self.head, exact)


@dataclass(frozen=True)
class ImageNetworks:
    networks: list[train.Network]

    def predict(self, examples: Any) -> np.ndarray:
        return np.array([network.predict(examples.x) for network in self.networks])

    def __reduce__(self) -> tuple[Any, ...]:
        """For the CPU, since a GPU's tensors open only where there is one."""
        pixels = copy.copy(self.networks[0].pixels)
        pixels.mean, pixels.scale = pixels.mean.cpu(), pixels.scale.cpu()
        on_cpu = [
            replace(each, model=copy.deepcopy(each.model).cpu(), pixels=pixels)
            for each in self.networks
        ]
        return ImageNetworks, (on_cpu,)


class Resumable(train.Run):
    """`states` and `restore` let it go on, bit for bit, elsewhere."""

    trainer: NetworkLearner

    def fits(self) -> list[Fit]:
        backend = self.trainer.backend
        # TF32 rounds no more than mixed steps did. Held-out outputs must stay repeatable on a CPU.
        is_mixed = backend.on_gpu and backend.dtype != torch.float32
        outputs = {
            name: self.trainer.outputs(self.model, split.x, exact=name != "train" or not is_mixed)
            for name, split in self.trainer.data.splits.items()
        }
        self.refuse_divergence(*outputs.values())
        return [Fit(outputs, self._weights())]

    def states(self) -> list[Arrays]:
        self.refuse_divergence()
        progress = {"step": torch.tensor(self.step), "loss": self.loss}
        state = self._weights() | _to_numpy(progress | self.optimizer.state())
        return [state | randomness.state(self.trainer.backend.on_gpu)]

    def restore(self, states: list[Arrays]) -> None:
        (state,) = states
        tensors = {name: torch.tensor(value) for name, value in state.items()}
        load_weights(self.model, state)
        self.optimizer.restore(tensors)
        self.step = int(tensors["step"])
        self.loss = tensors["loss"]
        randomness.restore(state, self.trainer.backend.on_gpu)

    def _weights(self) -> Arrays:
        tensors = self.model.state_dict()
        return _to_numpy({f"model.{name}": tensor for name, tensor in tensors.items()})


class SideBySide:
    """Members that share a GPU and nothing else. Each has a stream, so their kernels overlap."""

    def __init__(self, runs: Sequence[Training]) -> None:
        self.runs = runs
        self.step = 0

    def steps(self) -> Iterator[int]:
        turns = [run.steps() for run in self.runs]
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


def load_weights(model: nn.Module, arrays: Arrays) -> nn.Module:
    weights = {name: torch.tensor(arrays[f"model.{name}"]) for name in model.state_dict()}
    model.load_state_dict(weights)
    return model


def _to_numpy(tensors: dict[str, Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}
