"""Score predictions that were made elsewhere.

They may be too large to copy, so they are averaged a chunk of examples at a time. Of each
ensemble, only the few numbers an example that its scores need are kept.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bootlib import metrics
from bootlib.data import arrays, targets
from bootlib.members import DEEP, Arm
from bootlib.results import intervals, manifests, metric_terms, scoring, tables
from bootlib.results.intervals import Curve
from bootlib.results.results import Results
from bootlib.support.messages import BootlibError, naming, say, warn

Source = str | Path | Mapping[str, Any]
KINDS = ("logits", "probs", "means")
KEYS = (*KINDS, "variances", "labels", "targets")
UNKNOWN_SCHEME = "unknown()"
CHUNK_VALUES = 2_000_000


def evaluate(predictions: Source, against: Source | None = None) -> pd.DataFrame:
    """Metrics with intervals, for an ensemble from any framework.

    Parameters
    ----------
    predictions : str, Path or dict
        An .npz file, or a dict of arrays or tensors. For classes: ``labels``, counted from 0, and
        either ``logits`` or ``probs``, shaped [members, examples, classes]. For numbers:
        ``targets``, and ``means`` and perhaps ``variances``, shaped [members, examples].
    against : str, Path or dict, optional
        Another ensemble, of other members, on the same examples in the same order.

    Returns
    -------
    DataFrame
        A row for each ``ensemble`` (``predictions``, ``against`` or their paired ``difference``),
        ``size`` and ``metric``, with its ``value``, ``se``, ``df``, ``low`` and ``high``. Past 10
        members, the sizes double.

    Examples
    --------
    >>> table = evaluate({"means": [[1, 2, 6], [1, 2, 6]], "targets": [1, 2, 3]})
    >>> table[["size", "metric", "value"]].round(2)
       size metric  value
    0     1   rmse   1.73
    1     2   rmse   1.73
    """
    given = {"predictions": _read(predictions, "predictions")}
    if against is not None:
        given["against"] = _read(against, "against")
        _check_pairing(given["predictions"], given["against"])
    full_sizes = [len(each.values) for each in given.values()]
    sizes = sorted({*range(1, 11), *(16 * 2**power for power in range(10)), *full_sizes})

    curves = {name: _curve(name, each, sizes) for name, each in given.items()}
    if against is not None:
        first, second = curves["predictions"], curves["against"]
        curves["difference"] = {key: first[key] - second[key] for key in first if key in second}
    return pd.DataFrame(
        {"ensemble": name} | row
        for name, curve in curves.items()
        for row in tables.summaries(curve)
    )


def results(ensembles: Mapping[str, Source]) -> Results:
    """See `Results.from_predictions`."""
    is_named = isinstance(ensembles, Mapping) and ensembles and not ensembles.keys() & set(KINDS)
    if not is_named or not all(ensembles):
        raise BootlibError('Give each ensemble under a name: {"deep": ..., "mine": ...}.')
    baseline, *others = (Arm(UNKNOWN_SCHEME, 1, name=name) for name in ensembles)
    given = [_read(source, name) for name, source in ensembles.items()]
    first = given[0]
    members, examples, width = first.values.shape
    for each in given:
        _check_pairing(first, each)
        if len(each.values) != members or (each.variances is None) != (first.variances is None):
            raise BootlibError("The ensembles need as many members, and variances in all or none.")

    records: Any = [{"index": index, "steps": 0} for index in range(members)]
    scored = [
        tables.score_arm(tables.Trained(arm, each.read(slice(None)), records), first.y)
        for arm, each in zip([DEEP, *others], given, strict=True)
    ]
    manifest = manifests.Manifest(
        format=manifests.FORMAT,
        dataset="predictions",
        baseline=baseline.name,
        scale="",
        recipe={"model": "", "variance": first.variances is not None},
        fingerprint=hashlib.sha256(scored[0].summary).hexdigest()[:16],
        test_images=examples,
        classes=0 if first.kind == "means" else width,
        task="regression" if first.kind == "means" else "classification",
        examples="example",
        members=members,
        seed=0,
    )
    return Results(manifest, tables.assemble(scored), {str(e.arm): e.summary for e in scored})


@dataclass(frozen=True)
class _Given:
    kind: str
    values: np.ndarray  # [members, examples, outputs], as they were given
    y: np.ndarray
    variances: np.ndarray | None = None

    def chunks(self) -> list[slice]:
        members, examples, width = self.values.shape
        step = max(CHUNK_VALUES // (max(members, 10) * width), 1)  # ten ensembles are held at once
        return [slice(start, start + step) for start in range(0, examples, step)]

    def read(self, rows: slice) -> np.ndarray:
        """These examples' predictions [members, examples, outputs], in float64."""
        if self.kind == "logits":
            return metrics.softmax(self.values[:, rows])
        values = self.values[:, rows].astype(np.float64)
        if self.kind == "probs":  # half precision leaves the sums a little off
            return values / values.sum(2, keepdims=True)
        if self.variances is None:
            return values
        return np.concatenate([values, self.variances[:, rows]], 2)


def _read(source: Source, role: str) -> _Given:
    if isinstance(source, Mapping):
        name, found = role, source
    else:
        name, found = str(source), arrays.read_npz(Path(source).expanduser(), KEYS, copies=1)
    kinds = [kind for kind in KINDS if kind in found]
    truths = [key for key in ("labels", "targets") if key in found]
    if len(kinds) != 1 or len(truths) != 1:
        raise BootlibError(
            f"{name} holds {', '.join(found) or 'no arrays'}. It needs labels, and either logits "
            "or probs; or, for regression, targets and means."
        )
    (kind,), (truth,) = kinds, truths
    used = {kind, truth, "variances"} if kind == "means" else {kind, truth}
    if unused := [key for key in found if key not in used]:
        say(f"{name}: not used: {', '.join(unused)}.")

    with naming(name):
        y = arrays.targets(truth, found[truth])
        if kind == "means":
            return _numbers(found, targets.as_numbers(truth, y))
        given = _Given(kind, arrays.array(kind, found[kind]), targets.as_labels(truth, y))
        zeros = _check_classes(given)
    if kind == "logits" and scoring.look_like_probabilities(given.values):
        warn(
            f"{name}: every logit is in [0, 1], so they look like probabilities. They are scored "
            "as logits; if they are probabilities, save them as probs."
        )
    if zeros:
        warn(
            f"{name}: the label has probability 0 in {zeros} predictions, each 708 nats. "
            "Save logits."
        )
    return _Given(kind, given.values, given.y.astype(np.int64, copy=False))


def _check_classes(given: _Given) -> int:
    """Returns how often the label has probability 0."""
    shape = given.values.shape
    if len(shape) != 3 or shape[1] != len(given.y) or shape[2] < 2 or 0 in shape:
        raise BootlibError(
            f"{given.kind} has shape {shape}. With these labels it must be "
            f"[members, {len(given.y)}, classes], with at least two classes."
        )
    zeros = 0
    for rows in given.chunks():
        try:
            with np.errstate(invalid="ignore"):  # check() names the NaN
                chunk = given.read(rows) if given.kind == "logits" else given.values[:, rows]
            for member in chunk:
                probs, labels = metrics.check(member, given.y[rows])
                zeros += int((probs[np.arange(len(labels)), labels] == 0).sum())
        except ValueError as error:
            raise BootlibError(str(error).replace("probs holds", f"{given.kind} holds")) from None
    return zeros


def _numbers(found: Mapping[str, Any], y: np.ndarray) -> _Given:
    means = _column("means", found["means"], len(y))
    if "variances" not in found:
        return _Given("means", means, y)
    variances = _column("variances", found["variances"], len(y))
    if variances.shape != means.shape or variances.min() <= 0:
        raise BootlibError("variances must have the shape of means, and be above 0.")
    return _Given("means", means, y, variances)


def _column(name: str, given: Any, examples: int) -> np.ndarray:
    values = arrays.array(name, given)
    is_numbers = values.dtype.kind in "iuf" and values.size > 0
    if not is_numbers or values.shape[1:] not in ((examples,), (examples, 1)):
        raise BootlibError(
            f"{name} has shape {values.shape}. With these targets it must be numbers, shaped "
            f"[members, {examples}]."
        )
    if not (np.isfinite(values.min()) and np.isfinite(values.max())):
        raise BootlibError(f"{name} holds NaN or infinite values.")
    return values.reshape(len(values), examples, 1)


def _check_pairing(first: _Given, second: _Given) -> None:
    same_width = first.values.shape[2] == second.values.shape[2]
    # One file may hold the targets in single precision.
    same_targets = first.y.shape == second.y.shape and np.allclose(first.y, second.y, 1e-6, 0)
    if not (same_width and same_targets):
        raise BootlibError(
            "The two ensembles' labels or classes differ. "
            "Pairing needs the same examples in one order."
        )


def _curve(arm: str, given: _Given, sizes: list[int]) -> Curve:
    """What `scoring.curve` gives for the same predictions, to rounding."""
    terms: intervals.Terms = _class_terms
    limits = intervals.LIMITS
    if given.kind == "means":
        terms, limits = scoring.regression_terms, scoring.LIMITS
    members, of_size = len(given.values), partial(_ensembles, given)
    sizes = [size for size in sizes if size <= members]
    return intervals.curve_of_ensembles(arm, of_size, members, given.y, terms, sizes, None, limits)


def _ensembles(given: _Given, size: int) -> Iterator[np.ndarray]:
    members, examples, width = given.values.shape
    design = intervals.subsets(members, size) / size
    numbers = 1 + (given.variances is not None) if given.kind == "means" else 4
    # Each batch reads the predictions again, so it may grow to about their size.
    together = max(width, 10, members * width // 10)
    for start in range(0, len(design), together):
        weights = design[start : start + together]
        kept = np.empty((len(weights), examples, numbers))
        for rows in given.chunks():
            kept[:, rows] = _condensed(weights, given.read(rows), given.y[rows])
        yield from kept


def _condensed(weights: np.ndarray, predictions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """[rows of weights, examples, a few numbers]"""
    if scoring.is_regression(y):
        return np.tensordot(weights, scoring.error_moments(predictions, y), 1)
    scores = (metrics.accuracy_terms, metrics.nll_terms, metrics.brier_terms)
    condensed = []
    for start in range(0, len(weights), 10):
        for probs in np.tensordot(weights[start : start + 10], predictions, 1):
            condensed.append(np.column_stack([probs.max(1), *(each(probs, y) for each in scores)]))
    return np.array(condensed)


def _class_terms(condensed: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
    """Those of `metric_terms.main_terms`."""
    confidence, correct, nll, brier = condensed.T
    # ECE looks at the top class alone, so one column that stands for it will do.
    ece = metric_terms.ece_terms(confidence[:, None], 1 - correct)
    gap = confidence - correct
    return {"accuracy": correct, "nll": nll, "brier": brier, "ece": ece, "gap": gap}
