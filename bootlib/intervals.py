"""Size curves, and intervals that cover both the test set and the choice of members.

An ensemble's metric is a mean over test examples, so the test set's share of the variance is that of a
mean. The members' share comes from the jackknife. Each already holds the noise of one member on one
example, so that part is taken out of the second: counted twice, it makes a 95% interval cover 99%.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
from scipy.special import stdtrit

Terms = Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]]  # (probs, labels) -> metric -> [examples]
ROUNDS = 3  # shuffles of the members behind each size
BLOCKS = 1000  # examples are pooled into at most this many random blocks, which bounds the memory
ANY, SHARE = (-math.inf, math.inf), (0, 1)
LIMITS = dict.fromkeys(("accuracy", "ece", "class_ece", "sce", "tace"), SHARE) | {"nll": (0, math.inf), "brier": (0, 2)}


@dataclass(frozen=True)
class Estimate:
    """A value and its sources of error. Differences keep the pairing over examples and members.

    `test` [blocks] is each block's share of the value's error. `members` has, for each independent arm,
    the jackknife's deviations [members] and each block's share of their error [members, blocks].
    The standard error is at least `least`, and the interval stays within `limits`.
    """

    value: float
    test: np.ndarray
    members: dict[object, tuple[np.ndarray, ...]] = field(default_factory=dict)
    least: float = 0
    limits: tuple[float, float] = ANY

    def __sub__(self, other: "Estimate") -> "Estimate":
        members = dict(self.members)
        for arm, (deviations, noise) in other.members.items():
            own = members.get(arm, (0, 0))
            members[arm] = (own[0] - deviations, own[1] - noise)
        return Estimate(self.value - other.value, self.test - other.test, members, max(self.least, other.least))

    def minus_independent(self, other: "Estimate") -> "Estimate":
        """The difference from an estimate on other examples, with the members held fixed."""
        return Estimate(self.value - other.value, np.concatenate([self.test, -other.test]))

    @staticmethod
    def mean(estimates: list["Estimate"]) -> "Estimate":
        """Of estimates from the same arms, on versions of the same examples."""
        values, tests, arms = zip(*((e.value, e.test, e.members) for e in estimates), strict=True)
        members = {arm: tuple(np.mean([each[arm][part] for each in arms], 0) for part in (0, 1)) for arm in arms[0]}
        return replace(estimates[0], value=float(np.mean(values)), test=np.mean(tests, 0), members=members)

    def summary(self) -> dict[str, float]:
        """The value, its standard error, Satterthwaite's degrees of freedom, and the 95% interval."""
        blocks, arms = len(self.test), list(self.members.values())
        if blocks < 2 or any(len(deviations) < 2 for deviations, _ in arms):
            return {"value": self.value} | dict.fromkeys(("se", "df", "low", "high"), math.nan)
        m, unbias = np.array([len(deviations) for deviations, _ in arms]), blocks / (blocks - 1)
        jackknife = (m - 1) / m * [deviations @ deviations for deviations, _ in arms]
        twice = (m - 1) / m * [unbias * np.square(noise).sum() for _, noise in arms]
        excess = max((jackknife - twice).sum(), 0)
        test = max(unbias * (self.test @ self.test), self.least**2 - excess)
        parts = jackknife * excess / jackknife.sum() if excess else 0  # each arm's, with m - 1 degrees of freedom
        spread = (parts**2 / (m - 1)).sum() + test**2 / (blocks - 1)
        se, df = math.sqrt(test + excess), (test + excess) ** 2 / spread if spread else blocks - 1
        low, high = np.clip(self.value + half_width(se, df) * np.array([-1, 1]), *self.limits)
        return {"value": self.value, "se": se, "df": df, "low": low, "high": high}


def half_width(se: float, df: float, family: int = 1) -> float:
    """Of a 95% interval that holds for `family` intervals at once (Bonferroni)."""
    return se * stdtrit(df, 1 - 0.025 / family)


@cache
def subsets(members: int, size: int) -> np.ndarray:
    """Seeded subsets as a 0/1 matrix [subsets, members], in which every member appears equally often."""
    if math.comb(members, size) <= ROUNDS * members:
        chosen = list(itertools.combinations(range(members), size))
        return np.array([np.isin(range(members), subset) for subset in chosen], float)
    rng = np.random.default_rng([members, size])
    while True:
        windows = np.array([np.roll(np.arange(members) < size, shift) for shift in range(members)], float)
        design = np.concatenate([windows[:, rng.permutation(members)] for _ in range(ROUNDS)])
        if np.linalg.matrix_rank(design) == members:  # or some member's effect could not be told apart
            return design


def means(probs: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Each subset's ensemble. Ten come from one pass over the members, whose memory is the cost."""
    design = subsets(len(probs), size) / size
    for start in range(0, len(design), 10):
        yield from np.tensordot(design[start : start + 10], probs, 1)


def size_curve(
    arm: object, probs: np.ndarray, labels: np.ndarray, terms: Terms, sizes: list[int] | None = None
) -> dict[tuple[int, str], Estimate]:
    """Each metric at each ensemble size, from probabilities [members, examples, classes]."""
    members = len(probs)

    @cache
    def scores(size: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        rows = [{name: pool(values) for name, values in terms(mean, labels).items()} for mean in means(probs, size)]
        return {name: (np.array([r[name][0] for r in rows]), np.array([r[name][1] for r in rows])) for name in rows[0]}

    curve = {}
    for size in sizes or range(1, members + 1):
        # Leaving a member out moves the mean over subsets by its effect, which least squares finds from
        # the subsets at hand. With all subsets that is exactly the jackknife.
        below = max(min(size, members - 1), 1)
        effects = np.linalg.pinv(subsets(members, below))
        leave_out = -(effects - effects.mean(0)) * below / max(members - 1, 1)
        for name, (values, blocks) in scores(size).items():
            deviations, noise = (leave_out @ part for part in scores(below)[name])
            # Mistakes too rare to be seen in n examples may still have a rate of 3.7 / n (Clopper and Pearson).
            least = 2 / len(labels) if name == "accuracy" else 0
            value, test = float(values.mean()), blocks.mean(0)
            curve[size, name] = Estimate(value, test, {arm: (deviations, noise)}, least, LIMITS.get(name, ANY))
    return curve


def pool(terms: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean of the terms, and each block's share of its error."""
    mean = terms.mean()
    return mean, np.bincount(_blocks(len(terms)), terms - mean) / len(terms)


@cache
def _blocks(examples: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(examples) % BLOCKS
