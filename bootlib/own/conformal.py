"""Intervals for a new label that hold whatever the model: from held-out or out-of-bag errors."""

import math

import numpy as np

Bounds = tuple[np.ndarray, np.ndarray]
BLOCK_CELLS = 100_000  # test examples times training rows: about what a cache holds


def split(predicted: np.ndarray, held_out_errors: np.ndarray, level: float) -> Bounds:
    reach = _upper_quantile(np.abs(held_out_errors), level)
    return predicted - reach, predicted + reach


def jackknife_after_bootstrap(
    on_test: np.ndarray, on_train: np.ndarray, counts: np.ndarray, y: np.ndarray, level: float
) -> Bounds:
    """Each training row votes with the members that never drew it, and with their error on it.

    The first three are [members, examples]. A row that every member drew has no vote.
    """
    has_voter = (counts == 0).any(0)
    unseen = counts[:, has_voter] == 0
    weights = unseen / unseen.sum(0)
    errors = np.abs((weights * on_train[:, has_voter]).sum(0) - y[has_voter])
    lower, upper = np.empty((2, on_test.shape[1]))
    step = BLOCK_CELLS // (len(errors) + 1) + 1
    for start in range(0, len(lower), step):
        rows = slice(start, start + step)
        predicted = on_test[:, rows].T @ weights  # [test examples, training rows]
        lower[rows] = -_upper_quantile(errors - predicted, level)
        upper[rows] = _upper_quantile(predicted + errors, level)
    return lower, upper


def _upper_quantile(values: np.ndarray, level: float) -> np.ndarray:
    """Along the last axis, counting the new example as one more. It reorders `values`."""
    rank = math.ceil(round(level * (values.shape[-1] + 1), 9))
    if rank > values.shape[-1]:
        return np.full(values.shape[:-1], np.inf)
    values.partition(rank - 1, axis=-1)
    return values[..., rank - 1]
