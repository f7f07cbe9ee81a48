"""Each arm against the plain ensemble, by one metric.

The headline, its figure, its table and `answer.csv` all take their numbers from here, so they share
one sign, one interval, one unit and one precision.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from bootlib.data import catalogue
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.results import comparisons
from bootlib.results.criteria import Criterion
from bootlib.results.results import Results
from bootlib.results.wording import digits_for, digits_for_all, number, rounded
from bootlib.study import facts

LONGER = 1.05  # an arm with more of the plain ensemble's steps than this had an advantage
SPARE_DIGITS = 2  # at most this many are added, for rounded numbers to add up
MOST_DIGITS = 6  # significant ones, which is what saved tables keep


@dataclass(frozen=True)
class Change:
    """An arm minus the plain ensemble, with an interval that holds for all judged arms at once."""

    value: float
    low: float
    high: float
    better: int  # the sign of a gain

    @property
    def least_gain(self) -> float:
        return min(self.better * self.low, self.better * self.high)

    @property
    def most_gain(self) -> float:
        return max(self.better * self.low, self.better * self.high)


class Words(NamedTuple):
    verb: str
    method: str
    kind: str


BAGGING = Words("bag", "bagging", "bagged")
ANY_IDEA = Words("switch", "switching", "new")


@dataclass(frozen=True)
class Standings:
    results: Results
    criterion: Criterion

    @cached_property
    def words(self) -> Words:
        """An arm with a name may differ in anything, so its gain is not put down to bagging."""
        return ANY_IDEA if any(arm.name for arm in self.results.arms) else BAGGING

    @cached_property
    def judged(self) -> list[Arm]:
        """Those that trained no longer than the plain ensemble, if there are any; otherwise all."""
        bagged = [arm for arm in self.results.arms if arm != DEEP]
        others = [arm for arm in bagged if comparisons.is_compared(self.results, arm)]
        fair = [arm for arm in others if comparisons.step_ratio(self.results, arm) <= LONGER]
        return fair or others

    @property
    def left_out(self) -> list[Arm]:
        return [arm for arm in self.results.arms if arm not in (DEEP, *self.judged)]

    @property
    def factor(self) -> int:
        """Accuracy is shown in percent, and its changes in points."""
        return 100 if self.criterion.name == "accuracy" else 1

    def score(self, arm: Arm, size: int | None = None) -> float:
        return self.factor * self.results.value(arm, self.criterion.name, size)

    @property
    def guessing(self) -> float | None:
        scores = facts.held(self.results).get("guessing")
        return self.factor * scores[self.criterion.name] if scores else None

    def beats_guessing(self, arm: Arm) -> bool:
        return facts.beats_guessing(self.results, arm, self.criterion.name)

    @cached_property
    def changes(self) -> dict[Arm, Change]:
        if not self.judged:
            return {}
        rows = comparisons.gains(self.results, self.judged, self.criterion.name)
        rows = rows[["value", "low", "high"]]
        if self.criterion.name in ("accuracy", "auc"):
            rows = rows.clip(-1, 1)
        return {
            arm: Change(value, low, high, self.criterion.better)
            for arm, (value, low, high) in zip(self.judged, self.factor * rows.values, strict=True)
        }

    @cached_property
    def lead(self) -> Arm:
        """The arm that the headline speaks of: a winner, if there is one."""
        if not self.judged:
            return DEEP
        # Arms near a fraction of 1 barely differ from no resampling, so the strongest one leads.
        main = CLASSIC if CLASSIC in self.judged else min(self.judged, key=lambda a: a.fraction)
        winners = [arm for arm in self.judged if self.changes[arm].least_gain > 0]
        winners = list(filter(self.beats_guessing, winners)) or winners
        if not winners or main in winners:
            return main
        return max(winners, key=lambda arm: self.changes[arm].least_gain)

    @property
    def least_digits(self) -> int:
        """Enough decimals for the narrowest interval and the smallest score."""
        widths = [change.high - change.low for change in self.changes.values()]
        scores = [self.score(DEEP), self.score(self.lead), self.guessing or 0]
        stored = digits_for(abs(self.score(DEEP))) + MOST_DIGITS - 2
        return min(digits_for_all([*widths, *scores]), stored)

    @cached_property
    def digits(self) -> int:
        """Those, and more if the headline needs them to read true when rounded."""
        least = self.least_digits
        return next(filter(self._reads_true, range(least, least + SPARE_DIGITS + 1)), least)

    def _reads_true(self, digits: int) -> bool:
        """The two scores differ by the change, and neither end of its interval looks like 0."""
        if not self.changes:
            return True
        change = self.changes[self.lead]
        apart = rounded(self.score(self.lead), digits) - rounded(self.score(DEEP), digits)
        adds_up = rounded(apart, digits) == rounded(change.value, digits)
        ends = change.low, change.high
        return adds_up and all(rounded(end, digits) or not end for end in ends)

    def name(self, arm: Arm) -> str:
        """Budgets mean nothing to a learner that takes no steps."""
        if arm == DEEP and "baseline" not in self.results.manifest:
            return "deep ensemble" if self.results.name in catalogue.PAPER else "plain ensemble"
        if arm == CLASSIC:
            return "classic bootstrap"
        return self.results.label(arm)

    def subject(self, arm: Arm) -> str:
        """Its name in a sentence."""
        if arm.name or "baseline" in self.results.manifest:
            return f"“{self.name(arm)}”"
        if arm in (DEEP, CLASSIC) or arm == Arm("bayesian"):
            return f"the {self.name(arm)}"
        return self.name(arm).replace(", equal", " at equal")

    def level(self, score: float) -> str:
        return number(score, self.digits) + ("%" if self.factor == 100 else "")

    def signed(self, change: float) -> str:
        return number(change, self.digits, signed=True)

    def amount(self, change: float) -> str:
        return self.signed(change) + (" points" if self.factor == 100 else "")

    def interval(self, arm: Arm) -> str:
        change = self.changes[arm]
        if pd.isna(change.low):
            return "none"
        return f"{self.signed(change.low)} to {self.signed(change.high)}"

    def table(self) -> pd.DataFrame:
        """What `answer.csv` holds."""
        return pd.DataFrame(
            {
                "scheme": arm.scheme,
                "fraction": arm.fraction,
                "budget": arm.budget,
                **({"name": arm.name} if self.words == ANY_IDEA else {}),
                "metric": self.criterion.name,
                "unit": "percentage points" if self.factor == 100 else "",
                "plain_score": self.score(DEEP),
                "score": self.score(arm),
                "change": change.value,
                "low": change.low,
                "high": change.high,
                "in_headline": arm == self.lead,
            }
            for arm, change in self.changes.items()
        )
