"""A user's own arms: their options, and what would make a comparison mislead."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bootlib.members import Arm, Member
from bootlib.results.tables import NOT_RECORDED
from bootlib.study.settings import READERS
from bootlib.support import inputs
from bootlib.support.messages import BootlibError, naming

# Every arm has the study's data and is scored alike, so these two are not an arm's to change.
OPTIONS = ("model", *(name for name in READERS if name not in ("train_size", "variance")))


def options(arm: Arm, members: int) -> list[dict[str, Any]]:
    """What each member changes in the study's recipe."""
    if arm.options.get("model") is NOT_RECORDED:
        raise BootlibError(f"Tables only name {arm}. To train it, give the Arm that you made.")
    found: list[dict[str, Any]] = [{} for _ in range(members)]
    with naming(arm):
        for spelling, given in arm.options.items():
            name = inputs.choice("option", spelling, OPTIONS)
            is_list = isinstance(given, list | tuple | range | np.ndarray)
            if is_list and len(given) != members:
                raise BootlibError(
                    f"It has {len(given)} values of {name}, for {members} members. "
                    "Give one value, or one for each member."
                )
            for own, value in zip(found, given if is_list else [given] * members, strict=True):
                if value is not None:
                    own[name] = value if name == "model" else READERS[name](name, value)
    return found


def distinct(arms: Iterable[Arm], members: int) -> tuple[Arm, ...]:
    found: dict[str, Arm] = {}
    for arm in arms:
        if not isinstance(arm, Arm):
            raise BootlibError(
                f'Give each arm as an argument of its own, like Arm("bootstrap", 0.7), not {arm!r}.'
            )
        first = found.setdefault(str(arm), arm)
        if first != arm or options(first, members) != options(arm, members):
            raise BootlibError(f"Two arms are called {arm.name}. Name them differently.")
        if first.function != arm.function:
            raise BootlibError(
                f"Two schemes are called {arm.scheme}, and tables could not tell them apart. "
                "Name them differently, or give their settings with functools.partial."
            )
    return tuple(found.values())


def refuse_one_sample(members: Sequence[Member]) -> None:
    """A user's scheme that ignores its generator would pass for bagging that does not help."""
    if len(members) < 2 or not members[0].arm.is_own:
        return
    samples = (member.sample() for member in members)
    weights = (np.bincount(each.indices, each.weights, members[0].n) for each in samples)
    first = next(weights)
    if not first.all() and all(np.allclose(first, other) for other in weights):
        raise BootlibError(
            f"The scheme {members[0].arm.scheme} gives every member the same sample. Take its "
            "random numbers from rng, and set no seed in it."
        )
