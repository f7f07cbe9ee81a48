"""Which stored member, if any, may stand for one that a study plans.

An estimator can change while its fingerprint does not, as when `fit` reads a file. So of the
members that one run trained with one scheme, one is fitted again, and must give its stored outputs.
If it does not, they stay where they are, for the estimator that they belong to, and this one takes
the next edition of their keys.
"""

import itertools
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bootlib.data.dataset import Dataset
from bootlib.jobs import hardware, released
from bootlib.jobs.store import DamagedFile, Store, Stored
from bootlib.learners.choice import Model
from bootlib.members import Member
from bootlib.messages import say

TOLERANCE = 1e-4  # of the outputs' range: another processor rounds differently
SCATTER = 3  # times the distance between two new fits, for an estimator that never repeats itself


@dataclass
class Checks:
    """What one study has found out about its estimator."""

    own_runs: set[str] = field(default_factory=set)
    learners: dict[Dataset, Any] = field(default_factory=dict)  # so that a form is chosen once
    runs: dict[object, bool] = field(default_factory=dict)  # whether it trained their members
    refits: dict[object, list[np.ndarray]] = field(default_factory=dict)  # test outputs
    said: set[str] = field(default_factory=set)

    def say_once(self, message: str) -> None:
        if message not in self.said:
            say(message)
        self.said.add(message)


_checks: "WeakKeyDictionary[Model, Checks]" = WeakKeyDictionary()


def trust(model: Model, run: str) -> None:
    """A study need not check what it trains itself."""
    _checks.setdefault(model, Checks()).own_runs.add(run)


def as_stored(member: Member, model: Model, data: Dataset, store: Store) -> Member:
    """The member with the key under which the store has it, or is to have it."""
    if model.source is None or not store.root.exists():
        return member
    if not member.recipe.is_estimator:
        return released.or_released(member, model, data, store)

    editions = (_edition(member, number) for number in itertools.count())
    today = next(each for each in editions if _agrees(each, model, data, store) is not False)
    if store.path(today.key).exists():
        return today
    for earlier in released.aliases(member, model):
        if _agrees(earlier, model, data, store):
            return earlier
    if today is not member:
        _checks[model].say_once(
            f"model {model.name} no longer fits as its stored members did, so they are not "
            "reused. It has changed, or its rows' order, a file that it reads or a library has."
        )
    return today


def _edition(member: Member, number: int) -> Member:
    if number == 0:
        return member
    fingerprint = f"{member.recipe.model_fingerprint}-{number}"
    return replace(member, recipe=replace(member.recipe, model_fingerprint=fingerprint))


def _agrees(member: Member, model: Model, data: Dataset, store: Store) -> bool | None:
    """Whether today's estimator is the one that trained it. None if the store lacks it."""
    try:
        stored = store.tested(member.key)
    except DamagedFile:
        return None
    if stored is None:
        return None
    checks, run = _checks.setdefault(model, Checks()), stored.record.get("run")
    if run in checks.own_runs:
        return True
    # Where the run is not known, each arm may have had its own.
    batch = (
        (run, member.arm.scheme) if run else (member.recipe, member.data, member.seed, member.arm)
    )
    if batch not in checks.runs:
        checks.runs[batch] = _fits_alike(member, stored, model, data, store)
    return checks.runs[batch]


def _fits_alike(member: Member, stored: Stored, model: Model, data: Dataset, store: Store) -> bool:
    checks, threads = _checks[model], stored.record["threads"]
    # One refit serves every edition.
    of_no_edition = replace(member, recipe=replace(member.recipe, model_fingerprint=""))
    refits = checks.refits.setdefault((of_no_edition.key, threads), [])
    expected = stored.outputs("test")
    if not refits:
        refits.append(refit(member, model, data, store, threads))
    if _are_close(refits[0], expected):
        return True
    if len(refits) == 1:
        refits.append(refit(member, model, data, store, threads))
    first, second = refits
    if np.linalg.norm(first - expected) > SCATTER * np.linalg.norm(first - second):
        return False
    checks.say_once(
        f"Warning: model {model.name} fits differently each time, even from one seed. Its stored "
        "members are reused, since they differ about as much. A small change to it would go "
        "unnoticed: after one, use a new store."
    )
    return True


def refit(member: Member, model: Model, data: Dataset, store: Store, threads: int) -> np.ndarray:
    """An estimator's test outputs, from a new fit in this process."""
    from bootlib.learners.estimator import Estimators

    learners = _checks.setdefault(model, Checks()).learners
    learner = learners.setdefault(data, Estimators(data, model.name, model.estimator))
    # It may print, and stdout is for results.
    with hardware.as_a_worker(threads), redirect_stdout(sys.stderr):
        return learner.outputs_of(member)["test"]


def _are_close(found: np.ndarray, expected: np.ndarray) -> bool:
    allowed = TOLERANCE * np.ptp(expected) + 1e-6 * np.abs(expected).max()
    return bool(np.abs(found - expected).max() <= allowed)
