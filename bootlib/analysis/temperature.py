"""Temperature scaling of an ensemble's averaged probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar

from bootlib import metrics


def scale(probs: np.ndarray, temperature: float) -> np.ndarray:
    return metrics.softmax(np.log(probs.clip(metrics.TINY)) / temperature)


def fit(probs: np.ndarray, labels: np.ndarray) -> float:
    """The temperature from 0.01 to 100 with the least NLL here; never worse than 1."""

    def loss(log_temperature: float) -> float:
        return metrics.nll_terms(scale(probs, np.exp(log_temperature)), labels).mean()

    best = minimize_scalar(
        loss, bounds=np.log([0.01, 100]), method="bounded", options={"xatol": 1e-4}
    )
    return float(np.exp(best.x)) if best.fun < loss(0) else 1.0


def cross_fit(probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Scale each random half of the points by the temperature fitted on the other half."""
    half = np.random.default_rng(0).permutation(len(labels)) % 2 == 0
    scaled = np.empty_like(probs)
    for scored in (half, ~half):
        scaled[scored] = scale(probs[scored], fit(probs[~scored], labels[~scored]))
    return scaled


def calibrated_terms(probs: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    return metrics.main_terms(cross_fit(probs, labels), labels)
