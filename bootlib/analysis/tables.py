"""The replication's five tables, from each arm's predictions."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import joblib
import numpy as np
import pandas as pd

from bootlib import metrics
from bootlib.analysis import scoring
from bootlib.analysis.intervals import Curve, ensembles, subsets
from bootlib.data.dataset import Split
from bootlib.members import CLASSIC, DEEP, Arm, Record, family

Row = dict[str, Any]
Rows = dict[str, list[Row]]  # by table
Tables = dict[str, pd.DataFrame]
FACTS = ("key", "unique", "draws", "steps", "own_accuracy", "own_rmse", "seconds")
FLOOR_DRAWS = 10


@dataclass(frozen=True)
class Trained:
    """One arm's members."""

    arm: Arm
    predictions: np.ndarray  # [members, test examples, outputs]
    records: list[Record]


def build(arms: Iterable[Trained], test: Split, processes: int = 1) -> Tables:
    """`arms` may be a generator: only the arms in work are held in memory."""
    parallel = joblib.Parallel(processes, pre_dispatch="n_jobs", max_nbytes=None)
    done = parallel(joblib.delayed(_one_arm)(trained, test.y, test.units) for trained in arms)
    curves = {}
    rows: Rows = {}
    for arm, curve, own_rows in done:
        curves[arm] = curve
        for name, table in own_rows.items():
            rows.setdefault(name, []).extend(asdict(arm) | row for row in table)
    rows["differences"] = list(_differences(curves))
    made = {name: pd.DataFrame(table) for name, table in rows.items() if table}
    if not any(arm.shared_init for arm in curves):
        made = {name: table.drop(columns="shared_init") for name, table in made.items()}
    return made


def summaries(curve: Curve) -> list[Row]:
    return [
        {"size": size, "metric": metric} | estimate.summary()
        for (size, metric), estimate in curve.items()
    ]


def references(arm: Arm, size: int) -> dict[str, tuple[Arm, int]]:
    """What an arm at a size is compared with, by the values of the column `against`."""
    found = {"deep": (DEEP, size), "previous_size": (arm, size - 1), "size_2": (arm, 2)}
    if arm != DEEP:
        found["smaller_deep"] = DEEP, size - 1
    relatives = [
        replace(each, shared_init=arm.shared_init) for each in family(arm.scheme, arm.budget)
    ]
    smaller = [other for other in relatives if other.fraction < arm.fraction]
    if smaller:
        found["previous_fraction"] = smaller[-1], size
        found["first_fraction"] = smaller[0], size
    if arm.scheme == "subsample":
        found["bootstrap"] = Arm("bootstrap", arm.fraction, arm.budget), size
    return found


def _one_arm(trained: Trained, labels: np.ndarray, units: np.ndarray) -> tuple[Arm, Curve, Rows]:
    curve = scoring.curve(trained.arm, trained.predictions, labels, metrics.all_terms, units=units)
    rows = {"members": list(_members(trained, labels)), "ensembles": summaries(curve)}
    if trained.arm in (DEEP, CLASSIC) and not scoring.is_regression(labels):
        rows["reliability"] = list(_reliability(trained.predictions, labels))
        rows["floors"] = list(_floors(trained.predictions))
    return trained.arm, curve, rows


def _members(trained: Trained, labels: np.ndarray) -> Iterator[Row]:
    for predictions, record in zip(trained.predictions, trained.records, strict=True):
        row: Row = {"member": record["index"]}
        row |= {name: record.get(name) for name in FACTS if name in record}
        yield row | scoring.scores(predictions[None], labels)


def _differences(curves: dict[Arm, Curve]) -> Iterator[Row]:
    for arm, curve in curves.items():
        for (size, metric), estimate in curve.items():
            for against, (other_arm, other_size) in references(arm, size).items():
                other = curves.get(other_arm, {}).get((other_size, metric))
                if other is None or other is estimate:
                    continue
                where = {"size": size, "metric": metric, "against": against}
                yield asdict(arm) | where | (estimate - other).summary()


def _reliability(probs: np.ndarray, labels: np.ndarray) -> Iterator[Row]:
    """Each size's reliability curve, pooled over its subsets."""
    for size in range(1, len(probs) + 1):
        curves = [metrics.reliability_curve(mean, labels) for mean in ensembles(probs, size)]
        counts = np.array([curve["count"] for curve in curves])
        confidence = np.nansum(counts * [curve["confidence"] for curve in curves], 0)
        correct = np.nansum(counts * [curve["accuracy"] for curve in curves], 0)
        totals = counts.sum(0)
        for number in np.flatnonzero(totals):
            yield {
                "size": size,
                "bin": number,
                "count": totals[number] / len(curves),
                "confidence": confidence[number] / totals[number],
                "accuracy": correct[number] / totals[number],
            }


def _floors(probs: np.ndarray) -> Iterator[Row]:
    """What each estimator reports when the labels are drawn from the probabilities themselves."""
    rng = np.random.default_rng(0)
    estimators = metrics.CALIBRATION_TERMS
    for size in range(1, len(probs) + 1):
        errors: dict[str, list[float]] = {name: [] for name in estimators}
        for subset in rng.choice(subsets(len(probs), size), FLOOR_DRAWS):
            ensemble = np.tensordot(subset / size, probs, 1)
            uniform = rng.random((len(ensemble), 1))
            labels = (ensemble.cumsum(1)[:, :-1] < uniform).sum(1)
            for name, terms in estimators.items():
                errors[name].append(terms(ensemble, labels).mean())
        for name, values in errors.items():
            yield {"size": size, "metric": name, "value": np.mean(values)}
