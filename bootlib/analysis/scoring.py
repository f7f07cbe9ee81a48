"""The one place that asks whether predictions are of classes or of numbers."""

from collections.abc import Iterable

import numpy as np

from bootlib import metrics
from bootlib.analysis import regression
from bootlib.analysis.intervals import Curve, Terms, size_curve


def is_regression(targets: np.ndarray) -> bool:
    return targets.dtype.kind == "f"


def curve(
    arm: object,
    predictions: np.ndarray,
    targets: np.ndarray,
    class_terms: Terms = metrics.main_terms,
    sizes: Iterable[int] = (),
    units: np.ndarray | None = None,
) -> Curve:
    if not is_regression(targets):
        return size_curve(arm, predictions, targets, class_terms, sizes, units)
    moments = regression.error_moments(predictions, targets)
    return size_curve(arm, moments, targets, regression.terms, sizes, units, regression.LIMITS)


def scores(predictions: np.ndarray, targets: np.ndarray) -> dict[str, float]:
    """The main metrics of the ensemble of all these members."""
    if is_regression(targets):
        terms = regression.terms(regression.error_moments(predictions, targets).mean(0), targets)
    else:
        terms = metrics.main_terms(predictions.mean(0), targets)
    return {name: float(values.mean()) for name, values in terms.items()}
