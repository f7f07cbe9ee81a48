"""A user's own torch model: a function or a class that makes a network."""

import inspect
import warnings
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bootlib import heads
from bootlib.data.dataset import Dataset
from bootlib.feed import Feed
from bootlib.members import Member
from bootlib.own.models import user_code
from bootlib.own.models.features import Features
from bootlib.own.models.fingerprints import PLAIN, Fingerprint, noting_opened_files
from bootlib.own.models.networks import (
    Network,
    Networks,
    TableFeed,
    one_thread_an_operation,
    run_module,
)
from bootlib.recipes import Recipe
from bootlib.study.learners import USER_MODULE, Trained
from bootlib.study.networks import NetworkLearner
from bootlib.support import randomness
from bootlib.support.messages import BootlibError
from bootlib.train import Run

FEW_VALUES = 16  # zeros, an identity or a hand-made filter have no more; learnt weights do


class Adapter(nn.Module):
    """Gives the model the default memory layout, and grey images as colour if it needs them."""

    def __init__(self, inner: nn.Module, channels: int) -> None:
        super().__init__()
        self.inner = inner
        self.channels = channels

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim == 4:
            x = x.expand(-1, self.channels, -1, -1).clone(memory_format=torch.contiguous_format)
        output = self.inner(x)
        output = getattr(output, "logits", output)
        return output.reshape(len(x), -1) if output.ndim < 2 else output  # it may be squeezed


class UsersLearner(NetworkLearner):
    is_ours = False

    def __init__(self, data: Dataset, recipe: Recipe, device: str, source: Any) -> None:
        super().__init__(data, recipe, device)
        self.source = source
        # One for all members, so that they share classes, and torch compiles only once.
        self.module = ModuleType(USER_MODULE) if self.compile_mode else None

    def new_feed(self, device: torch.device) -> Feed:
        if self.data.is_table:
            return TableFeed(self.data.train.x, device)
        return super().new_feed(device)

    def build(self, name: str) -> nn.Module:
        """In the default layout, since it may call .view()."""
        model = build(name, self.source, self.feed.shape, self.head.width, self.module)
        return model.to(self.backend.device)

    def trained(self, models: list[nn.Module]) -> Trained:
        if not isinstance(self.feed, TableFeed):
            return super().trained(models)
        networks: list[Network] = [partial(run_module, model.cpu().eval()) for model in models]
        return Networks(self.feed.features, self.head, networks)

    def fit_here(self, members: list[Member]) -> Trained:
        with randomness.preserved(), one_thread_an_operation():
            return self.trained([Run(self, member).finish() for member in members])


class Findings(NamedTuple):
    """What building a model under two seeds showed."""

    fixed: list[Tensor]  # what was the same both times: it was loaded, or is constant
    layers: list[Any]
    files: set[str]  # the data files that it opened
    is_pretrained: bool  # whether training would change weights that it loaded


def build(
    name: str, source: Any, shape: tuple[int, ...], width: int, module: ModuleType | None = None
) -> nn.Module:
    """Make the network, and try it on two examples.

    `shape` is an image's (height, width, channels), or a row's (features,).
    `module` is where a model's file is run: see `user_code.find`.
    """
    with user_code.blamed(f"model {name} failed on inputs of the shape {shape}"):
        with randomness.preserved():  # a seed at the top of the file must not replace the member's
            function = user_code.find(source, module)
        seed = torch.initial_seed()
        inner = function(**arguments(function, shape, width))
        if torch.initial_seed() != seed:
            raise ValueError("it sets torch's seed, which would start all members alike")
        if not isinstance(inner, nn.Module):
            raise TypeError(f"it returned {type(inner).__name__}, not an nn.Module or an estimator")
        first = next((layer for layer in inner.modules() if isinstance(layer, nn.Conv2d)), None)
        wants_colour = first is not None and first.in_channels == 3
        model = Adapter(inner, 3 if wants_colour else shape[-1]).eval()
        with torch.no_grad():
            output = model(_two_blanks(shape))
        if output.shape != (2, width):
            raise ValueError(
                f"2 examples gave the shape {tuple(output.shape)}, not (2, {width}); "
                "take num_classes or out_features"
            )
        if width > 1 and output.min() >= 0 and torch.allclose(output.sum(1), torch.ones(2)):
            raise ValueError("it returns probabilities, not logits; remove its last softmax")
    return model


def arguments(function: Any, shape: tuple[int, ...], width: int) -> dict[str, int]:
    """Those of our arguments that the function names."""
    offered = {"num_classes": width, "classes": width}
    if_required = {"out_features": width}  # with a default, these are the model's own settings
    if len(shape) == 1:
        offered |= {"in_features": shape[0], "out_features": width}
    else:
        offered["in_channels"] = shape[2]
        if_required |= {"height": shape[0], "width": shape[1], "channels": shape[2]}

    named = inspect.signature(function).parameters
    chosen = {}
    for name, parameter in named.items():
        if name in offered:
            chosen[name] = offered[name]
        elif name in if_required and parameter.default is parameter.empty:
            chosen[name] = if_required[name]
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in named.values())
    if takes_any and "classes" not in named and len(shape) == 3:
        chosen["num_classes"] = width  # torchvision's builders take it through **kwargs
    return chosen


def _two_blanks(shape: tuple[int, ...]) -> Tensor:
    return torch.zeros(2, shape[-1], *shape[:-1])


def examine(name: str, source: Any, data: Dataset, recipe: Recipe) -> Findings:
    """Refuse a model that cannot be trained or would mislead."""
    head = heads.Head(data.train.y, len(data.classes), recipe.variance)
    shape = (Features(data.train.x, standardise=False).count,) if data.is_table else data.shape
    with randomness.preserved():
        with user_code.blamed(f"model {name} cannot be loaded"):
            user_code.find(source)  # what its imports read shows in their values
        with noting_opened_files(name, source) as files:
            randomness.seed(0)
            other = build(name, source, shape, head.width)
            randomness.seed(1)
            model = build(name, source, shape, head.width)
            _check_independence(name, model, other)
            others = other.state_dict()
            fixed = {
                key: value.clone()
                for key, value in model.state_dict().items()
                if key in others and torch.equal(value, others[key])
            }
            is_pretrained = any(
                key in fixed and _looks_learnt(parameter)
                for key, parameter in model.named_parameters()
            )
            layers = [_settings(layer) for layer in model.modules()]
            _try_a_step(name, model, shape, head.targets(data.train.y[:2]))
    return Findings(list(fixed.values()), layers, files, is_pretrained)


def fingerprint(source: Any, found: Findings) -> Fingerprint:
    made = Fingerprint()
    with randomness.preserved():
        randomness.seed(0)  # the file may draw values at its top level
        made.add([user_code.find(source), found.fixed, found.layers])
    for path in found.files:
        made.add_file(path)
    return made


def _looks_learnt(parameter: Tensor) -> bool:
    is_trained_weight = parameter.requires_grad and parameter.ndim > 1
    return is_trained_weight and len(parameter.detach().flatten()[:1000].unique()) > FEW_VALUES


def _settings(layer: nn.Module) -> list[Any]:
    """What the layer was built with, wherever those values came from."""
    public = {name: value for name, value in vars(layer).items() if not name.startswith("_")}
    plain = {name: value for name, value in public.items() if isinstance(value, (*PLAIN, tuple))}
    shapes = [tuple(parameter.shape) for parameter in layer.parameters(recurse=False)]
    return [type(layer), plain, shapes]


def _check_independence(name: str, model: nn.Module, other: nn.Module) -> None:
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if set(map(id, trained)) & set(map(id, other.parameters())):
        raise BootlibError(
            f"model {name} returns the same layers each time. Make them inside the function."
        )
    if trained and all(map(torch.equal, model.parameters(), other.parameters())):
        warnings.warn(f"model {name} starts every member from the same weights.", stacklevel=2)


def _try_a_step(name: str, model: nn.Module, shape: tuple[int, ...], y: np.ndarray) -> None:
    with user_code.blamed(f"model {name} cannot be trained"):
        output = model.train()(_two_blanks(shape))
        heads.losses(output, torch.from_numpy(y)).mean().backward()
    if "Sigmoid" in type(output.grad_fn).__name__:
        raise BootlibError(
            f"model {name} ends in a sigmoid. Its outputs are taken as logits, or as a "
            "standardised target, so remove that layer."
        )
