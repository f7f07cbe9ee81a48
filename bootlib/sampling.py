"""Which training points a member sees, and how often.

A scheme is a function and a line in `SCHEMES`. Nothing else needs to know about it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from bootlib import inputs

CLASSIC_FRACTION = 0.632  # 1 - 1/e, the share of unique points in n draws


@dataclass(frozen=True)
class Sample:
    """One member's training set.

    Parameters
    ----------
    indices : array of int, [draws]
        The training points that were drawn, repeats included.
    weights : array of float, [draws]
        The weight of each draw in the loss.

    Examples
    --------
    >>> Sample(indices=np.array([2, 0, 2]), weights=np.ones(3)).counts(4)
    array([1, 0, 2, 0])
    """

    indices: np.ndarray
    weights: np.ndarray

    def counts(self, n: int) -> np.ndarray:
        """How often each point was drawn.

        Parameters
        ----------
        n : int
            The number of training points.

        Returns
        -------
        array of int, [n]

        Examples
        --------
        >>> draw(3, "full", 1, seed=0).counts(3)
        array([1, 1, 1])
        """
        return np.bincount(self.indices, minlength=n)


def draw(n: int, scheme: str, fraction: float, seed: int) -> Sample:
    """Draw one member's sample.

    Parameters
    ----------
    n : int
        The number of training points.
    scheme : str
        ``bootstrap`` draws with replacement until ``fraction`` of the points are unique; at 0.632
        it draws exactly n times. ``subsample`` takes that share without replacement. ``full``
        takes every point once. ``bayesian`` does too, with Dirichlet weights that sum to n.
    fraction : float
        The share of unique points, rounded up to a whole point. 1 means ``full``.
    seed : int
        The same seed gives the same sample.

    Returns
    -------
    Sample

    Examples
    --------
    >>> sample = draw(100, "bootstrap", 0.9, seed=0)
    >>> len(set(sample.indices)), len(sample.indices) > 100
    (90, True)
    """
    n = inputs.count("n", n)
    scheme, fraction = canonical(scheme, fraction)
    return SCHEMES[scheme].draw(n, fraction, np.random.default_rng(seed))


def by_group(sample: Sample, groups: np.ndarray) -> Sample:
    """From a sample of groups to one of rows. `groups` numbers each row's group, from 0."""
    rows_of = np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])
    drawn = [rows_of[group] for group in sample.indices]
    return Sample(np.concatenate(drawn), sample.weights.repeat([len(rows) for rows in drawn]))


def canonical(scheme: object, fraction: object) -> tuple[str, float]:
    """The one spelling of a scheme and a fraction that mean the same sample."""
    name = inputs.choice("scheme", scheme, SCHEMES)
    share = inputs.fraction(fraction)
    if not SCHEMES[name].has_fraction:
        return name, 1.0
    if share == 1:
        return "full", 1.0
    if name == "bootstrap" and share == 0.6321:  # as the paper's figures write it
        return name, CLASSIC_FRACTION
    return name, share


def full(n: int, fraction: float, rng: np.random.Generator) -> Sample:
    return _unweighted(np.arange(n))


def bootstrap(n: int, fraction: float, rng: np.random.Generator) -> Sample:
    if fraction == CLASSIC_FRACTION:
        return _unweighted(rng.integers(n, size=n))
    return _unweighted(_draw_until_unique(n, _unique_points(n, fraction), rng))


def subsample(n: int, fraction: float, rng: np.random.Generator) -> Sample:
    return _unweighted(rng.permutation(n)[: _unique_points(n, fraction)])


def bayesian(n: int, fraction: float, rng: np.random.Generator) -> Sample:
    return Sample(np.arange(n), n * rng.dirichlet(np.ones(n)))


@dataclass(frozen=True)
class Scheme:
    title: str
    draw: Callable[[int, float, np.random.Generator], Sample]
    has_fraction: bool = True


SCHEMES = {
    "full": Scheme("deep ensemble", full, has_fraction=False),
    "bootstrap": Scheme("bootstrap", bootstrap),
    "subsample": Scheme("subsample", subsample),
    "bayesian": Scheme("Bayesian bootstrap", bayesian, has_fraction=False),
}


def _unweighted(indices: np.ndarray) -> Sample:
    return Sample(indices, np.broadcast_to(1.0, indices.shape))


def _unique_points(n: int, fraction: float) -> int:
    return math.ceil(Fraction(str(fraction)) * n)  # in floats, 0.07 * 100 is above 7


def _draw_until_unique(n: int, unique: int, rng: np.random.Generator) -> np.ndarray:
    """Draw in chunks, for speed, and cut the last chunk at the very draw that is enough."""
    seen = np.zeros(n, bool)
    chunks: list[np.ndarray] = []
    while True:
        still_needed = unique - np.count_nonzero(seen)
        chunk = rng.integers(n, size=n // 8 + 1)
        new_at = np.flatnonzero(~seen[chunk])
        seen[chunk[new_at]] = True
        if np.count_nonzero(seen) >= unique:
            _, firsts = np.unique(chunk[new_at], return_index=True)
            last_draw = np.sort(new_at[firsts])[still_needed - 1]
            return np.concatenate([*chunks, chunk[: last_draw + 1]])
        chunks.append(chunk)
