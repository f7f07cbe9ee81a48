"""The size curve of predictions too large to copy. It goes through the examples in chunks.

The intervals need only each block's sum of each metric's terms, and ECE's within each bin.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from bootlib import metrics
from bootlib.analysis import intervals, regression, scoring
from bootlib.analysis.intervals import Curve, Scores

CHUNK_VALUES = 2_000_000
# From a range of examples to its predictions [members, examples, outputs], in float64.
Reader = Callable[[slice], np.ndarray]


def chunks(shape: tuple[int, ...]) -> list[slice]:
    members, examples, outputs = shape
    step = max(CHUNK_VALUES // (max(members, 10) * outputs), 1)  # ten ensembles are held at once
    return [slice(start, start + step) for start in range(0, examples, step)]


def size_curve(
    arm: object, read: Reader, shape: tuple[int, ...], targets: np.ndarray, sizes: list[int]
) -> Curve:
    """What `scoring.curve` gives for the same predictions, to rounding."""
    limits = regression.LIMITS if scoring.is_regression(targets) else intervals.LIMITS
    score = partial(_score_subsets, read, shape, targets)
    return intervals.curve_of_scores(arm, score, shape[0], len(targets), sizes, limits)


def _score_subsets(
    read: Reader, shape: tuple[int, ...], targets: np.ndarray, size: int
) -> dict[str, Scores]:
    blocks = intervals.blocks_of(len(targets))
    counts = np.bincount(blocks)
    subsets = len(intervals.subsets(shape[0], size))
    sums: dict[str, np.ndarray] = {}
    for rows in chunks(shape):
        predictions, y = read(rows), targets[rows]
        if scoring.is_regression(y):
            predictions = regression.error_moments(predictions, y)
        for subset, ensemble in enumerate(intervals.ensembles(predictions, size)):
            for name, (terms, bins) in _binned_terms(ensemble, y).items():
                width = metrics.BINS if name == "ece" else 1
                if name not in sums:
                    sums[name] = np.zeros((subsets, len(counts), width))
                np.add.at(sums[name][subset].reshape(-1), blocks[rows] * width + bins, terms)
    return {name: _finish(name, own, counts) for name, own in sums.items()}


def _binned_terms(
    ensemble: np.ndarray, y: np.ndarray
) -> dict[str, tuple[np.ndarray, np.ndarray | int]]:
    """Each metric's terms, and the bin of each. All but ECE have one bin."""
    if scoring.is_regression(y):
        return {name: (terms, 0) for name, terms in regression.additive_terms(ensemble).items()}
    confidence = ensemble.max(1)
    correct = metrics.accuracy_terms(ensemble, y)
    return {
        "accuracy": (correct, 0),
        "nll": (metrics.nll_terms(ensemble, y), 0),
        "brier": (metrics.brier_terms(ensemble, y), 0),
        "ece": (correct - confidence, metrics.bin_numbers(confidence, metrics.BINS, "even")),
        "gap": (confidence - correct, 0),
    }


def _finish(name: str, sums: np.ndarray, counts: np.ndarray) -> Scores:
    """From sums [subsets, blocks, bins], and the examples in each block."""
    if name == "ece":
        sums = sums * np.sign(sums.sum(1, keepdims=True))
    by_block = sums.sum(2)
    values = by_block.sum(1) / counts.sum()
    errors = (by_block - np.outer(values, counts)) / counts.sum()
    if name == "rmse":
        values = np.sqrt(values)
        errors = errors / np.where(values, 2 * values, 1)[:, None]
    return Scores(values, errors)
