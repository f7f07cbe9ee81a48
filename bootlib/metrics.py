"""Accuracy, proper scores and calibration, on probabilities [examples, classes] and labels [examples]."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

SCORES = ("accuracy", "nll", "brier", "ece")  # what every summary shows
TINY = np.finfo(np.float64).tiny  # keeps the NLL of an impossible label finite, at 708 nats


def softmax(logits: ArrayLike) -> np.ndarray:
    """Probabilities over the last axis, in float64."""
    probs = np.array(logits, np.float64)
    probs -= probs.max(-1, keepdims=True)
    np.exp(probs, out=probs)
    probs /= probs.sum(-1, keepdims=True)
    return probs


def accuracy(probs: ArrayLike, labels: ArrayLike) -> float:
    """The share of examples whose most probable class is the label."""
    p, y = check(probs, labels)
    return float((p.argmax(1) == y).mean())


def nll(probs: ArrayLike, labels: ArrayLike) -> float:
    """Mean negative log-likelihood, in nats."""
    return float(nll_terms(*check(probs, labels)).mean())


def brier(probs: ArrayLike, labels: ArrayLike) -> float:
    """Mean squared distance from the one-hot label, summed over classes: 0 to 2."""
    return float(brier_terms(*check(probs, labels)).mean())


def calibration_error(
    probs: ArrayLike,
    labels: ArrayLike,
    bins: int = 15,
    binning: str = "even",
    max_prob: bool = True,
    class_conditional: bool = False,
    threshold: float = 0.0,
    norm: str = "l1",
) -> float:
    """The general calibration error of Nixon et al. (2019). The defaults give ECE.

    `binning` is `even` or `adaptive`, and `norm` is `l1` or `l2`. `max_prob` scores each row's top class
    alone, `class_conditional` scores each class apart and averages, and a `threshold` above 0 keeps
    only the probabilities above it.
    """
    if binning not in ("even", "adaptive") or norm not in ("l1", "l2"):
        raise ValueError(f"binning is even or adaptive and norm is l1 or l2, not {binning!r} and {norm!r}.")
    if not (isinstance(bins, int | np.integer) and bins >= 1 and 0 <= threshold < 1):
        raise ValueError(f"bins must be a whole number from 1 and threshold in [0, 1), not {bins} and {threshold}.")
    power, errors = int(norm[1]), []
    for _, p, hit in _groups(*check(probs, labels), max_prob, class_conditional, threshold):
        which = _bin(p, bins, binning)
        counts = np.bincount(which)
        gaps = np.bincount(which, hit - p) / counts.clip(1)
        errors.append(counts @ np.abs(gaps) ** power / len(p))
    if not errors:
        raise ValueError(f"No probability is above the threshold {threshold}. Lower it.")
    return float(np.mean(errors) ** (1 / power))


ece = partial(calibration_error)
class_conditional_ece = partial(calibration_error, class_conditional=True)
sce = partial(calibration_error, max_prob=False, class_conditional=True)
ace = partial(sce, binning="adaptive")
tace = partial(ace, threshold=0.01)


def reliability_curve(probs: ArrayLike, labels: ArrayLike, bins: int = 15) -> dict[str, np.ndarray]:
    """The `count`, mean `confidence` and `accuracy` in each of ECE's bins. An empty bin has NaN."""
    _, p, hit = next(_groups(*check(probs, labels), True, False, 0))
    which = _bin(p, bins, "even")
    counts = np.bincount(which, minlength=bins)
    confidence, correct = (np.bincount(which, v, bins) / np.where(counts, counts, np.nan) for v in (p, hit))
    return {"count": counts, "confidence": confidence, "accuracy": correct}


def check(probs: ArrayLike, labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    p, y = np.asarray(probs, np.float64), np.asarray(labels)
    if p.ndim != 2 or y.ndim != 1 or len(p) != len(y) or not p.size:
        raise ValueError(f"probs must be [examples, classes] and labels [examples], not {p.shape} and {y.shape}.")
    if not np.isfinite(p).all():
        raise ValueError("probs holds NaN or infinite values.")
    if p.min() < 0 or np.abs(p.sum(1) - 1).max() > 0.005:  # loose enough for half precision
        raise ValueError("probs must be non-negative and sum to 1 in each row. If they are logits, apply softmax.")
    if y.dtype.kind not in "buif" or not np.isin(y, np.arange(p.shape[1])).all():
        raise ValueError(f"labels must be whole numbers from 0 to {p.shape[1] - 1}.")
    return p, y.astype(np.int64)


# Each function below gives one term an example, whose mean is the metric. Intervals are built on them.


def nll_terms(p: np.ndarray, y: np.ndarray) -> np.ndarray:
    return -np.log(p[np.arange(len(y)), y].clip(TINY))


def brier_terms(p: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", p, p) - 2 * p[np.arange(len(y)), y] + 1


def calibration_terms(
    p: np.ndarray,
    y: np.ndarray,
    binning: str = "even",
    max_prob: bool = True,
    class_conditional: bool = False,
    threshold: float = 0.0,
) -> np.ndarray:
    """The l1 error, made linear by holding each bin's edges and the sign of its gap fixed."""
    influence, errors = np.zeros(len(y)), []
    for rows, values, hit in _groups(p, y, max_prob, class_conditional, threshold):
        which, gaps = _bin(values, 15, binning), hit - values
        gaps *= np.sign(np.bincount(which, gaps))[which]
        errors.append(gaps.mean())
        influence[rows] += (gaps - errors[-1]) * (len(y) / len(values))
    return np.mean(errors) + influence / len(errors) if errors else influence + np.nan


def _groups(
    p: np.ndarray, y: np.ndarray, max_prob: bool, class_conditional: bool, threshold: float
) -> Iterator[tuple[np.ndarray | slice, np.ndarray, np.ndarray]]:
    """Each group's rows, probabilities and whether their class is the label. Empty groups are left out."""
    floor = threshold or -1.0  # exact zeros are kept without a threshold
    if max_prob:
        top = p.argmax(1)
        values = p[np.arange(len(y)), top]
        kept = values > floor
        for group in np.unique(top[kept]) if class_conditional else [None]:
            if len(rows := np.flatnonzero(kept & (top == group) if class_conditional else kept)):
                yield rows, values[rows], top[rows] == y[rows]
    elif class_conditional:
        for label, column in enumerate(np.ascontiguousarray(p.T)):
            above = np.flatnonzero(column > floor) if threshold else slice(None)
            if len(values := column[above]):
                yield above, values, y[above] == label
    elif (kept := p > floor).any():
        yield np.nonzero(kept)[0], p[kept], (np.arange(p.shape[1]) == y[:, None])[kept]


def _bin(p: np.ndarray, bins: int, binning: str) -> np.ndarray:
    """Bins are closed on the left, and a probability of 1 is in the last."""
    if binning == "even":
        return np.minimum((p * bins).astype(np.intp), bins - 1)
    positions = np.round(np.arange(1, bins) * len(p) / bins).astype(int).clip(max=len(p) - 1)
    return np.searchsorted(np.sort(p)[positions], p, side="right")
