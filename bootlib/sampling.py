"""Which training points a member sees, and how often."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from bootlib import inputs

SCHEMES = ("full", "bootstrap", "subsample", "bayesian")
CLASSIC_FRACTION = 0.632  # 1 - 1/e, the share of unique points in n draws


@dataclass(frozen=True)
class Sample:
    """A member's training set. `indices` includes repeats; `weights` has a loss weight for each index."""

    indices: np.ndarray
    weights: np.ndarray

    def counts(self, n: int) -> np.ndarray:
        """How often each of the n points was drawn."""
        return np.bincount(self.indices, minlength=n)


def canonical(scheme: object, fraction: object) -> tuple[str, float]:
    """The one spelling of a scheme and a fraction that mean the same sample."""
    name, share = inputs.choice("scheme", scheme, SCHEMES), inputs.fraction(fraction)
    if name == "bayesian":
        return name, 1.0
    if name == "full" or share == 1:
        return "full", 1.0
    return name, CLASSIC_FRACTION if name == "bootstrap" and share == 0.6321 else share


def draw(n: int, scheme: str, fraction: float, seed: int) -> Sample:
    """Draw one member's sample from n points.

    `bootstrap` draws with replacement until ceil(fraction·n) points are unique; at 0.632 or 0.6321 it
    draws exactly n times. `subsample` takes ceil(fraction·n) points without replacement. `full`, or
    fraction 1, takes every point once. `bayesian` does too, with Dirichlet weights that sum to n.
    """
    n = inputs.count("n", n)
    scheme, fraction = canonical(scheme, fraction)
    rng = np.random.default_rng(seed)
    unique = math.ceil(Fraction(str(fraction)) * n)  # in floats, 0.07 * 100 is above 7
    if scheme == "bayesian":
        return Sample(np.arange(n), n * rng.dirichlet(np.ones(n)))
    if scheme == "full":
        indices = np.arange(n)
    elif scheme == "subsample":
        indices = rng.permutation(n)[:unique]
    elif fraction == CLASSIC_FRACTION:
        indices = rng.integers(n, size=n)
    else:
        indices = _until_unique(n, unique, rng)
    return Sample(indices, np.broadcast_to(1.0, indices.shape))


def _until_unique(n: int, unique: int, rng: np.random.Generator) -> np.ndarray:
    seen, missing = np.zeros(n, bool), unique
    chunks: list[np.ndarray] = []
    while True:
        chunk = rng.integers(n, size=n // 8 + 1)
        fresh = np.flatnonzero(~seen[chunk])
        seen[chunk[fresh]] = True
        if (left := unique - int(np.count_nonzero(seen))) <= 0:
            first_sightings = np.sort(fresh[np.unique(chunk[fresh], return_index=True)[1]])
            return np.concatenate([*chunks, chunk[: first_sightings[missing - 1] + 1]])
        chunks.append(chunk)
        missing = left
