"""Accuracy, proper scores and calibration."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from bootlib.support import inputs

SCORES = ("accuracy", "nll", "brier", "ece")  # what every summary shows
BINS = 15
FEW_BINS = 15  # up to here, comparing with every edge is quicker than a search
TINY = np.finfo(np.float64).tiny  # keeps the NLL of an impossible label finite, at 708 nats


def softmax(logits: ArrayLike) -> np.ndarray:
    """Turn logits into probabilities.

    Parameters
    ----------
    logits : array, [..., classes]

    Returns
    -------
    array of float64, [..., classes]

    Examples
    --------
    >>> softmax([[0, np.log(3)]])
    array([[0.25, 0.75]])
    """
    probs = inputs.array(logits).astype(np.float64)
    probs -= probs.max(-1, keepdims=True)
    np.exp(probs, out=probs)
    probs /= probs.sum(-1, keepdims=True)
    return probs


def accuracy(probs: ArrayLike, labels: ArrayLike) -> float:
    """The share of examples whose most probable class is the label.

    Parameters
    ----------
    probs : array, [examples, classes]
        Probabilities. Each row sums to 1.
    labels : array of int, [examples]
        Classes, counted from 0.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> accuracy([[0.9, 0.1], [0.6, 0.4]], [0, 1])
    0.5
    """
    return float(accuracy_terms(*check(probs, labels)).mean())


def nll(probs: ArrayLike, labels: ArrayLike) -> float:
    """The mean negative log-likelihood.

    Parameters
    ----------
    probs, labels : array
        As for :func:`accuracy`.

    Returns
    -------
    float
        In nats. A label of probability 0 counts as 708.

    Examples
    --------
    >>> round(nll([[0.5, 0.5]], [0]), 3)
    0.693
    """
    return float(nll_terms(*check(probs, labels)).mean())


def brier(probs: ArrayLike, labels: ArrayLike) -> float:
    """The mean squared distance from the one-hot label, summed over the classes.

    Parameters
    ----------
    probs, labels : array
        As for :func:`accuracy`.

    Returns
    -------
    float
        From 0 to 2.

    Examples
    --------
    >>> brier([[0.5, 0.5]], [0])
    0.5
    """
    return float(brier_terms(*check(probs, labels)).mean())


def calibration_error(
    probs: ArrayLike,
    labels: ArrayLike,
    bins: int = BINS,
    binning: str = "even",
    max_prob: bool = True,
    class_conditional: bool = False,
    threshold: float = 0.0,
    norm: str = "l1",
) -> float:
    """The general calibration error of Nixon et al. (2019). The defaults give ECE.

    Parameters
    ----------
    probs, labels : array
        As for :func:`accuracy`.
    bins : int
        The number of bins.
    binning : str
        ``even`` for bins of equal width, or ``adaptive`` for bins of equal count.
    max_prob : bool
        Score only each example's top class.
    class_conditional : bool
        Score each class apart, and average.
    threshold : float
        If above 0, keep only the probabilities above it.
    norm : str
        ``l1``, or ``l2`` for the root of the mean squared gap.

    Returns
    -------
    float
        The mean gap between a bin's confidence and its accuracy, from 0 to 1.

    Examples
    --------
    >>> calibration_error([[0.75, 0.25], [0.75, 0.25]], [0, 1])
    0.25
    """
    if binning not in ("even", "adaptive") or norm not in ("l1", "l2"):
        raise ValueError(
            f"binning is even or adaptive and norm is l1 or l2, not {binning!r} and {norm!r}."
        )
    if not (isinstance(bins, int | np.integer) and bins >= 1 and 0 <= threshold < 1):
        raise ValueError(
            "bins must be a whole number from 1 and threshold in [0, 1), "
            f"not {bins} and {threshold}."
        )
    probs, labels = check(probs, labels)
    power = {"l1": 1, "l2": 2}[norm]
    classes = np.arange(probs.shape[1])
    misses = (labels[:, None] == classes) - probs
    is_scored = probs > (threshold or -1.0)  # exact zeros are kept without a threshold
    if max_prob:
        is_scored &= probs.argmax(1)[:, None] == classes
    errors = []
    for group in classes if class_conditional else [slice(None)]:
        kept = is_scored[:, group]
        if kept.any():
            bin_of = bin_numbers(probs[:, group][kept], bins, binning)
            counts = np.bincount(bin_of)
            gaps = np.bincount(bin_of, misses[:, group][kept]) / counts.clip(1)
            errors.append(counts @ np.abs(gaps) ** power / len(bin_of))
    if not errors:
        raise ValueError(f"No probability is above the threshold {threshold}. Lower it.")
    return float(np.mean(errors) ** (1 / power))


ece = partial(calibration_error)
class_conditional_ece = partial(calibration_error, class_conditional=True)
sce = partial(calibration_error, max_prob=False, class_conditional=True)
ace = partial(sce, binning="adaptive")
tace = partial(ace, threshold=0.01)


def reliability_curve(
    probs: ArrayLike, labels: ArrayLike, bins: int = BINS
) -> dict[str, np.ndarray]:
    """Confidence and accuracy in each of ECE's bins.

    Parameters
    ----------
    probs, labels : array
        As for :func:`accuracy`.
    bins : int
        The number of bins, of equal width.

    Returns
    -------
    dict of arrays, [bins]
        ``count``, mean ``confidence`` and ``accuracy``. An empty bin has NaN.

    Examples
    --------
    >>> reliability_curve([[0.75, 0.25], [0.75, 0.25]], [0, 1], bins=2)["accuracy"]
    array([nan, 0.5])
    """
    probs, labels = check(probs, labels)
    confidence = probs.max(1)
    bin_of = bin_numbers(confidence, bins, "even")
    counts = np.bincount(bin_of, minlength=bins)
    divisor = np.where(counts, counts, np.nan)
    return {
        "count": counts,
        "confidence": np.bincount(bin_of, confidence, bins) / divisor,
        "accuracy": np.bincount(bin_of, accuracy_terms(probs, labels), bins) / divisor,
    }


def bin_numbers(probs: np.ndarray, bins: int, binning: str) -> np.ndarray:
    """Bins are closed on the left, and a probability of 1 is in the last."""
    if binning == "even":
        return np.minimum((probs * bins).astype(np.intp), bins - 1)
    positions = np.round(np.arange(1, bins) * len(probs) / bins).astype(int)
    edges = np.sort(probs)[positions.clip(max=len(probs) - 1)]
    if bins > FEW_BINS:
        return np.searchsorted(edges, probs, side="right")
    return (edges[:, None] <= probs).sum(0, np.uint8).astype(np.intp)


def check(probs: ArrayLike, labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    probs = inputs.array(probs).astype(np.float64, copy=False)
    labels = inputs.array(labels)
    if probs.ndim != 2 or labels.ndim != 1 or len(probs) != len(labels) or not probs.size:
        raise ValueError(
            "probs must be [examples, classes] and labels [examples], "
            f"not {probs.shape} and {labels.shape}."
        )
    if not np.isfinite(probs).all():
        raise ValueError("probs holds NaN or infinite values.")
    sums_to_one = np.abs(probs.sum(1) - 1).max() <= 0.005  # loose enough for half precision
    if probs.min() < 0 or not sums_to_one:
        raise ValueError(
            "probs must be non-negative and sum to 1 in each row. "
            "If they are logits, apply softmax."
        )
    classes = probs.shape[1]
    if labels.dtype.kind not in "buif" or not np.isin(labels, np.arange(classes)).all():
        raise ValueError(f"labels must be whole numbers from 0 to {classes - 1}.")
    return probs, labels.astype(np.int64)


# A metric's terms are one number an example, whose mean is the metric.


def accuracy_terms(probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return (probs.argmax(1) == labels).astype(float)


def nll_terms(probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return -np.log(probability_of(labels, probs).clip(TINY))


def brier_terms(probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    squares = np.einsum("ij,ij->i", probs, probs)
    return squares - 2 * probability_of(labels, probs) + 1


def probability_of(classes: np.ndarray, probs: np.ndarray) -> np.ndarray:
    return probs[np.arange(len(classes)), classes]
