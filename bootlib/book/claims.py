"""The paper's claims, clause by clause. Each function's docstring is the clause that it judges."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from bootlib.book.rules import (
    ECE_MARGIN,
    Evidence,
    Judgement,
    Untestable,
    above,
    below,
    falls,
    near_zero,
    rises,
)
from bootlib.members import BUDGETS, CLASSIC, DEEP
from bootlib.results.results import Results

Rule = Callable[[Evidence], Judgement]
CIFAR_100 = ("cifar100",)
CIFARS = ("cifar10", "cifar100")
SHOWN = ["metric", "scheme", "fraction", "size", "against", "value", "low", "high"]


@dataclass(frozen=True)
class Clause:
    rule: Rule
    figure: int  # the paper's
    datasets: tuple[str, ...]  # where the paper makes the claim; empty is everywhere
    budgets: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.rule.__name__.capitalize().replace("_", " ")

    @property
    def claim(self) -> int:
        """The number of the claim that it is part of."""
        return int("".join(filter(str.isdigit, self.name)))

    @property
    def anchor(self) -> str:
        return self.rule.__name__.replace("_", "-")

    @property
    def text(self) -> str:
        return " ".join(str(self.rule.__doc__).split()).removesuffix(".")

    def is_claimed_for(self, results: Results) -> bool:
        return not self.datasets or results.name in self.datasets


CLAUSES: list[Clause] = []


def clause(
    figure: int, datasets: tuple[str, ...] = (), budgets: tuple[str, ...] = BUDGETS
) -> Callable[[Rule], Rule]:
    def add(rule: Rule) -> Rule:
        CLAUSES.append(Clause(rule, figure, datasets, budgets))
        return rule

    return add


@clause(figure=1)
def c1a(tables: Evidence) -> Judgement:
    """Classic bootstrap members are less accurate than the deep ensemble's."""
    return below(tables.minus([CLASSIC], "accuracy", sizes=[1]), 0)


@clause(figure=1)
def c1b(tables: Evidence) -> Judgement:
    """Their ensemble is less accurate than the deep ensemble."""
    return below(tables.minus([CLASSIC], "accuracy"), 0)


@clause(figure=1)
def c2a(tables: Evidence) -> Judgement:
    """Accuracy rises with the unique fraction."""
    return rises(tables.with_fraction(tables.bootstraps, "accuracy"))


@clause(figure=1)
def c2b(tables: Evidence) -> Judgement:
    """No fraction beats the deep ensemble by more than the margin."""
    return below(tables.minus(tables.bootstraps, "accuracy"), tables.margin)


@clause(figure=3)
def c3a(tables: Evidence) -> Judgement:
    """The deep ensemble is more accurate than every fraction at every size from 2."""
    return below(tables.minus(tables.bootstraps, "accuracy", sizes=tables.sizes_from(2)), 0)


@clause(figure=3)
def c3b(tables: Evidence) -> Judgement:
    """With one member fewer, it is still more accurate than every fraction."""
    return below(tables.minus(tables.bootstraps, "accuracy", against="smaller_deep"), 0)


@clause(figure=3, datasets=("cifar10", "fashion_mnist"))
def c4(tables: Evidence) -> Judgement:
    """ECE hardly depends on the fraction beyond 4 members (CIFAR-10) or 7 (Fashion-MNIST)."""
    first = {"cifar10": 5, "fashion_mnist": 8}[tables.results.name]
    differences = tables.minus(tables.bootstraps, "ece", sizes=tables.sizes_from(first))
    return near_zero(differences, ECE_MARGIN)


@clause(figure=3, datasets=CIFAR_100)
def c5a(tables: Evidence) -> Judgement:
    """The classic bootstrap's ECE is lowest at 2 members."""
    return above(tables.minus([CLASSIC], "ece", against="size_2", sizes=tables.sizes_from(1)), 0)


@clause(figure=3, datasets=CIFAR_100)
def c5b(tables: Evidence) -> Judgement:
    """Its ECE is worse at the full size than at 2."""
    return above(tables.minus([CLASSIC], "ece", against="size_2"), 0)


@clause(figure=3, datasets=CIFAR_100)
def c5c(tables: Evidence) -> Judgement:
    """The deep ensemble's ECE is better at the full size than at 2."""
    return below(tables.minus([DEEP], "ece", against="size_2"), 0)


@clause(figure=4)
def c6a(tables: Evidence) -> Judgement:
    """NLL improves with the fraction."""
    return falls(tables.with_fraction(tables.bootstraps, "nll"))


@clause(figure=4)
def c6b(tables: Evidence) -> Judgement:
    """The Brier score improves with the fraction."""
    return falls(tables.with_fraction(tables.bootstraps, "brier"))


@clause(figure=4)
def c6c(tables: Evidence) -> Judgement:
    """NLL improves with the size."""
    return falls(tables.with_size("nll"))


@clause(figure=4)
def c6d(tables: Evidence) -> Judgement:
    """The Brier score improves with the size."""
    return falls(tables.with_size("brier"))


@clause(figure=5, datasets=CIFAR_100)
def c7a(tables: Evidence) -> Judgement:
    """The classic bootstrap's class-conditional ECE does not rise from 2 members
    to the full size.
    """
    return below(tables.minus([CLASSIC], "class_ece", against="size_2"), ECE_MARGIN)


@clause(figure=5, datasets=CIFAR_100)
def c7b(tables: Evidence) -> Judgement:
    """Nor does its SCE, the other reading of that name."""
    # SCE is a mean over the classes, so it is that many times smaller, and so is its margin.
    margin = ECE_MARGIN / tables.results.manifest["classes"]
    return below(tables.minus([CLASSIC], "sce", against="size_2"), margin)


@clause(figure=5, datasets=CIFAR_100)
def c7c(tables: Evidence) -> Judgement:
    """The full classic bootstrap ensemble is underconfident."""
    return below(tables.level(CLASSIC, "gap"), 0)


@clause(figure=5, datasets=CIFAR_100)
def c7d(tables: Evidence) -> Judgement:
    """Its confidence minus accuracy is below the deep ensemble's."""
    return below(tables.minus([CLASSIC], "gap"), 0)


@clause(figure=5, datasets=CIFAR_100)
def c7e(tables: Evidence) -> Judgement:
    """Thresholded class-conditional error (TACE) is lower at smaller fractions."""
    return rises(tables.with_fraction(tables.bootstraps, "tace"))


@clause(figure=5)
def c8(tables: Evidence) -> Judgement:
    """The draws needed grow ever more steeply with the fraction."""
    return above(tables.steepening(), 0)


@clause(figure=6, datasets=CIFARS, budgets=("epochs",))
def c9a(tables: Evidence) -> Judgement:
    """Without replacement, the 0.632 ensemble is less accurate than the deep ensemble."""
    return below(tables.minus(tables.subsamples[:1], "accuracy"), 0)


@clause(figure=6, datasets=CIFARS, budgets=("epochs",))
def c9b(tables: Evidence) -> Judgement:
    """Without replacement, accuracy rises with the fraction."""
    return rises(tables.with_fraction(tables.subsamples, "accuracy"))


@clause(figure=6, datasets=CIFARS, budgets=("epochs",))
def c9c(tables: Evidence) -> Judgement:
    """Without replacement, no fraction beats the deep ensemble by more than the margin."""
    return below(tables.minus(tables.subsamples, "accuracy"), tables.margin)


@clause(figure=6, datasets=CIFARS, budgets=("epochs",))
def c9d(tables: Evidence) -> Judgement:
    """At every fraction, accuracy is the same with and without replacement."""
    differences = tables.minus(tables.subsamples, "accuracy", against="bootstrap")
    return near_zero(differences, tables.margin)


@clause(figure=6, datasets=CIFARS, budgets=("epochs",))
def c9e(tables: Evidence) -> Judgement:
    """At every fraction, ECE is the same with and without replacement."""
    return near_zero(tables.minus(tables.subsamples, "ece", against="bootstrap"), ECE_MARGIN)


@clause(figure=3)
def c10(tables: Evidence) -> Judgement:
    """The deep ensemble's ECE is lower than every fraction's at every size from 2."""
    return above(tables.minus(tables.bootstraps, "ece", sizes=tables.sizes_from(2)), 0)


def c2_strictly(tables: Evidence) -> Judgement:
    """No fraction beats the deep ensemble, by however little."""
    return below(tables.minus(tables.bootstraps, "accuracy"), 0)


# The central claim's other reading. It is not among the frozen clauses, and `verdicts` omits it.
STRICT = Clause(c2_strictly, figure=1, datasets=(), budgets=BUDGETS)
WITH_STRICT = sorted([*CLAUSES, STRICT], key=lambda each: each.claim)


def verdicts(results: Results) -> pd.DataFrame:
    """Judge the paper's claims on one data set.

    Parameters
    ----------
    results : Results
        A clause is left out if these lack an arm that it speaks of.

    Returns
    -------
    DataFrame
        A row for each ``clause`` and ``budget``: the ``claim`` in words, and its ``verdict``, which
        is ``supported``, ``contradicted`` or ``not resolved``. The other columns give the
        comparison that decides it, with an interval that holds together with the clause's others.

    Examples
    --------
    >>> table = verdicts(Results.load("book/results/laptop/cifar10"))
    >>> table.query("clause == 'C1b'").verdict.tolist()
    ['supported', 'supported']
    """
    return _judged(results, CLAUSES)


def book_verdicts(results: Results) -> pd.DataFrame:
    """`verdicts`, with the central claim's strict reading."""
    return _judged(results, WITH_STRICT)


def _judged(results: Results, clauses: list[Clause]) -> pd.DataFrame:
    rows = []
    for each in clauses if "accuracy" in results.scores else ():
        if not each.is_claimed_for(results):
            continue
        for budget in each.budgets:
            try:
                verdict, deciding = each.rule(Evidence(results, budget))
            except Untestable:
                continue
            rows.append([each.name, each.text, budget, verdict, *deciding.reindex(SHOWN)])
    return pd.DataFrame(rows, columns=["clause", "claim", "budget", "verdict", *SHOWN])
