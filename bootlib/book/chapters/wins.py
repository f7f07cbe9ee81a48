"""Where does the bootstrap beat a deep ensemble, and does it still beat a regularised one?"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bootlib.book import over_sets
from bootlib.book.chapters import varied
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.results.tables import Row, Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study
from bootlib.support.messages import BootlibError

DATASETS = ("power",)
KINDS = ("tables",)
NOISES = (0.0, 0.5, 1.0)  # added to the training targets, in their standard deviations
HELD_OUT_SHARE = 0.2


class Design(NamedTuple):
    train_sizes: tuple[int, ...]
    epochs: tuple[int, ...]
    sets: int  # for the map, and as many again to confirm it
    remedies: tuple[tuple[int, float], ...]  # epochs and weight decay, for the deep ensemble


FULL = Design(
    train_sizes=(64, 192, 576),
    epochs=(10, 50, 250),
    sets=6,
    remedies=((3, 0), (10, 0), (25, 0), (50, 0), (50, 0.01), (50, 0.1)),
)
SMOKE = Design(train_sizes=(32, 64), epochs=(2, 40), sets=2, remedies=((2, 0), (2, 0.1)))


def plans(study: Study) -> list[Plan]:
    design = SMOKE if study.is_smoke else FULL
    found = []
    for train_size, noise, epochs in itertools.product(design.train_sizes, NOISES, design.epochs):
        for plan in _on_each_set(study, train_size, noise, "first"):
            found.append(_trained_for(plan, epochs, role="cell"))
    return found


def follow_up(study: Study, rows: Rows) -> list[Plan]:
    """Each cell whose own interval shows a win, on fresh sets, beside the remedies."""
    design = SMOKE if study.is_smoke else FULL
    wins = pd.DataFrame(rows["wins"]).query("high < 0")
    found = []
    for (train_size, noise), cells in wins.groupby(["train_size", "noise"]):
        for plan in _on_each_set(study, int(train_size), float(noise), "fresh"):
            found += [_trained_for(plan, int(epochs), role="cell") for epochs in cells.epochs]
            # The choice costs no extra data: it is made within the same noisy rows.
            held_out = plan.data.subset(None, validation=round(HELD_OUT_SHARE * train_size))
            for epochs, weight_decay in design.remedies:
                deep = replace(plan, arms=(DEEP,))
                found.append(_trained_for(deep, epochs, "remedy", weight_decay))
                trial = replace(deep, data=held_out)
                found.append(_trained_for(trial, epochs, "trial", weight_decay))
    return found


def _on_each_set(study: Study, train_size: int, noise: float, run: str) -> Iterator[Plan]:
    """The fresh run has other training rows, noise, seeds and test rows than the first."""
    design = SMOKE if study.is_smoke else FULL
    sets, largest = design.sets, max(design.train_sizes)
    half = ("first", "fresh").index(run)
    whole = replace(study.whole, test=study.data.test[half::2])
    parts = whole.disjoint(largest, 2 * sets)
    if len(parts) < 2 * sets:
        raise BootlibError(f"This chapter needs {2 * sets * largest:,} training rows.")
    for number in range(half * sets, (half + 1) * sets):
        seed = 1000 * study.seed + number
        data = parts[number].subset(train_size).with_target_noise(noise * whole.train.y.std(), seed)
        setting = {"train_size": train_size, "noise": noise, "run": run, "set": number}
        yield replace(study.plan(DEEP, CLASSIC), data=data, seed=seed, setting=setting)


def _trained_for(plan: Plan, epochs: int, role: str, weight_decay: float = 0) -> Plan:
    return varied(plan, {"epochs": epochs, "role": role}, epochs=epochs, weight_decay=weight_decay)


def tables(study: Study, plans: list[Plan]) -> Rows:
    """`value` is the bootstrap's squared error minus the rival's, as a share of the rival's."""
    cells: dict[tuple[Any, ...], list[Plan]] = {}
    for plan in plans:
        if plan.setting["role"] == "cell":
            cell = tuple(plan.setting[name] for name in ("train_size", "noise", "epochs", "run"))
            cells.setdefault(cell, []).append(plan)
    rows = []
    for (train_size, noise, epochs, run), sets in cells.items():
        about = CLASSIC.to_dict() | {"dataset": study.data.name, "train_size": train_size}
        about |= {"noise": noise, "epochs": epochs, "run": run, "metric": "squared_error_share"}
        rivals = {"deep": sets}
        if run == "fresh":
            rivals["regularised_deep"] = [_remedy(plan, plans) for plan in sets]
        for against, rival in rivals.items():
            rows.append(about | {"against": against} | _compared(sets, rival))
    return {"wins": rows}


def _remedy(cell: Plan, plans: list[Plan]) -> Plan:
    """The one whose trial did best on its held-out rows. No test row takes part."""

    def with_role(role: str) -> list[Plan]:
        wanted = {**cell.setting, "role": role, "epochs": None}
        return [plan for plan in plans if {**plan.setting, "epochs": None} == wanted]

    errors = [_errors(trial, DEEP, "validation").mean() for trial in with_role("trial")]
    return with_role("remedy")[int(np.argmin(errors))]


def _compared(bagged: list[Plan], rival: list[Plan]) -> Row:
    ours = np.array([_errors(plan, CLASSIC) for plan in bagged])
    theirs = np.array([_errors(plan, DEEP) for plan in rival])
    ratio = ours.mean() / theirs.mean()
    # A ratio of means, made linear around its value.
    return over_sets.mean_of_terms(ratio - 1 + (ours - ratio * theirs) / theirs.mean())


def _errors(plan: Plan, arm: Arm, split: str = "test") -> np.ndarray:
    predicted = plan.predictions(arm, split)[..., 0].mean(0)
    return np.square(predicted - plan.data.splits[split].y)
