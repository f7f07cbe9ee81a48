"""The paper's claims, clause by clause, and the rules that judge them from the tables."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bootlib.intervals import half_width
from bootlib.members import BUDGETS, CLASSIC, DEEP, Arm
from bootlib.results import Results

SUPPORTED, CONTRADICTED, UNRESOLVED = "supported", "contradicted", "not resolved"
ECE_MARGIN = 0.01
Judgement = tuple[str, pd.Series]  # the verdict, and the comparison that it rests on


def accuracy_margin(results: Results) -> float:
    return min(0.01, (1 - results.value(DEEP, "accuracy")) / 10)


def simultaneous(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows, with intervals widened so that all hold at once with 95% confidence."""
    reach = half_width(rows.se, rows.df, max(len(rows), 1))
    return rows.assign(low=rows.value - reach, high=rows.value + reach).reset_index(drop=True)


def within(rows: pd.DataFrame, low: float = -np.inf, high: float = np.inf) -> Judgement | None:
    """Supported if every interval is inside the bounds; contradicted if one is wholly outside them."""
    rows = simultaneous(rows)
    if rows.empty or rows.low.isna().any():
        return None
    outside = np.maximum(rows.low - high, low - rows.high)
    if outside.max() > 0:
        return CONTRADICTED, rows.loc[outside.idxmax()]
    overhang = np.maximum(rows.high - high, low - rows.low)
    return SUPPORTED if overhang.max() < 0 else UNRESOLVED, rows.loc[overhang.idxmax()]


def trend(ends: pd.DataFrame, steps: pd.DataFrame, sign: int) -> Judgement | None:
    """Supported if the change from end to end has this sign; contradicted if it or a step has the other."""
    rows = simultaneous(pd.concat([ends, steps]))
    if ends.empty or rows.low.isna().any():
        return None
    worst, best = (rows.low, rows.high) if sign > 0 else (-rows.high, -rows.low)
    if best.min() < 0:
        return CONTRADICTED, rows.loc[best.idxmin()]
    weakest = worst.iloc[: len(ends)].idxmin()
    return SUPPORTED if worst[weakest] > 0 else UNRESOLVED, rows.loc[weakest]


@dataclass(frozen=True)
class Evidence:
    """One data set's tables at one budget, in the terms that the clauses use."""

    results: Results
    budget: str

    @property
    def m(self) -> int:
        return self.results.members

    @property
    def margin(self) -> float:
        return accuracy_margin(self.results)

    def arms(self, which: str) -> list[Arm]:
        single = {"deep": [DEEP], "classic": [CLASSIC], "least": [Arm("subsample")]}
        return single.get(which) or self.results.family(which, self.budget)

    def minus(self, which: str, metric: str, against: str = "deep", first: int | None = None) -> pd.DataFrame:
        """Differences at the full size, or at every size from `first`."""
        sizes, arms = range(first or self.m, self.m + 1), self.arms(which)
        return self.results.rows("differences", *arms, metric=metric, against=against, size=sizes if arms else [])

    def with_fraction(self, scheme: str, metric: str, sign: int) -> Judgement | None:
        return trend(
            self.minus(scheme, metric, "first_fraction").tail(1), self.minus(scheme, metric, "previous_fraction"), sign
        )

    def with_size(self, metric: str) -> Judgement | None:
        ends = pd.concat([self.minus(which, metric, "size_2") for which in ("deep", "bootstrap")])
        steps = pd.concat([self.minus(which, metric, "previous_size", 2) for which in ("deep", "bootstrap")])
        return trend(ends, steps, -1)

    def steepening(self) -> pd.DataFrame:
        """How much the slope of draws / N against the fraction grows at each inner fraction."""
        arms = self.arms("bootstrap")
        draws = (
            np.array([self.results.rows("members", arm).draws for arm in arms]) / self.results.manifest["train_images"]
        )
        slopes = np.diff(np.eye(len(arms)), axis=0) / np.diff([arm.fraction for arm in arms])[:, None]
        bends = np.diff(slopes, axis=0) @ draws
        rows = pd.DataFrame([vars(arm) for arm in arms[1:-1]]).assign(metric="draws", size=1, against="slope")
        return rows.assign(value=bends.mean(1), se=pd.DataFrame(bends).sem(axis=1), df=self.m - 1)


@dataclass(frozen=True)
class Clause:
    name: str
    figure: int
    text: str
    rule: Callable[[Evidence], Judgement | None]
    datasets: tuple[str, ...] = ()  # where the paper makes the claim; empty is everywhere
    budgets: tuple[str, ...] = BUDGETS


C100, C4_SIZES = ("cifar100",), {"cifar10": 5, "fashion_mnist": 8}
FIGURE_6 = ("cifar10", "cifar100"), ("epochs",)
# fmt: off
CLAUSES = (
    Clause("C1a", 1, "Classic bootstrap members are less accurate than the deep ensemble's",
           lambda e: within(e.minus("classic", "accuracy", first=1).head(1), high=0)),
    Clause("C1b", 1, "Their ensemble is less accurate than the deep ensemble",
           lambda e: within(e.minus("classic", "accuracy"), high=0)),
    Clause("C2a", 1, "Accuracy rises with the unique fraction",
           lambda e: e.with_fraction("bootstrap", "accuracy", +1)),
    Clause("C2b", 1, "No fraction beats the deep ensemble by more than the margin",
           lambda e: within(e.minus("bootstrap", "accuracy"), high=e.margin)),
    Clause("C3a", 3, "The deep ensemble is more accurate than every fraction at every size from 2",
           lambda e: within(e.minus("bootstrap", "accuracy", first=2), high=0)),
    Clause("C3b", 3, "With one member fewer, it is still more accurate than every fraction",
           lambda e: within(e.minus("bootstrap", "accuracy", "smaller_deep"), high=0)),
    Clause("C4", 3, "ECE hardly depends on the fraction beyond 4 members (CIFAR-10) or 7 (Fashion-MNIST)",
           lambda e: within(e.minus("bootstrap", "ece", first=C4_SIZES[e.results.name]), -ECE_MARGIN, ECE_MARGIN),
           tuple(C4_SIZES)),
    Clause("C5a", 3, "The classic bootstrap's ECE is lowest at 2 members",
           lambda e: within(e.minus("classic", "ece", "size_2", first=1), low=0), C100),
    Clause("C5b", 3, "Its ECE is worse at the full size than at 2",
           lambda e: within(e.minus("classic", "ece", "size_2"), low=0), C100),
    Clause("C5c", 3, "The deep ensemble's ECE is better at the full size than at 2",
           lambda e: within(e.minus("deep", "ece", "size_2"), high=0), C100),
    Clause("C6a", 4, "NLL improves with the fraction", lambda e: e.with_fraction("bootstrap", "nll", -1)),
    Clause("C6b", 4, "The Brier score improves with the fraction", lambda e: e.with_fraction("bootstrap", "brier", -1)),
    Clause("C6c", 4, "NLL improves with the size", lambda e: e.with_size("nll")),
    Clause("C6d", 4, "The Brier score improves with the size", lambda e: e.with_size("brier")),
    Clause("C7a", 5, "The classic bootstrap's class-conditional ECE does not rise from 2 members to the full size",
           lambda e: within(e.minus("classic", "class_ece", "size_2"), high=ECE_MARGIN), C100),
    # SCE is a mean over the classes, so it is that many times smaller, and so is its margin.
    Clause("C7b", 5, "Nor does its SCE, the other reading of that name",
           lambda e: within(e.minus("classic", "sce", "size_2"), high=ECE_MARGIN / e.results.manifest["classes"]),
           C100),
    Clause("C7c", 5, "The full classic bootstrap ensemble is underconfident",
           lambda e: within(e.results.rows("ensembles", *e.arms("classic"), metric="gap", size=e.m), high=0), C100),
    Clause("C7d", 5, "Its confidence minus accuracy is below the deep ensemble's",
           lambda e: within(e.minus("classic", "gap"), high=0), C100),
    Clause("C7e", 5, "Thresholded class-conditional error (TACE) is lower at smaller fractions",
           lambda e: e.with_fraction("bootstrap", "tace", +1), C100),
    Clause("C8", 5, "The draws needed grow ever more steeply with the fraction",
           lambda e: within(e.steepening(), low=0)),
    Clause("C9a", 6, "Without replacement, the 0.632 ensemble is less accurate than the deep ensemble",
           lambda e: within(e.minus("least", "accuracy"), high=0), *FIGURE_6),
    Clause("C9b", 6, "Without replacement, accuracy rises with the fraction",
           lambda e: e.with_fraction("subsample", "accuracy", +1), *FIGURE_6),
    Clause("C9c", 6, "Without replacement, no fraction beats the deep ensemble by more than the margin",
           lambda e: within(e.minus("subsample", "accuracy"), high=e.margin), *FIGURE_6),
    Clause("C9d", 6, "At every fraction, accuracy is the same with and without replacement",
           lambda e: within(e.minus("subsample", "accuracy", "bootstrap"), -e.margin, e.margin), *FIGURE_6),
    Clause("C9e", 6, "At every fraction, ECE is the same with and without replacement",
           lambda e: within(e.minus("subsample", "ece", "bootstrap"), -ECE_MARGIN, ECE_MARGIN), *FIGURE_6),
    Clause("C10", 3, "The deep ensemble's ECE is lower than every fraction's at every size from 2",
           lambda e: within(e.minus("bootstrap", "ece", first=2), low=0)),
)
# fmt: on


def verdicts(results: Results) -> pd.DataFrame:
    """A row for each clause and budget that these results can test, with the comparison that decides it."""
    rows = []
    for clause in CLAUSES:
        for budget in clause.budgets if results.name in (clause.datasets or [results.name]) else ():
            evidence = Evidence(results, budget)
            if len(evidence.arms("bootstrap")) > 2 and (judgement := clause.rule(evidence)):
                verdict, row = judgement
                shown = row.reindex(["metric", "scheme", "fraction", "size", "against", "value", "low", "high"])
                rows.append(
                    {"clause": clause.name, "claim": clause.text, "budget": budget, "verdict": verdict, **shown}
                )
    return pd.DataFrame(rows, columns=None if rows else ["clause", "claim", "budget", "verdict"])
