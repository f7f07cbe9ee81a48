"""The fingerprint that release e8e51b8 gave a user's model, to find the members that it stored.

It hashes a trace of torch's operations, those of `_build` among them. So this file must keep
making the very same calls.
"""

import hashlib
import inspect
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from bootlib.learners import randomness, user_code, user_model


def fingerprint(spec: str, shape: tuple[int, ...], classes: int) -> str:
    height, width, channels = shape
    with randomness.preserved():
        torch.default_generator.manual_seed(0)
        first = _build(spec, shape, classes)
        other = first.state_dict()
        torch.default_generator.manual_seed(1)
        with _Trace() as trace:
            model = _build(spec, shape, classes)
            [parameter.requires_grad for parameter in model.parameters()]
            fixed = b""
            for name, value in model.state_dict().items():
                if torch.equal(value, other[name]):
                    fixed += value.numpy().tobytes()
            all(map(torch.equal, model.parameters(), first.parameters()))
            output = model.train()(torch.zeros(2, channels, height, width))
            nn.functional.cross_entropy(output, torch.arange(2)).backward()
        modules = trace.modules | {user_code.find(spec).__module__}
    modules |= {type(layer).__module__ for layer in model.modules()}

    digest = hashlib.sha256("".join(trace.calls).encode() + fixed)
    ours = {"torch", "bootlib", *sys.stdlib_module_names}
    for name in sorted(modules):
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and name.split(".")[0] not in ours:
            digest.update(Path(file).read_bytes())
    return digest.hexdigest()[:16]


def _build(spec: str, shape: tuple[int, ...], classes: int) -> nn.Module:
    height, width, channels = shape
    with torch.random.fork_rng(devices=[]):
        function = user_code.find(spec)
    inner = function(**user_model.arguments(function, shape, classes))
    first = next((layer for layer in inner.modules() if isinstance(layer, nn.Conv2d)), None)
    wants_colour = first is not None and first.in_channels == 3
    model = _Adapter(inner, 3 if wants_colour else channels).eval()
    with torch.no_grad():
        output = model(torch.zeros(2, channels, height, width))
    _ = output.shape
    if output.min() >= 0:
        torch.allclose(output.sum(1), torch.ones(2))
    return model


class _Adapter(user_model.Adapter):
    def forward(self, x: Tensor) -> Tensor:
        x = x.expand(-1, self.channels, -1, -1).clone(memory_format=torch.contiguous_format)
        output = self.inner(x)
        return getattr(output, "logits", output)


class _Trace(TorchFunctionMode):
    """Records each torch operation, and the modules whose code led to it."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[str] = []
        self.modules: set[str] = set()

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        self.calls.append(
            f"{getattr(function, '__name__', '')}{_scalars([*args, *kwargs.values()])}"
        )
        for frame, _ in traceback.walk_stack(inspect.currentframe()):
            if frame.f_code.co_name == "fingerprint":
                break
            self.modules.add(frame.f_globals.get("__name__", ""))
        return function(*args, **kwargs)


def _scalars(values: Iterable[Any]) -> list[Any]:
    kept: list[Any] = []
    for value in values:
        if isinstance(value, list | tuple):
            kept.append(_scalars(value))
        elif isinstance(value, int | float | str | slice):
            kept.append(value)
    return kept
