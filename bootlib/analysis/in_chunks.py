"""Ensembles of predictions that are too large to copy, averaged a chunk of examples at a time.

Of each ensemble, only the few numbers an example that its scores need are kept.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from bootlib import metrics
from bootlib.analysis import intervals, regression, scoring
from bootlib.analysis.intervals import Curve

CHUNK_VALUES = 2_000_000
# From a range of examples to its predictions [members, examples, outputs], in float64.
Reader = Callable[[slice], np.ndarray]


def chunks(shape: tuple[int, ...]) -> list[slice]:
    members, examples, width = shape
    step = max(CHUNK_VALUES // (max(members, 10) * width), 1)  # ten ensembles are held at once
    return [slice(start, start + step) for start in range(0, examples, step)]


def curve(
    arm: object, read: Reader, shape: tuple[int, ...], y: np.ndarray, sizes: list[int]
) -> Curve:
    """What `scoring.curve` gives for the same predictions, to rounding."""
    terms: intervals.Terms = _class_terms
    limits = intervals.LIMITS
    if scoring.is_regression(y):
        terms, limits = regression.terms, regression.LIMITS
    of_size = partial(_ensembles, read, shape, y)
    return intervals.curve_of_ensembles(arm, of_size, shape[0], y, terms, sizes, None, limits)


def _ensembles(
    read: Reader, shape: tuple[int, ...], y: np.ndarray, size: int
) -> Iterator[np.ndarray]:
    members, examples, width = shape
    design = intervals.subsets(members, size) / size
    # Each batch reads the predictions again, so it may grow to about their size.
    together = max(width, 10, members * width // 10)
    for start in range(0, len(design), together):
        weights = design[start : start + together]
        kept = np.empty((len(weights), examples, width if scoring.is_regression(y) else 4))
        for rows in chunks(shape):
            kept[:, rows] = _condensed(weights, read(rows), y[rows])
        yield from kept


def _condensed(weights: np.ndarray, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """[rows of weights, examples, a few numbers]"""
    if scoring.is_regression(y):
        return np.tensordot(weights, regression.error_moments(predictions, y), 1)
    scores = (metrics.accuracy_terms, metrics.nll_terms, metrics.brier_terms)
    condensed = []
    for start in range(0, len(weights), 10):
        for probs in np.tensordot(weights[start : start + 10], predictions, 1):
            condensed.append(np.column_stack([probs.max(1), *(each(probs, y) for each in scores)]))
    return np.array(condensed)


def _class_terms(condensed: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Those of `metrics.main_terms`."""
    confidence, correct, nll, brier = condensed.T
    # ECE looks at the top class alone, so one column that stands for it will do.
    ece = metrics.ece_terms(confidence[:, None], 1 - correct)
    gap = confidence - correct
    return {"accuracy": correct, "nll": nll, "brier": brier, "ece": ece, "gap": gap}
