"""One data set's tables at one budget, in the terms that the clauses use."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from bootlib.analysis.results import ARM_COLUMNS, Results
from bootlib.analysis.tables import references
from bootlib.members import DEEP, Arm, family
from bootlib.report import rules


@dataclass(frozen=True)
class Evidence:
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
        return rules.accuracy_margin(self.results)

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
            raise rules.Untestable
        return rows

    def level(self, arm: Arm, metric: str) -> pd.DataFrame:
        self._require([arm])
        return self.results.rows("ensembles", arm, metric=metric, size=self.results.members)

    def with_fraction(self, arms: list[Arm], metric: str) -> rules.Trend:
        return rules.Trend(
            ends=self.minus(arms[-1:], metric, "first_fraction"),
            steps=self.minus(arms, metric, "previous_fraction"),
        )

    def with_size(self, metric: str) -> rules.Trend:
        arms = [DEEP, *self.bootstraps]
        return rules.Trend(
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
        return pd.DataFrame([asdict(arm) for arm in arms[1:-1]]).assign(
            metric="draws",
            size=1,
            against="slope",
            value=bends.mean(axis=1),
            se=bends.sem(axis=1),
            df=self.results.members - 1,
        )

    def _require(self, arms: list[Arm]) -> None:
        if not set(arms) <= set(self.results.arms):
            raise rules.Untestable
