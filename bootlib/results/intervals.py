"""Size curves, and intervals that cover both the test set and the choice of members.

An ensemble's metric is a mean over test examples, so the test set's share of the variance is that
of a mean. The members' share comes from the jackknife. Each already holds the noise of one member
on one example, so that part is taken out of the second: counted twice, it makes a 95% interval
cover 99%.
"""

import hashlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

# From an ensemble's predictions and the labels to each metric's terms, one an example.
Terms = Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]]

ROUNDS = 3  # shuffles of the members behind each size
BLOCKS = 1000  # examples are pooled into at most this many random blocks, which bounds the memory
# Each fold tests rows that the others train on, so their errors are correlated. The test rows'
# variance is multiplied by this to allow for that; benchmarks/folds.py chose it.
ACROSS_FOLDS = 1.1
ANY = (-math.inf, math.inf)
Limits = Mapping[str, tuple[float, float]]  # the values that each metric can take
LIMITS: Limits = {
    "accuracy": (0, 1),
    "auc": (0, 1),
    "nll": (0, math.inf),
    "brier": (0, 2),
    "ece": (0, 1),
    "class_ece": (0, 1),
    "sce": (0, 1),
    "tace": (0, 1),
}


class Jackknife(NamedTuple):
    """What leaving out each of one arm's members does to a value."""

    deviations: np.ndarray  # [members]
    noise: np.ndarray  # [members, blocks]: each block's share of the deviations' error


@dataclass(frozen=True)
class Estimate:
    """A value and its sources of error. Differences keep the pairing over examples and members."""

    value: float
    test: np.ndarray  # [blocks]: each block's share of the value's error
    members: dict[object, Jackknife] = field(default_factory=dict)  # for each independent arm
    least_error: float = 0  # a floor on the standard error
    limits: tuple[float, float] = ANY  # the interval stays within these

    def __sub__(self, other: "Estimate") -> "Estimate":
        members = dict(self.members)
        for arm, theirs in other.members.items():
            deviations, noise = members.get(arm, (0, 0))
            members[arm] = Jackknife(deviations - theirs.deviations, noise - theirs.noise)
        least_error = max(self.least_error, other.least_error)
        return Estimate(self.value - other.value, self.test - other.test, members, least_error)

    def minus_independent(self, other: "Estimate") -> "Estimate":
        """The difference from an estimate on other examples, with the members held fixed."""
        return Estimate(self.value - other.value, np.concatenate([self.test, -other.test]))

    @staticmethod
    def of_terms(terms: np.ndarray) -> "Estimate":
        """The mean over examples, with the members held fixed."""
        return Estimate(*_pool(terms, blocks_of(len(terms))))

    @staticmethod
    def mean(estimates: list["Estimate"]) -> "Estimate":
        """Of estimates from the same arms, on versions of the same examples."""
        members = {}
        for arm in estimates[0].members:
            deviations = np.mean([each.members[arm].deviations for each in estimates], 0)
            noise = np.mean([each.members[arm].noise for each in estimates], 0)
            members[arm] = Jackknife(deviations, noise)
        value = float(np.mean([each.value for each in estimates]))
        test = np.mean([each.test for each in estimates], 0)
        return replace(estimates[0], value=value, test=test, members=members)

    def summary(self) -> dict[str, float]:
        """The value, its standard error and degrees of freedom, and the 95% interval."""
        sizes = [len(arm.deviations) for arm in self.members.values()]
        if min([len(self.test), *sizes]) < 2:
            return {"value": self.value} | dict.fromkeys(("se", "df", "low", "high"), math.nan)
        se, df = self._standard_error()
        reach = half_width(se, df)
        low, high = np.clip([self.value - reach, self.value + reach], *self.limits)
        return {"value": self.value, "se": se, "df": df, "low": low, "high": high}

    def _standard_error(self) -> tuple[float, float]:
        """With Satterthwaite's degrees of freedom."""
        arms = list(self.members.values())
        blocks = len(self.test)
        unbias = blocks / (blocks - 1)
        sizes = np.array([len(arm.deviations) for arm in arms])
        shrink = (sizes - 1) / sizes

        jackknife = shrink * [arm.deviations @ arm.deviations for arm in arms]
        counted_twice = shrink * [unbias * np.square(arm.noise).sum() for arm in arms]
        from_members = max((jackknife - counted_twice).sum(), 0)
        from_test = max(unbias * (self.test @ self.test), self.least_error**2 - from_members)
        variance = from_test + from_members
        if not variance:
            return 0.0, blocks - 1

        spread = from_test**2 / (blocks - 1)
        if from_members:
            from_each_arm = jackknife * from_members / jackknife.sum()
            spread += (from_each_arm**2 / (sizes - 1)).sum()
        return math.sqrt(variance), variance**2 / spread


Curve = dict[tuple[int, str], Estimate]  # by ensemble size and metric


def across_folds(curve: Curve) -> Curve:
    """For predictions that were pooled over the folds of a cross-validation."""
    widening = math.sqrt(ACROSS_FOLDS)
    return {key: replace(each, test=widening * each.test) for key, each in curve.items()}


def half_width(se: float, df: float, family: int = 1) -> float:
    """Of a 95% interval that holds for `family` intervals at once (Bonferroni)."""
    return se * stdtrit(df, 1 - 0.025 / family)


def simultaneous(rows: pd.DataFrame, family: int = 1) -> pd.DataFrame:
    """The rows, with intervals widened so that all hold at once with 95% confidence.

    They may be some of a larger `family`, for all of which the intervals then allow.
    """
    reach = half_width(rows.se, rows.df, max(len(rows), family))
    return rows.assign(low=rows.value - reach, high=rows.value + reach).reset_index(drop=True)


class Scores(NamedTuple):
    """One metric, for each subset of one size."""

    values: np.ndarray  # [subsets]
    errors: np.ndarray  # [subsets, blocks]: each block's share of a value's error


def size_curve(
    arm: object,
    predictions: np.ndarray,
    labels: np.ndarray,
    terms: Terms,
    sizes: Iterable[int] = (),
    units: np.ndarray | None = None,
    limits: Limits = LIMITS,
) -> Curve:
    """Each metric at each ensemble size, from predictions [members, examples, outputs].

    `arm` names the members: estimates under one name are paired over members. Examples with the
    same number in `units` are not independent, so they stay in one block.
    """
    of_size = partial(ensembles, predictions)
    return curve_of_ensembles(arm, of_size, len(predictions), labels, terms, sizes, units, limits)


def curve_of_ensembles(
    arm: object,
    of_size: Callable[[int], Iterable[np.ndarray]],
    members: int,
    labels: np.ndarray,
    terms: Terms,
    sizes: Iterable[int],
    units: np.ndarray | None,
    limits: Limits,
) -> Curve:
    """The same, from a function that gives the ensembles of a size, in the order of `subsets`."""
    examples, blocks = _independent_and_blocks(np.arange(len(labels)) if units is None else units)

    @lru_cache(maxsize=2)
    def scores(size: int) -> dict[str, Scores]:
        return _score_subsets(of_size(size), labels, terms, blocks)

    curve = {}
    for size in sizes or range(1, members + 1):
        # The whole ensemble has no subset without a given member, so it uses the size below.
        below = max(min(size, members - 1), 1)
        leave_out = _leave_out(members, below)
        for name, own in scores(size).items():
            smaller = scores(below)[name]
            jackknife = Jackknife(leave_out @ smaller.values, leave_out @ smaller.errors)
            # Mistakes too rare to be seen in n examples may still have a rate of 3.7 / n.
            least_error = 2 / examples if name in ("accuracy", "coverage") else 0
            curve[size, name] = Estimate(
                value=float(own.values.mean()),
                test=own.errors.mean(0),
                members={arm: jackknife},
                least_error=least_error,
                limits=limits.get(name, ANY),
            )
    return curve


@cache
def subsets(members: int, size: int) -> np.ndarray:
    """Seeded subsets, as a 0/1 matrix [subsets, members]. Every member appears equally often."""
    everyone = np.arange(members)
    if math.comb(members, size) <= ROUNDS * members:
        combinations = itertools.combinations(everyone, size)
        return np.array([np.isin(everyone, subset) for subset in combinations], float)
    rng = np.random.default_rng([members, size])
    windows = np.array([np.roll(everyone < size, start) for start in everyone], float)
    while True:
        design = np.concatenate([windows[:, rng.permutation(members)] for _ in range(ROUNDS)])
        if np.linalg.matrix_rank(design) == members:  # or some member's effect would be hidden
            return design


def ensembles(predictions: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Each subset's mean. Ten come from one pass over the members, whose memory is the cost."""
    design = subsets(len(predictions), size) / size
    for start in range(0, len(design), 10):
        yield from np.tensordot(design[start : start + 10], predictions, 1)


def _score_subsets(
    each_subset: Iterable[np.ndarray], labels: np.ndarray, terms: Terms, blocks: np.ndarray
) -> dict[str, Scores]:
    values: dict[str, list[float]] = {}
    errors: dict[str, list[np.ndarray]] = {}
    for ensemble in each_subset:
        for name, each_example in terms(ensemble, labels).items():
            value, error = _pool(each_example, blocks)
            values.setdefault(name, []).append(value)
            errors.setdefault(name, []).append(error)
    return {name: Scores(np.array(values[name]), np.array(errors[name])) for name in values}


def _leave_out(members: int, size: int) -> np.ndarray:
    """The matrix [members, subsets] from the subsets' scores to the jackknife's deviations.

    Leaving a member out moves the mean over subsets by its effect, which least squares finds from
    the subsets at hand. With all subsets that is exactly the jackknife.
    """
    effects = np.linalg.pinv(subsets(members, size))
    return -(effects - effects.mean(0)) * size / max(members - 1, 1)


def _pool(terms: np.ndarray, blocks: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean of the terms, and each block's share of its error."""
    mean = terms.mean()
    return mean, np.bincount(blocks, terms - mean) / len(terms)


def _independent_and_blocks(units: np.ndarray) -> tuple[int, np.ndarray]:
    """The number of independent examples, and each example's block."""
    distinct, numbers = np.unique(units, return_inverse=True)
    return len(distinct), blocks_of(len(distinct))[numbers]


def blocks_checksum(units: np.ndarray) -> str:
    """Estimates pair only if it is the same, and numpy does not promise to keep its shuffles."""
    _, blocks = _independent_and_blocks(units)
    return hashlib.sha256(blocks.astype("<i8").tobytes()).hexdigest()[:16]


@lru_cache(maxsize=4)
def blocks_of(examples: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(examples) % BLOCKS
