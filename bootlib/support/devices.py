"""Where a step computes, at which precision, and how a GPU is kept busy."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bootlib.support import bf16

WARM_UP = 3  # plain calls, in which cuDNN picks its kernels and the optimiser makes its buffers


class Backend:
    """A device, and how a step computes there. Only our own networks take our own kernels."""

    def __init__(
        self,
        device: str,
        precision: str,
        shortcuts: bool,
        dtype: torch.dtype | None = None,
        is_ours: bool = True,
    ) -> None:
        self.device = torch.device(device)
        self.on_gpu = self.device.type == "cuda"
        self.dtype = dtype or _dtype(precision, self.on_gpu)
        is_ours_in_bf16 = is_ours and self.dtype == torch.bfloat16
        self.imitates_bf16 = is_ours_in_bf16 and self.device.type == "cpu" and not has_bf16()
        self.takes_shortcuts = is_ours_in_bf16 and shortcuts and not self.imitates_bf16

    @contextmanager
    def settings(self) -> Iterator[None]:
        """Of torch's backends, for one step."""
        cudnn = torch.backends.cudnn
        with ExitStack() as afterwards:
            afterwards.callback(setattr, cudnn, "benchmark", cudnn.benchmark)
            cudnn.benchmark = True  # it times its algorithms once for each shape
            if self.dtype == torch.float32:
                afterwards.enter_context(full_precision())
            yield

    @contextmanager
    def autocast(self) -> Iterator[None]:
        is_mixed = self.dtype != torch.float32 and not self.imitates_bf16
        kernels: AbstractContextManager[Any] = nullcontext()
        if self.imitates_bf16:
            kernels = bf16.Imitation()
        elif self.takes_shortcuts and not self.on_gpu:  # cuDNN has algorithms of its own
            kernels = bf16.Shortcuts()
        with torch.autocast("cuda" if self.on_gpu else "cpu", self.dtype, is_mixed), kernels:
            yield


def _dtype(precision: str, on_gpu: bool) -> torch.dtype:
    if precision == "bf16":
        return torch.bfloat16
    if precision == "fp32" or not on_gpu:
        return torch.float32
    if torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    return torch.float16


def has_bf16() -> bool:
    """Whether the CPU has instructions for it."""
    if hasattr(torch.cpu, "get_capabilities"):
        features = torch.cpu.get_capabilities()
        return any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return bool(torch.cpu._is_avx512_bf16_supported())


def put(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    if device.type == "cuda":
        tensor = tensor.pin_memory()  # then the copy does not wait for the GPU's queue
    return tensor.to(device, non_blocking=True)


@contextmanager
def full_precision() -> Iterator[None]:
    """Otherwise a GPU's fp32 convolutions use TF32, which keeps 10 of the 23 bits."""
    backends: Any = torch.backends
    cudnn = backends.cudnn
    operations = (cudnn.conv, cudnn.rnn, backends.cuda.matmul, backends.mkldnn.matmul)
    with ExitStack() as afterwards:
        for operation in operations:
            afterwards.callback(setattr, operation, "fp32_precision", operation.fp32_precision)
        # The compiler still reads two older switches, and torch refuses to read one that
        # disagrees with the operations' own. If it does so already, it is left alone.
        with suppress(RuntimeError):
            afterwards.callback(setattr, cudnn, "allow_tf32", cudnn.allow_tf32)
            cudnn.allow_tf32 = False
        with suppress(RuntimeError):
            before = torch.get_float32_matmul_precision()
            afterwards.callback(torch.set_float32_matmul_precision, before)
            torch.set_float32_matmul_precision("highest")
        for operation in operations:
            operation.fp32_precision = "ieee"
        yield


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


def on_a_new_stream(steps: Iterator[int]) -> Iterator[int]:
    torch.cuda.synchronize()  # the network and the data were put there on another stream
    stream = torch.cuda.Stream()
    while True:
        with torch.cuda.stream(stream):
            step = next(steps, None)
        if step is None:
            stream.synchronize()
            return
        yield step
