"""Which stored member, if any, may stand for one that a study plans.

An estimator can change while its fingerprint does not, as when `fit` reads a file. So of the
members that one run trained with one scheme, one is fitted again, and must give its stored outputs.
If it does not, they stay where they are, for the estimator that they belong to, and this one takes
the next edition of their keys.
"""

import itertools
import math
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bootlib.data.dataset import Dataset
from bootlib.members import Member
from bootlib.results import scoring
from bootlib.results.results import Results
from bootlib.study import hardware
from bootlib.study.plan import Plan
from bootlib.study.store import ACROSS_CPUS, DamagedFile, Store, Stored
from bootlib.support.messages import say, warn

if TYPE_CHECKING:
    from bootlib.own.models.users import UsersEstimator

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


def as_stored(member: Member, model: "UsersEstimator", data: Dataset, store: Store) -> Member:
    """The member with the key under which the store has it, or is to have it."""
    editions = (_edition(member, number) for number in itertools.count())
    today = next(each for each in editions if _agrees(each, model, data, store) is not False)
    if store.path(today.key).exists():
        return today
    if store.has_earlier_keys:
        from bootlib.own.models import released

        for earlier in released.aliases(member, model):
            if _agrees(earlier, model, data, store):
                return earlier
    if today is not member:
        model.checks.say_once(
            f"model {model.name} no longer fits as its stored members did, so they are not "
            "reused. It has changed, or its rows' order, a file that it reads or a library has."
        )
    return today


def _edition(member: Member, number: int) -> Member:
    if number == 0:
        return member
    fingerprint = f"{member.recipe.model_fingerprint}-{number}"
    return replace(member, recipe=replace(member.recipe, model_fingerprint=fingerprint))


def _agrees(member: Member, model: "UsersEstimator", data: Dataset, store: Store) -> bool | None:
    """Whether today's estimator is the one that trained it. None if the store lacks it."""
    try:
        stored = store.tested(member.key)
    except DamagedFile:
        return None
    if stored is None:
        return None
    checks, run = model.checks, stored.record.get("run")
    if run in checks.own_runs:
        return True
    # Where the run is not known, each arm may have had its own.
    batch = (
        (run, member.arm.scheme) if run else (member.recipe, member.data, member.seed, member.arm)
    )
    if batch not in checks.runs:
        checks.runs[batch] = _fits_alike(member, stored, model, data)
    return checks.runs[batch]


def _fits_alike(member: Member, stored: Stored, model: "UsersEstimator", data: Dataset) -> bool:
    checks, threads = model.checks, stored.record["threads"]
    # One refit serves every edition.
    of_no_edition = replace(member, recipe=replace(member.recipe, model_fingerprint=""))
    refits = checks.refits.setdefault((of_no_edition.key, threads), [])
    expected = stored.outputs("test")
    if not refits:
        refits.append(_refit(member, model, data, threads))
    if stored.agrees_with(refits[0]):
        return True
    if len(refits) == 1:
        refits.append(_refit(member, model, data, threads))
    first, second = refits
    if np.linalg.norm(first - expected) > SCATTER * np.linalg.norm(first - second):
        return False
    checks.say_once(
        f"Warning: model {model.name} fits differently each time, even from one seed. Its stored "
        "members are reused, since they differ about as much. A small change to it would go "
        "unnoticed: after one, use a new store."
    )
    return True


def _refit(member: Member, model: "UsersEstimator", data: Dataset, threads: int) -> np.ndarray:
    """An estimator's test outputs, from a new fit in this process."""
    new = model.learner(data, member.recipe, "cpu", lambda message: None)
    learner = model.checks.learners.setdefault(data, new)
    # It may print, and stdout is for results.
    with hardware.as_a_worker(threads), redirect_stdout(sys.stderr):
        return learner.outputs_of(member)["test"]


def difference(model: "UsersEstimator", held: Results, plans: list[Plan]) -> str:
    """Tables may outlast their store, so they are checked by one member's score."""
    # Tables keep neither a scheme's function nor a named arm's model.
    arms = [arm for arm in held.arms if not (arm.is_own or arm.name)]
    if not arms:
        return ""
    metric = "brier" if plans[0].data.classes else "rmse"
    # Repeated rows can be fitted differently where the others are not.
    arm = next((each for each in arms if each.scheme == "bootstrap"), arms[0])
    expected = held.row("members", arm, member=0)[metric]
    threads = held.manifest["threads"][0]
    y = np.concatenate([plan.data.test.y for plan in plans])

    def refitted() -> float:
        outputs = [_refit(plan.member(arm, 0), model, plan.data, threads) for plan in plans]
        return scoring.scores(np.concatenate(outputs)[None], y)[metric]

    found = refitted()
    if math.isclose(found, expected, rel_tol=ACROSS_CPUS, abs_tol=1e-9):
        return ""
    if refitted() != found:
        warn(f"model {model.name} fits differently each time, so it is taken on trust.")
        return ""
    return (
        f"its estimator's first member scored {expected:.4g} ({metric}), and this one's {found:.4g}"
    )
