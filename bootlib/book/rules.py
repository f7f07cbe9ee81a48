"""How a study's intervals become a verdict. `claims.py` says which of them each clause reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bootlib.members import DEEP, Arm, family
from bootlib.results import criteria
from bootlib.results.intervals import simultaneous
from bootlib.results.results import Results
from bootlib.results.tables import ARM_COLUMNS, references
from bootlib.results.wording import UNRESOLVED

SUPPORTED = "supported"
CONTRADICTED = "contradicted"
ECE_MARGIN = 0.01


class Judgement(NamedTuple):
    verdict: str
    row: pd.Series  # the comparison that it rests on


class Untestable(Exception):
    """The results lack an arm, a size or an interval that the clause speaks of."""


class Trend(NamedTuple):
    ends: pd.DataFrame  # changes from end to end
    steps: pd.DataFrame  # changes from one value to the next


@dataclass(frozen=True)
class Evidence:
    """Picks the rows that a clause speaks of, at one budget. The functions below judge them."""

    results: Results
    budget: str

    @property
    def bootstraps(self) -> list[Arm]:
        return family("bootstrap", self.budget)

    @property
    def subsamples(self) -> list[Arm]:
        return family("subsample", self.budget)

    @property
    def margin(self) -> float:
        return criteria.margin(self.results, "accuracy")

    def sizes_from(self, first: int) -> range:
        return range(first, self.results.members + 1)

    def minus(
        self, arms: list[Arm], metric: str, against: str = "deep", sizes: Sequence[int] = ()
    ) -> pd.DataFrame:
        """Each arm's metric minus what `against` names; by default, at the full size."""
        self._require(arms)
        if sizes == ():
            sizes = [self.results.members]
        where = {"metric": metric, "against": against, "size": list(sizes)}
        rows = self.results.rows("differences", *arms, **where)
        # Tables that were joined from two exports may hold two arms, and not their difference.
        compared = [arm for arm in arms if against in references(arm, self.results.members)]
        if rows.groupby(ARM_COLUMNS).ngroups < len(compared):
            raise Untestable
        return rows

    def level(self, arm: Arm, metric: str) -> pd.DataFrame:
        self._require([arm])
        return self.results.rows("ensembles", arm, metric=metric, size=self.results.members)

    def with_fraction(self, arms: list[Arm], metric: str) -> Trend:
        return Trend(
            ends=self.minus(arms[-1:], metric, "first_fraction"),
            steps=self.minus(arms, metric, "previous_fraction"),
        )

    def with_size(self, metric: str) -> Trend:
        arms = [DEEP, *self.bootstraps]
        return Trend(
            ends=self.minus(arms, metric, "size_2"),
            steps=self.minus(arms, metric, "previous_size", self.sizes_from(2)),
        )

    def steepening(self) -> pd.DataFrame:
        """How much the slope of draws / N against the fraction grows at each inner fraction."""
        arms = self.bootstraps
        self._require(arms)
        draws = np.array([self.results.rows("members", arm).draws for arm in arms])
        draws = draws / self.results.manifest["train_images"]
        fractions = np.array([arm.fraction for arm in arms])
        slopes = np.diff(draws, axis=0) / np.diff(fractions)[:, None]
        bends = pd.DataFrame(np.diff(slopes, axis=0))  # [inner fractions, members]
        return pd.DataFrame([arm.to_dict() for arm in arms[1:-1]]).assign(
            metric="draws",
            size=1,
            against="slope",
            value=bends.mean(axis=1),
            se=bends.sem(axis=1),
            df=self.results.members - 1,
        )

    def _require(self, arms: list[Arm]) -> None:
        if not set(arms) <= set(self.results.arms):
            raise Untestable


def below(rows: pd.DataFrame, limit: float) -> Judgement:
    return _between(rows, -np.inf, limit)


def above(rows: pd.DataFrame, limit: float) -> Judgement:
    return _between(rows, limit, np.inf)


def near_zero(rows: pd.DataFrame, margin: float) -> Judgement:
    return _between(rows, -margin, margin)


def _between(rows: pd.DataFrame, low: float, high: float) -> Judgement:
    """Supported if every interval is inside the limits; contradicted if one is wholly outside."""
    rows = simultaneous(rows)
    if rows.empty or rows.low.isna().any():
        raise Untestable
    outside = np.maximum(rows.low - high, low - rows.high)
    if outside.max() > 0:
        return Judgement(CONTRADICTED, rows.loc[outside.idxmax()])
    overhang = np.maximum(rows.high - high, low - rows.low)
    verdict = SUPPORTED if overhang.max() < 0 else UNRESOLVED
    return Judgement(verdict, rows.loc[overhang.idxmax()])


def rises(trend: Trend) -> Judgement:
    return _has_sign(trend, +1)


def falls(trend: Trend) -> Judgement:
    return _has_sign(trend, -1)


def _has_sign(trend: Trend, sign: int) -> Judgement:
    """Supported if each change from end to end has the sign; contradicted if any has the other."""
    rows = simultaneous(pd.concat(trend))
    if trend.ends.empty or rows.low.isna().any():
        raise Untestable
    least = np.minimum(sign * rows.low, sign * rows.high)
    most = np.maximum(sign * rows.low, sign * rows.high)
    if most.min() < 0:
        return Judgement(CONTRADICTED, rows.loc[most.idxmin()])
    weakest_end = least.iloc[: len(trend.ends)].idxmin()
    verdict = SUPPORTED if least[weakest_end] > 0 else UNRESOLVED
    return Judgement(verdict, rows.loc[weakest_end])
