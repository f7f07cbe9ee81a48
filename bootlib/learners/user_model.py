"""A user's own model, named as `package.module:function` or `file.py:function`."""

import hashlib
import importlib
import inspect
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from bootlib.messages import BootlibError


def is_custom(model: str) -> bool:
    return ":" in model


class Adapter(nn.Module):
    """Gives the model the default memory layout, and grey images as colour if it needs them."""

    def __init__(self, inner: nn.Module, channels: int) -> None:
        super().__init__()
        self.inner, self.channels = inner, channels

    def forward(self, x: Tensor) -> Tensor:
        output = self.inner(
            x.expand(-1, self.channels, -1, -1).clone(memory_format=torch.contiguous_format)
        )
        return getattr(output, "logits", output)


def build(spec: str, shape: tuple[int, ...], classes: int) -> nn.Module:
    """Call the function with those of our arguments that it names, and try the model on two images."""
    height, width, channels = shape
    offered = {"num_classes": classes, "classes": classes, "in_channels": channels}
    required = {
        "channels": channels,
        "height": height,
        "width": width,
    }  # with a default, the model's own setting
    try:
        with torch.random.fork_rng(
            devices=[]
        ):  # a seed at the top of the file must not replace the member's
            function = _find(spec)
        named = inspect.signature(function).parameters
        arguments = {name: value for name, value in offered.items() if name in named}
        arguments |= {
            name: required[name]
            for name, p in named.items()
            if name in required and p.default is p.empty
        }
        if "classes" not in named and any(p.kind is p.VAR_KEYWORD for p in named.values()):
            arguments["num_classes"] = classes  # torchvision's builders take it through **kwargs
        seed, inner = torch.initial_seed(), function(**arguments)
        if torch.initial_seed() != seed:
            raise ValueError(
                "it sets torch's seed, which would start all members alike; remove that line"
            )
        if not isinstance(inner, nn.Module):
            raise TypeError(f"it returned {type(inner).__name__}, not an nn.Module")
        first = next((layer for layer in inner.modules() if isinstance(layer, nn.Conv2d)), None)
        model = Adapter(
            inner, 3 if first is not None and first.in_channels == 3 else channels
        ).eval()
        with torch.no_grad():
            output = model(torch.zeros(2, channels, height, width))
        if output.shape != (2, classes):
            raise ValueError(
                f"2 images gave the shape {tuple(output.shape)}, not (2, {classes}); take num_classes"
            )
        if output.min() >= 0 and torch.allclose(output.sum(1), torch.ones(2)):
            raise ValueError("it returns probabilities, not logits; remove its last softmax")
    except Exception as error:  # the user's code can raise anything
        raise BootlibError(
            f"model {spec} failed on {height}×{width}×{channels} images: {type(error).__name__}: {error}"
        ) from error
    return model


def _find(spec: str) -> Callable[..., Any]:
    source, _, name = spec.rpartition(":")
    is_file = source.lower().endswith(".py")
    folder = str(Path(source).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)  # for the modules beside it
    if not is_file:
        return getattr(importlib.import_module(source), name)
    # From the text each time: a cached module or .pyc could be older than the file.
    module = sys.modules["bootlib_user_model"] = type(sys)("bootlib_user_model")
    module.__file__ = str(Path(source).resolve())
    exec(compile(Path(source).read_bytes(), module.__file__, "exec"), vars(module))
    return getattr(module, name)


def _scalars(values: Iterable[Any]) -> list[Any]:
    kept = (
        value for value in values if isinstance(value, int | float | str | slice | list | tuple)
    )
    return [_scalars(value) if isinstance(value, list | tuple) else value for value in kept]


class _Trace(TorchFunctionMode):
    """Records each torch operation, and the modules whose code led to it."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[str] = []
        self.modules: set[str] = set()

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        values = _scalars([*args, *(kwargs or {}).values()])
        self.calls.append(f"{getattr(function, '__name__', '')}{values}")
        for frame, _ in traceback.walk_stack(inspect.currentframe()):
            if frame.f_code.co_name == "fingerprint":
                break
            self.modules.add(frame.f_globals.get("__name__", ""))
        return function(*args, **(kwargs or {}))


@torch.random.fork_rng(devices=[])
def fingerprint(spec: str, shape: tuple[int, ...], classes: int) -> str:
    """A hash of the model's source files, the operations that it runs, and any weights that it loads."""
    torch.default_generator.manual_seed(
        0
    )  # not torch.manual_seed, which would reset a GPU's stream too
    first = build(spec, shape, classes)  # also gets the imports done before the trace
    other = first.state_dict()
    torch.default_generator.manual_seed(1)
    with _Trace() as trace:
        model = build(spec, shape, classes)
        if {*map(id, first.parameters())} & {id(p) for p in model.parameters() if p.requires_grad}:
            raise BootlibError(
                f"model {spec} returns the same layers each time. Make them inside the function."
            )
        # What is the same under two seeds was loaded or is constant.
        fixed = [
            v.numpy().tobytes() for k, v in model.state_dict().items() if torch.equal(v, other[k])
        ]
        if all(map(torch.equal, model.parameters(), first.parameters())) and list(
            model.parameters()
        ):
            warnings.warn(f"model {spec} starts every member from the same weights.", stacklevel=2)
        try:
            nn.functional.cross_entropy(
                model.train()(torch.zeros(2, shape[2], *shape[:2])), torch.arange(2)
            ).backward()
        except Exception as error:  # the user's code can raise anything
            raise BootlibError(
                f"model {spec} cannot be trained: {type(error).__name__}: {error}"
            ) from error
    digest = hashlib.sha256("".join(trace.calls).encode() + b"".join(fixed))
    modules = (
        trace.modules
        | {_find(spec).__module__}
        | {type(layer).__module__ for layer in model.modules()}
    )
    ours = {"torch", "bootlib", *sys.stdlib_module_names}
    for name in sorted(name for name in modules if name.split(".")[0] not in ours):
        if file := getattr(sys.modules.get(name), "__file__", None):
            digest.update(Path(file).read_bytes())
    return digest.hexdigest()[:16]
