"""Intervals over training sets: what would change with other training data."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bootlib.results.intervals import half_width

Summary = dict[str, float]


def mean(values: ArrayLike) -> Summary:
    """Student's interval for one value from each set."""
    each = np.asarray(values, float)
    return _summary(each.mean(), each.var(ddof=1) / len(each), len(each) - 1)


def mean_of_terms(terms: np.ndarray) -> Summary:
    """For terms [sets, test examples], over both. It errs wide, by counting their noise twice."""
    sets, examples = terms.shape
    from_sets = terms.mean(1).var(ddof=1) / sets
    from_test = terms.mean(0).var(ddof=1) / examples
    spread = from_sets**2 / (sets - 1) + from_test**2 / (examples - 1)
    variance = from_sets + from_test
    return _summary(terms.mean(), variance, variance**2 / spread if spread else sets - 1)


def jackknife(
    statistics: Callable[[np.ndarray], dict[str, float]], sets: int
) -> dict[str, Summary]:
    """`statistics` takes the numbers of the sets to use."""
    everything = np.arange(sets)
    without = [statistics(np.delete(everything, left_out)) for left_out in everything]
    return {
        name: _summary(value, (sets - 1) * np.var([each[name] for each in without]), sets - 1)
        for name, value in statistics(everything).items()
    }


def _summary(value: float, variance: float, df: float) -> Summary:
    se = math.sqrt(variance)
    reach = half_width(se, df)
    return {"value": value, "se": se, "df": df, "low": value - reach, "high": value + reach}
