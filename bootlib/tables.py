"""From members' predictions to tidy tables."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd

from bootlib import metrics
from bootlib.intervals import Estimate, means, size_curve, subsets
from bootlib.members import CLASSIC, DEEP, FRACTIONS, Arm

Rows = list[dict[str, Any]]
Curve = dict[tuple[int, str], Estimate]
ESTIMATORS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "ece": metrics.calibration_terms,
    "class_ece": partial(metrics.calibration_terms, class_conditional=True),
    "sce": partial(metrics.calibration_terms, class_conditional=True, max_prob=False),
    "tace": partial(
        metrics.calibration_terms, class_conditional=True, max_prob=False, binning="adaptive", threshold=0.01
    ),
}
FLOOR_DRAWS = 10


def main_terms(probs: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Accuracy, NLL, Brier score, ECE, and the signed gap: confidence minus accuracy."""
    top = probs.argmax(1)
    correct = (top == labels).astype(float)
    return {
        "accuracy": correct,
        "nll": metrics.nll_terms(probs, labels),
        "brier": metrics.brier_terms(probs, labels),
        "ece": metrics.calibration_terms(probs, labels),
        "gap": probs[np.arange(len(top)), top] - correct,
    }


def all_terms(probs: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    others = {name: terms(probs, labels) for name, terms in ESTIMATORS.items() if name != "ece"}
    return main_terms(probs, labels) | others


def columns(arm: Arm) -> dict[str, Any]:
    return {"scheme": arm.scheme, "fraction": arm.fraction, "budget": arm.budget}


def build(
    arms: list[Arm], predictions: Callable[[Arm], tuple[np.ndarray, list[dict[str, Any]]]], labels: np.ndarray
) -> dict[str, pd.DataFrame]:
    """The five tables of the replication."""
    # Starting processes pays only for a whole study on a large test set, and each takes about 0.5 GB on CIFAR-100.
    jobs = min(joblib.cpu_count(), 3) if len(arms) * len(labels) >= 50_000 else 1
    tasks = (joblib.delayed(_one_arm)(arm, *predictions(arm), labels) for arm in arms)
    done = joblib.Parallel(jobs, pre_dispatch="n_jobs", max_nbytes=None)(tasks)
    curves = {arm: curve for arm, (curve, _) in zip(arms, done, strict=True)}
    rows: dict[str, Rows] = {}
    for arm, (_, made) in zip(arms, done, strict=True):
        for name, table in made.items():
            rows.setdefault(name, []).extend(columns(arm) | row for row in table)
    rows["differences"] = [
        columns(arm)
        | {"size": size, "metric": metric, "against": name}
        | (estimate - curves[other][at, metric]).summary()
        for arm, curve in curves.items()
        for (size, metric), estimate in curve.items()
        for name, (other, at) in references(arm, size).items()
        if (at, metric) in curves.get(other, ()) and (other, at) != (arm, size)
    ]
    return {name: pd.DataFrame(table) for name, table in rows.items() if table}


def _one_arm(arm: Arm, probs: np.ndarray, records: Rows, labels: np.ndarray) -> tuple[Curve, dict[str, Rows]]:
    curve = size_curve(arm, probs, labels, all_terms)
    made = {"members": [], "ensembles": summaries(curve)}
    for index, (member, record) in enumerate(zip(probs, records, strict=True)):
        facts = {name: record[name] for name in ("key", "unique", "draws", "steps", "own_accuracy", "seconds")}
        scores = {name: terms.mean() for name, terms in main_terms(member, labels).items()}
        made["members"].append({"member": index} | facts | scores)
    if arm in (DEEP, CLASSIC):
        made |= {"reliability": list(_reliability(probs, labels)), "floors": list(_floors(probs))}
    return curve, made


def summaries(curve: Curve) -> Rows:
    return [{"size": size, "metric": metric} | estimate.summary() for (size, metric), estimate in curve.items()]


def references(arm: Arm, size: int) -> dict[str, tuple[Arm, int]]:
    """What an arm at a size is compared with: the values of the column `against`."""
    found = {"deep": (DEEP, size), "previous_size": (arm, size - 1), "size_2": (arm, 2)}
    if arm != DEEP:
        found["smaller_deep"] = DEEP, size - 1
    if smaller := [Arm(arm.scheme, fraction, arm.budget) for fraction in FRACTIONS if fraction < arm.fraction < 1]:
        found |= {"previous_fraction": (smaller[-1], size), "first_fraction": (smaller[0], size)}
    if arm.scheme == "subsample":
        found["bootstrap"] = Arm("bootstrap", arm.fraction, arm.budget), size
    return found


def _reliability(probs: np.ndarray, labels: np.ndarray) -> Iterator[dict[str, Any]]:
    """Each size's reliability curve, pooled over its subsets."""
    for size in range(1, len(probs) + 1):
        curves = [metrics.reliability_curve(mean, labels) for mean in means(probs, size)]
        counts = np.array([curve["count"] for curve in curves])
        sums = {name: np.nansum(counts * [curve[name] for curve in curves], 0) for name in ("confidence", "accuracy")}
        for index in np.flatnonzero(total := counts.sum(0)):
            pooled = {name: values[index] / total[index] for name, values in sums.items()}
            yield {"size": size, "bin": index, "count": total[index] / len(curves)} | pooled


def _floors(probs: np.ndarray) -> Iterator[dict[str, Any]]:
    """What each estimator reports for a perfectly calibrated model: labels are drawn from the probabilities."""
    rng = np.random.default_rng(0)
    for size in range(1, len(probs) + 1):
        errors = []
        for row in rng.choice(subsets(len(probs), size), FLOOR_DRAWS):
            mean = np.tensordot(row / size, probs, 1)
            drawn = (mean.cumsum(1)[:, :-1] < rng.random((len(mean), 1))).sum(1)
            errors.append([terms(mean, drawn).mean() for terms in ESTIMATORS.values()])
        for name, value in zip(ESTIMATORS, np.mean(errors, 0), strict=True):
            yield {"size": size, "metric": name, "value": value}
