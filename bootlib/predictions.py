"""Score predictions that were made elsewhere."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from bootlib import metrics
from bootlib.analysis import tables
from bootlib.analysis.intervals import size_curve
from bootlib.data import arrays
from bootlib.messages import BootlibError, say

Source = str | Path | Mapping[str, np.ndarray]
KEYS = ("labels", "logits", "probs")


def evaluate(predictions: Source, against: Source | None = None) -> pd.DataFrame:
    """Metrics with intervals at each ensemble size and, with `against`, the paired differences from it.

    Each source is an .npz file or a dict with `labels` and either `logits` or `probs`, shaped
    [members, examples, classes]. Past 10 members, sizes go in doublings.
    """
    sources = {"predictions": predictions} | ({} if against is None else {"against": against})
    read = {name: _read(source, name) for name, source in sources.items()}
    (probs, labels), (other, other_labels) = (
        read["predictions"],
        read.get("against", read["predictions"]),
    )
    if probs.shape[2] != other.shape[2] or not np.array_equal(labels, other_labels):
        raise BootlibError(
            "The two ensembles' labels or classes differ. Pairing needs the same examples in one order."
        )
    sizes = sorted({*range(1, 11), *(16 * 2**k for k in range(10)), len(probs), len(other)})
    curves = {
        name: size_curve(
            name, p, labels, metrics.main_terms, [size for size in sizes if size <= len(p)]
        )
        for name, (p, _) in read.items()
    }
    if against is not None:
        first, second = curves.values()
        curves["difference"] = {
            where: first[where] - second[where] for where in first if where in second
        }
    return pd.DataFrame(
        {"ensemble": name} | row
        for name, curve in curves.items()
        for row in tables.summaries(curve)
    )


def _read(source: Source, role: str) -> tuple[np.ndarray, np.ndarray]:
    name = role if isinstance(source, Mapping) else source
    found = (
        source if isinstance(source, Mapping) else arrays.read_npz(Path(source).expanduser(), KEYS)
    )
    kinds = [kind for kind in ("logits", "probs") if kind in found]
    if len(kinds) != 1 or "labels" not in found:
        raise BootlibError(
            f"{name} holds {', '.join(found) or 'no arrays'}. It needs labels, and either logits or probs."
        )
    values, labels = np.asarray(found[kinds[0]]), arrays.labels(f"{name}: labels", found["labels"])
    if values.ndim != 3 or values.shape[1] != len(labels) or values.shape[2] < 2 or not values.size:
        raise BootlibError(
            f"{name}: {kinds[0]} has shape {values.shape}. With these labels it must be "
            f"[members, {len(labels)}, classes], with at least two classes."
        )
    try:
        with np.errstate(invalid="ignore"):  # check() names the NaN
            probs = metrics.softmax(values) if kinds == ["logits"] else values.astype(np.float64)
        for member in probs:
            metrics.check(member, labels)
    except ValueError as error:
        raise BootlibError(
            f"{name}: {str(error).replace('probs holds', kinds[0] + ' holds')}"
        ) from None
    probs /= probs.sum(2, keepdims=True)  # half precision leaves the sums a little off
    if zeros := np.count_nonzero(probs[:, np.arange(len(labels)), labels] == 0):
        say(
            f"{name}: the label has probability 0 in {zeros} predictions, each 708 nats. Save logits."
        )
    return probs, labels
