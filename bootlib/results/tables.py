"""The replication's five tables, from each arm's predictions."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd

from bootlib import metrics
from bootlib.data.dataset import Split
from bootlib.members import CLASSIC, DEEP, Arm, family
from bootlib.results import metric_terms, scoring
from bootlib.results import summaries as arm_summary
from bootlib.results.intervals import Curve, across_folds, ensembles, subsets
from bootlib.results.manifests import Record

Row = dict[str, Any]
Rows = dict[str, list[Row]]  # by table
Frames = dict[str, pd.DataFrame]
ARM_COLUMNS = ["scheme", "fraction", "budget"]
RARE_COLUMNS = {"shared_init": False, "name": ""}  # left out where every arm has this value
NOT_RECORDED = ...  # the model of a named arm that was read from tables, which cannot be trained
REPLICATION = ("members", "ensembles", "reliability", "floors", "differences")
AGAINST = (
    "deep",
    "previous_size",
    "size_2",
    "smaller_deep",
    "previous_fraction",
    "first_fraction",
    "bootstrap",
)
FACTS = ("key", "unique", "draws", "steps", "own_accuracy", "own_rmse", "seconds")
FLOOR_DRAWS = 10
EVERY_SIZE_UP_TO = 30  # members


@dataclass(frozen=True)
class Trained:
    """One arm's members."""

    arm: Arm
    predictions: np.ndarray  # [members, test examples, outputs]
    records: list[Record]


@dataclass(frozen=True)
class Scored:
    """All that the tables need of one arm."""

    arm: Arm
    rows: Rows  # among the differences, only those from itself at other sizes
    summary: bytes


def score(arms: Iterable[Trained], test: Split, processes: int = 1) -> list[Scored]:
    """`arms` may be a generator: only the arms in work are held in memory."""
    parallel = joblib.Parallel(processes, pre_dispatch="n_jobs", max_nbytes=None)
    return parallel(
        joblib.delayed(score_arm)(trained, test.y, test.units, test.folds) for trained in arms
    )


def assemble(scored: list[Scored]) -> Frames:
    arms = [each.arm for each in scored]
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in REPLICATION}
    for each in scored:
        for name, rows in each.rows.items():
            parts[name].append(pd.DataFrame([each.arm.to_dict() | row for row in rows]))
    known = {str(each.arm): each.summary for each in scored}
    parts["differences"].append(pd.DataFrame(between_arms(arms, known)))
    return in_order(parts, arms)


def between_arms(arms: list[Arm], known: Mapping[str, bytes]) -> Iterator[Row]:
    """The differences between those arms whose summaries are known, by the arms' names."""
    curves = {name: arm_summary.decode(summary, name) for name, summary in known.items()}
    for arm in arms:
        own = curves.get(str(arm), {})
        others = {name: curve for name, curve in curves.items() if curve is not own}
        for row in _differences(arm, own, others):
            yield asdict(arm) | row


def in_order(parts: Mapping[str, list[pd.DataFrame]], arms: list[Arm]) -> Frames:
    """Each table from its parts, with the arms in this order. Of two like rows, the last stays."""
    places = {str(arm): place for place, arm in enumerate(arms)}
    made: Frames = {}
    for name, pieces in parts.items():
        pieces = [with_all_columns(piece) for piece in pieces if len(piece)]
        if not pieces:
            continue
        table = pd.concat(pieces, ignore_index=True)
        order = pd.DataFrame({"arm": arm_names(table).map(places)})
        if name == "differences":
            order["size"] = table["size"]
            order["metric"] = pd.Index(made["ensembles"].metric.unique()).get_indexer(table.metric)
            order["against"] = pd.Index(AGAINST).get_indexer(table.against)
            order = order.drop_duplicates(keep="last")
        rows = order.sort_values(list(order), kind="stable").index
        made[name] = table.loc[rows].reset_index(drop=True)
    unused = [column for column in RARE_COLUMNS if not any(getattr(arm, column) for arm in arms)]
    return {name: table.drop(columns=unused) for name, table in made.items()}


def arm_names(table: pd.DataFrame) -> pd.Series:
    """Each row's."""
    arms = list(with_all_columns(table)[[*ARM_COLUMNS, *RARE_COLUMNS]].itertuples(index=False))
    names = {columns: str(Arm(*columns)) for columns in set(arms)}
    return pd.Series([names[columns] for columns in arms], table.index)


def with_all_columns(table: pd.DataFrame) -> pd.DataFrame:
    table = table.copy()
    for place, (column, usual) in enumerate(RARE_COLUMNS.items(), len(ARM_COLUMNS)):
        if column not in table:
            table.insert(place, column, usual)
    return table


def summaries(curve: Curve) -> list[Row]:
    return [
        {"size": size, "metric": metric} | estimate.summary()
        for (size, metric), estimate in curve.items()
    ]


def ensemble_sizes(members: int) -> list[int]:
    """Those that the tables hold. Each takes three subsets a member, so a large arm skips some."""
    if members <= EVERY_SIZE_UP_TO:
        return list(range(1, members + 1))
    doubling = (2**power for power in range(4, members.bit_length()))
    return sorted({*range(1, 11), *doubling, (members + 1) // 2, members - 1, members})


def references(arm: Arm, size: int) -> dict[str, tuple[Arm, int]]:
    """What an arm at a size is compared with, by the values of the column `against`."""
    found = {"deep": (DEEP, size), "previous_size": (arm, size - 1), "size_2": (arm, 2)}
    if arm != DEEP:
        found["smaller_deep"] = DEEP, size - 1
    if arm.name:  # its recipe may differ from its relatives' too
        return found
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


def score_arm(
    trained: Trained,
    labels: np.ndarray,
    units: np.ndarray | None = None,
    folds: np.ndarray | None = None,
) -> Scored:
    arm = trained.arm
    terms = partial(metric_terms.all_terms, folds=folds)
    sizes = ensemble_sizes(len(trained.predictions))
    curve = scoring.curve(arm, trained.predictions, labels, terms, sizes, units)
    if folds is not None:
        curve = across_folds(curve)
    rows = {
        "members": list(_members(trained, labels)),
        "ensembles": summaries(curve),
        "differences": list(_differences(arm, curve, {str(arm): curve})),
    }
    if (arm in (DEEP, CLASSIC) or arm.name) and not scoring.is_regression(labels):
        rows["reliability"] = list(_reliability(trained.predictions, labels))
    if arm in (DEEP, CLASSIC) and not scoring.is_regression(labels):
        rows["floors"] = list(_floors(trained.predictions))
    return Scored(arm, rows, arm_summary.encode(curve))


def _members(trained: Trained, labels: np.ndarray) -> Iterator[Row]:
    for predictions, record in zip(trained.predictions, trained.records, strict=True):
        row: Row = {"member": record["index"]}
        row |= {name: record.get(name) for name in FACTS if name in record}
        yield row | scoring.scores(predictions[None], labels)


def _differences(arm: Arm, curve: Curve, others: Mapping[str, Curve]) -> Iterator[Row]:
    """From each of the arm's references that is among the others."""
    compared = {size: references(arm, size) for size in {size for size, _ in curve}}
    for (size, metric), estimate in curve.items():
        for against, (other_arm, other_size) in compared[size].items():
            other = others.get(str(other_arm), {}).get((other_size, metric))
            if other is not None and other is not estimate:
                where = {"size": size, "metric": metric, "against": against}
                yield where | (estimate - other).summary()


def _reliability(probs: np.ndarray, labels: np.ndarray) -> Iterator[Row]:
    """Each size's reliability curve, pooled over its subsets."""
    for size in ensemble_sizes(len(probs)):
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
    estimators = metric_terms.CALIBRATION_TERMS
    for size in ensemble_sizes(len(probs)):
        errors: dict[str, list[float]] = {name: [] for name in estimators}
        for subset in rng.choice(subsets(len(probs), size), FLOOR_DRAWS):
            ensemble = np.tensordot(subset / size, probs, 1)
            uniform = rng.random((len(ensemble), 1))
            labels = (ensemble.cumsum(1)[:, :-1] < uniform).sum(1)
            for name, terms in estimators.items():
                errors[name].append(terms(ensemble, labels).mean())
        for name, values in errors.items():
            yield {"size": size, "metric": name, "value": np.mean(values)}
