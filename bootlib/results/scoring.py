"""An ensemble's scores, be its predictions of classes or of numbers.

Members that predict a variance make a mixture, which is scored as the Gaussian with its mean and
variance, as Lakshminarayanan et al. (2017) do.
"""

import math
from collections.abc import Iterable

import numpy as np
from scipy.special import ndtr, ndtri

from bootlib.results import metric_terms
from bootlib.results.intervals import Curve, Terms, size_curve

NOMINAL = 0.9  # the share of targets that the intervals should hold
LIMITS = {"rmse": (0, math.inf), "crps": (0, math.inf), "coverage": (0, 1), "width": (0, math.inf)}


def is_regression(targets: np.ndarray) -> bool:
    return targets.dtype.kind == "f"


def curve(
    arm: object,
    predictions: np.ndarray,
    targets: np.ndarray,
    class_terms: Terms = metric_terms.main_terms,
    sizes: Iterable[int] = (),
    units: np.ndarray | None = None,
) -> Curve:
    if not is_regression(targets):
        return size_curve(arm, predictions, targets, class_terms, sizes, units)
    moments = error_moments(predictions, targets)
    return size_curve(arm, moments, targets, regression_terms, sizes, units, LIMITS)


def scores(predictions: np.ndarray, targets: np.ndarray) -> dict[str, float]:
    """The main metrics of the ensemble of all these members."""
    if is_regression(targets):
        terms = regression_terms(error_moments(predictions, targets).mean(0), targets)
    else:
        terms = metric_terms.main_terms(predictions.mean(0), targets)
    return {name: float(values.mean()) for name, values in terms.items()}


def error_moments(predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each member's error and, if it has a variance, its error's second moment.

    The ensemble's are the means of these. `predictions` is [members, examples, 1 or 2].
    """
    errors = predictions[..., 0] - targets
    if predictions.shape[-1] == 1:
        return errors[..., None]
    return np.stack([errors, errors**2 + predictions[..., 1]], -1)


def regression_terms(moments: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
    """Each metric's terms, one an example, from the ensemble's `error_moments`."""
    error = moments[:, 0]
    squares = error**2
    rmse = math.sqrt(squares.mean())
    # The root is made linear around its value, so that it too is a mean of terms.
    linear = rmse + (squares - squares.mean()) / (2 * rmse) if rmse else squares
    if moments.shape[1] == 1:
        return {"rmse": linear}
    # The subtraction cannot resolve a variance far below the squared error.
    variance = np.maximum(moments[:, 1] - squares, 1e-15 * moments[:, 1])
    deviation = np.sqrt(variance)
    z = error / deviation
    density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    reach = ndtri((1 + NOMINAL) / 2)
    return {
        "rmse": linear,
        "nll": (np.log(2 * math.pi * variance) + z**2) / 2,
        "crps": deviation * (z * (2 * ndtr(z) - 1) + 2 * density - 1 / math.sqrt(math.pi)),
        "coverage": (np.abs(z) <= reach).astype(float),
        "width": 2 * reach * deviation,
    }


def mean_and_variance(predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ensemble's. Without a variance of the members' own, it is their spread alone."""
    means = predictions[..., 0]
    variance = means.var(0)
    if predictions.shape[-1] == 2:
        variance = variance + predictions[..., 1].mean(0)
    return means.mean(0), variance


def look_like_probabilities(logits: np.ndarray) -> bool:
    """A softmax or a sigmoid keeps every value in [0, 1]. A trained model's logits go beyond."""
    return bool(logits.min() >= 0 and 0 < logits.max() <= 1)
