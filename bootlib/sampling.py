"""Which training points a member sees, and how often.

A scheme is a function. Ours also have a line in `SCHEMES`.
"""

import copy
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from bootlib.support import inputs
from bootlib.support.messages import BootlibError, naming

CLASSIC_FRACTION = 0.632  # 1 - 1/e, the share of unique points in n draws
ON_REQUEST = ("member", "members", "y", "shared_rng")  # what a user's scheme gets if it names it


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


Draw = Callable[..., Sample]  # from n, the fraction and a generator


def full(n: int, fraction: float, rng: np.random.Generator) -> Sample:
    """The deep ensemble's: every point once."""
    return _unweighted(np.arange(n))


def bootstrap(n: int, fraction: float, rng: np.random.Generator) -> Sample:
    """With replacement: n draws, or as many as make this share of the points unique."""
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
    draw: Draw
    has_fraction: bool = True


SCHEMES = {
    "full": Scheme("deep ensemble", full, has_fraction=False),
    "bootstrap": Scheme("bootstrap", bootstrap),
    "subsample": Scheme("subsample", subsample),
    "bayesian": Scheme("Bayesian bootstrap", bayesian, has_fraction=False),
}


def draw(n: int, scheme: str | Draw, fraction: float, seed: int, **known: Any) -> Sample:
    """Draw one member's sample.

    Parameters
    ----------
    n : int
        The number of training points.
    scheme : str or callable
        ``bootstrap`` draws with replacement until ``fraction`` of the points are unique; at 0.632
        it draws exactly n times. ``subsample`` takes that share without replacement. ``full``
        takes every point once. ``bayesian`` does too, with Dirichlet weights that sum to n.
        A function of your own goes from ``(n, fraction, rng)`` to a :class:`Sample`.
    fraction : float
        The share of unique points, rounded up to a whole point. A bootstrap at 1 is ``full``.
    seed : int
        The same seed gives the same sample.
    **known
        What your function gets if it names it: ``member``, ``members``, ``y`` and ``shared_rng``.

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
    name, fraction = canonical(scheme, fraction)
    if callable(scheme):
        return _draw_own(n, scheme, fraction, seed, known)
    if is_own(name):
        raise BootlibError(
            f"{name} only names a scheme. To train it, give Arm the function itself."
        )
    return SCHEMES[name].draw(n, fraction, np.random.default_rng(seed))


def canonical(scheme: object, fraction: object) -> tuple[str, float]:
    """The one spelling of a scheme and a fraction that mean the same sample."""
    if is_own(scheme):
        return _own_name(scheme), inputs.fraction(fraction)
    name = inputs.choice("scheme", scheme, SCHEMES)
    share = inputs.fraction(fraction)
    if not SCHEMES[name].has_fraction:
        return name, 1.0
    if share == 1:
        return "full", 1.0
    if name == "bootstrap" and share == 0.6321:  # as the paper's figures write it
        return name, CLASSIC_FRACTION
    return name, share


def by_group(sample: Sample, groups: np.ndarray) -> Sample:
    """From a sample of groups to one of rows. `groups` numbers each row's group, from 0."""
    in_groups, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    drawn_sizes = sizes[sample.indices]
    # How far each drawn group's rows lie, in `in_groups`, from their places in the sample.
    shifts = sizes.cumsum()[sample.indices] - drawn_sizes.cumsum()
    places = np.arange(drawn_sizes.sum()) + shifts.repeat(drawn_sizes)
    return Sample(in_groups[places], sample.weights.repeat(drawn_sizes))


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


# The rest is for a user's own scheme.


def is_own(scheme: object) -> bool:
    """Whether it is a user's function, or the name that tables give one, such as block()."""
    return callable(scheme) or str(scheme).endswith(")")


def _own_name(scheme: object) -> str:
    if not callable(scheme):
        return str(scheme)
    settings = ""
    if isinstance(scheme, partial):
        settings = ", ".join(
            f"{name}={getattr(value, '__name__', repr(value))}"
            for name, value in scheme.keywords.items()
        )
        scheme = scheme.func
    return f"{getattr(scheme, '__name__', type(scheme).__name__)}({settings})"


def _draw_own(n: int, scheme: Draw, fraction: float, seed: int, known: dict[str, Any]) -> Sample:
    """Twice, since a member is drawn again wherever it is needed, and must come out the same."""
    with naming(f"The scheme {_own_name(scheme)}"):
        wanted = _requested(scheme, known)
        first, second = (
            _checked(scheme(n, fraction, np.random.default_rng(seed), **copy.deepcopy(wanted)), n)
            for _ in "12"
        )
        same_points = np.array_equal(first.indices, second.indices)
        if not (same_points and np.array_equal(first.weights, second.weights)):
            raise BootlibError("One seed gave two samples. Take all random numbers from rng.")
    return first


def _requested(scheme: Draw, known: dict[str, Any]) -> dict[str, Any]:
    named = list(inspect.signature(scheme).parameters)[3:]
    bound = getattr(scheme, "keywords", {})  # by functools.partial
    wanted = {name: known.get(name) for name in ON_REQUEST if name in named and name not in bound}
    for name, value in wanted.items():
        if value is None:
            raise BootlibError(f"It asks for {name}, which is not known here. Groups have no y.")
    return wanted


def _checked(sample: object, n: int) -> Sample:
    if not isinstance(sample, Sample):
        raise BootlibError(f"It returned a {type(sample).__name__}. Return a Sample.")
    indices, weights = np.asarray(sample.indices), np.asarray(sample.weights, np.float64)
    if indices.ndim != 1 or not len(indices) or weights.shape != indices.shape:
        raise BootlibError(
            f"Its indices have shape {indices.shape} and its weights {weights.shape}. "
            "Give at least one draw, and one weight for each."
        )
    if indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= n:
        raise BootlibError(f"Its indices must be integers from 0 to {n - 1}.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise BootlibError("Its weights must be finite, not negative, and not all 0.")
    return Sample(indices.astype(np.int64), weights)
