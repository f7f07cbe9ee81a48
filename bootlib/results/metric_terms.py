"""Each metric of classes as one number an example, whose mean it is. Intervals rest on these."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bootlib.metrics import (
    BINS,
    TINY,
    accuracy_terms,
    bin_numbers,
    brier_terms,
    nll_terms,
    probability_of,
    tace,
)


def auc_terms(probs: np.ndarray, labels: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
    """The ROC AUC of two classes. The variance of the terms' mean is that of DeLong et al. (1988).

    An example's rivals are those of the other class in its fold: two folds' ensembles learnt from
    other rows, so their scores cannot be ranked together.
    """
    logs = np.log(probs.clip(TINY))
    # Rounded, or the order in which members' votes were added would break their ties.
    odds = (logs[:, 1] - logs[:, 0]).round(9)
    examples = len(labels)
    if folds is None:
        folds = np.zeros(examples, int)
    terms, wins, rivals = np.zeros((3, examples))
    for label, scores in ((1, odds), (0, -odds)):
        is_own = labels == label
        for fold in range(folds.max() + 1):
            own = np.flatnonzero(is_own & (folds == fold))
            own = own[np.argsort(scores[own])]  # a search in order is several times as quick
            others = np.sort(scores[~is_own & (folds == fold)])
            below = np.searchsorted(others, scores[own], "left")
            below_or_tied = np.searchsorted(others, scores[own], "right")
            wins[own], rivals[own] = (below + below_or_tied) / 2, len(others)
        auc = wins[is_own].sum() / rivals[is_own].sum()
        count = np.count_nonzero(is_own)
        weight = np.sqrt(examples * (examples - 1) / (count * (count - 1))) / rivals[is_own].mean()
        terms[is_own] = auc + weight * (wins - auc * rivals)[is_own]
    return terms


def ece_terms(probs: np.ndarray, labels: np.ndarray, by_class: bool = False) -> np.ndarray:
    top = probs.argmax(1)
    confidence = probability_of(top, probs)
    bin_of = bin_numbers(confidence, BINS, "even")
    groups = top if by_class else np.zeros_like(top)
    error, influences = _linear(groups, bin_of, (top == labels) - confidence)
    return error + influences * len(labels)


def tace_terms(probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    examples = len(labels)
    is_kept = probs > tace.keywords["threshold"]
    classes, rows = np.divmod(np.flatnonzero(is_kept.T), examples)
    if not len(rows):
        return np.full(examples, np.nan)
    kept = probs.take(rows * probs.shape[1] + classes)
    each_class = np.split(kept, np.flatnonzero(classes[1:] != classes[:-1]) + 1)
    bin_of = np.concatenate([bin_numbers(each, BINS, "adaptive") for each in each_class])
    error, influences = _linear(classes, bin_of, (classes == labels[rows]) - kept)
    return error + np.bincount(rows, influences, examples) * examples


def _linear(groups: np.ndarray, bin_of: np.ndarray, gaps: np.ndarray) -> tuple[float, np.ndarray]:
    """The groups' mean calibration error, and each gap's share of its noise.

    It is made linear by holding each bin's edges and the sign of its gap fixed.
    """
    cells = groups * BINS + bin_of
    shape = (groups.max() + 1, BINS)
    sums = np.bincount(cells, gaps, shape[0] * BINS).reshape(shape)
    counts = np.bincount(groups)
    errors = np.abs(sums).sum(1) / counts.clip(1)
    weights = 1 / (counts.clip(1) * np.count_nonzero(counts))
    slopes = np.sign(sums) * weights[:, None]
    return errors[counts > 0].mean(), gaps * slopes.take(cells) - (errors * weights)[groups]


def sce_terms(probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Linear as in `_linear`, but without binning every probability.

    Among many classes nearly all are in the first bin. So all are put there, and a few moved out.
    """
    examples, classes = probs.shape
    large = np.flatnonzero(probs > 0.9 / BINS)  # a little early, for rounding
    rows, columns = np.divmod(large, classes)
    moved = probs.take(large)
    # A cell is one class's bin.
    first_cells = np.arange(classes) * BINS
    left_cells = first_cells[columns]
    cells = left_cells + bin_numbers(moved, BINS, "even")
    hit_cells = first_cells[labels] + bin_numbers(probability_of(labels, probs), BINS, "even")

    total = partial(np.bincount, minlength=classes * BINS)
    gaps = total(hit_cells).astype(float) - total(cells, moved) + total(left_cells, moved)
    gaps[first_cells] -= np.ones(examples) @ probs
    signs = np.sign(gaps)
    corrections = np.bincount(rows, (signs[cells] - signs[left_cells]) * moved, examples)
    return (signs[hit_cells] - probs @ signs[first_cells] - corrections) / classes


# The calibration errors that the tables hold, by their names there.
CALIBRATION_TERMS: dict[str, Callable[..., np.ndarray]] = {
    "ece": ece_terms,
    "class_ece": partial(ece_terms, by_class=True),
    "sce": sce_terms,
    "tace": tace_terms,
}


def main_terms(probs: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """The terms of `SCORES`, and of the signed gap: confidence minus accuracy."""
    top = probs.argmax(1)
    correct = (top == labels).astype(float)
    return {
        "accuracy": correct,
        "nll": nll_terms(probs, labels),
        "brier": brier_terms(probs, labels),
        "ece": ece_terms(probs, labels),
        "gap": probability_of(top, probs) - correct,
    }


def all_terms(
    probs: np.ndarray, labels: np.ndarray, folds: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The terms of every metric in the replication's tables."""
    found = main_terms(probs, labels)
    for name, terms in CALIBRATION_TERMS.items():
        if name not in found:
            found[name] = terms(probs, labels)
    return found | _auc_if_defined(probs, labels, folds)


def deciding_terms(
    probs: np.ndarray, labels: np.ndarray, folds: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The terms of the metrics that a report can decide by."""
    found = {
        "accuracy": accuracy_terms(probs, labels),
        "nll": nll_terms(probs, labels),
        "brier": brier_terms(probs, labels),
    }
    return found | _auc_if_defined(probs, labels, folds)


def _auc_if_defined(
    probs: np.ndarray, labels: np.ndarray, folds: np.ndarray | None
) -> dict[str, np.ndarray]:
    """Its variance needs two examples of each of two classes, in folds that have both."""
    if probs.shape[1] != 2:
        return {}
    ranked = labels
    if folds is not None:
        ranked = labels[(np.bincount(folds, labels) * np.bincount(folds, 1 - labels))[folds] > 0]
    if np.bincount(ranked, minlength=2).min() < 2:
        return {}
    return {"auc": auc_terms(probs, labels, folds)}
