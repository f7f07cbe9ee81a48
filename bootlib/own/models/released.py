"""Find the members that earlier releases stored for a user's model, under other keys than today's.

Their fingerprints of a network missed some edits. So such a member counts only if today's model,
with the stored weights, still gives the stored outputs. A store that they never wrote to does not
load this module.
"""

import hashlib
import inspect
import itertools
import os
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from bootlib.data.dataset import Dataset
from bootlib.members import Member
from bootlib.own.models import user_code, user_model
from bootlib.own.models.users import Users
from bootlib.study.store import Store
from bootlib.support import randomness

CHECKED_IMAGES = 256

_fingerprints: dict[tuple[str, str], str | None] = {}  # by today's, and the data's
_still_true: dict[tuple[str, str], bool] = {}  # by the store's path, and today's fingerprint


def aliases(member: Member, model: Users) -> Iterator[Member]:
    """The member as a release may have keyed it. In 0.2.0 a file's path counted, as typed."""
    recipe = member.recipe
    fingerprints = filter(None, [recipe.model_fingerprint, model.released_fingerprint])
    for fingerprint, name in itertools.product(fingerprints, _spellings(model)):
        earlier = replace(recipe, model=name, model_fingerprint=fingerprint)
        if earlier != recipe:
            yield replace(member, recipe=earlier)


def _spellings(model: Users) -> list[str]:
    file = user_code.file_of(model.source)
    if file is None:
        return [model.name]
    paths = [str(file)]
    with suppress(ValueError):  # on another of Windows' drives
        relative = os.path.relpath(file)
        paths += [relative, f".{os.sep}{relative}"]
    function = model.source.rpartition(":")[2]
    spellings = [model.recipe_name, model.name, *(f"{path}:{function}" for path in paths)]
    return list(dict.fromkeys(spellings))


def or_released(member: Member, model: Users, data: Dataset, store: Store) -> Member:
    """A network's member as a release keyed it, if the store has it only so. Otherwise itself."""
    if store.path(member.key).exists():
        return member
    for alias in aliases(member, model):
        is_exact = alias.recipe.model_fingerprint == member.recipe.model_fingerprint
        if is_exact and store.path(alias.key).exists():
            return alias
    for alias in itertools.chain(aliases(member, model), _traced(member, model, data)):
        if store.state(alias.key) == "done":
            check = str(store.path(alias.key)), member.recipe.model_fingerprint
            if check not in _still_true:
                _still_true[check] = _gives_its_outputs(alias, model, data, store)
            if _still_true[check]:
                return alias
    return member


def _traced(member: Member, model: Users, data: Dataset) -> Iterator[Member]:
    """The member as 0.1.0 may have keyed it, if that could have trained it."""
    if not isinstance(model.source, str) or data.is_table or not data.classes:
        return
    today = member.recipe.model_fingerprint, member.data
    if today not in _fingerprints:
        _fingerprints[today] = None
        with suppress(Exception):  # then that release could not have trained it
            _fingerprints[today] = fingerprint(model.source, data.shape, len(data.classes))
    if traced := _fingerprints[today]:
        for name in _spellings(model):
            recipe = replace(member.recipe, model=name, model_fingerprint=traced)
            yield replace(member, recipe=recipe)


def _gives_its_outputs(member: Member, model: Users, data: Dataset, store: Store) -> bool:
    stored = store.read(member.key)
    assert stored
    learner = user_model.UsersLearner(data, member.recipe, "cpu", model.source)
    with randomness.preserved():
        (found,) = learner.revive([member], [stored.arrays]).predict(data.test[:CHECKED_IMAGES])
    return stored.agrees_with(found)


def fingerprint(spec: str, shape: tuple[int, ...], classes: int) -> str:
    """That of 0.1.0. It hashes a trace of torch's calls, so the calls below must never change."""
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
