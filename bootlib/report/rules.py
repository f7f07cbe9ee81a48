"""How a family of intervals becomes a verdict. `claims.py` says which family each clause reads."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bootlib.analysis.intervals import simultaneous
from bootlib.analysis.results import Results
from bootlib.members import DEEP
from bootlib.report.wording import UNRESOLVED

SUPPORTED = "supported"
CONTRADICTED = "contradicted"
ECE_MARGIN = 0.01


class Judgement(NamedTuple):
    verdict: str
    row: pd.Series  # the comparison that it rests on


class Untestable(Exception):
    """The results lack an arm, a size or an interval that the clause speaks of."""


def accuracy_margin(results: Results) -> float:
    """The smaller of 1 point and a tenth of the deep ensemble's error."""
    return min(0.01, (1 - results.value(DEEP, "accuracy")) / 10)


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


class Trend(NamedTuple):
    ends: pd.DataFrame  # changes from end to end
    steps: pd.DataFrame  # changes from one value to the next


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
