"""The named regression tables: seven real ones, and two functions whose truth is known."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from bootlib.data import catalogue, download, tabular, targets
from bootlib.data.assemble import Given, Reading, assemble
from bootlib.data.dataset import Dataset
from bootlib.messages import BootlibError

TRAIN_SHARE = 0.9
SYNTHETIC_ROWS = 10_000


def load(name: str, folder: Path, split: int = 0) -> Dataset:
    """At one of the standard splits of Hernández-Lobato and Adams (2015)."""
    rows = _rows(name, folder)
    rng = np.random.RandomState(1)
    for _ in range(split + 1):
        order = rng.permutation(len(rows))
    train, test = np.split(order, [round(TRAIN_SHARE * len(rows))])
    reading = Reading(
        Given(rows[train, :-1], rows[train, -1], "x_train", "y_train"),
        Given(rows[test, :-1], rows[test, -1], "x_test", "y_test"),
    )
    reading = tabular.of_arrays(reading, tabular.Options())
    assert reading.test
    reading = replace(
        reading,
        train=replace(reading.train, ids=train),
        test=replace(reading.test, ids=test),
        notes=(),
    )
    return assemble(name, reading, None, targets.REGRESSION)


def _rows(name: str, folder: Path) -> np.ndarray:
    """The last column is the target."""
    if name in FUNCTIONS:
        return FUNCTIONS[name](np.random.RandomState(0))
    entry, path = catalogue.TABLES[name], folder / f"{name}.txt"
    if not path.exists():
        download.table(entry, path)
    if hashlib.sha256(path.read_bytes()).hexdigest() != entry.sha256:
        raise BootlibError(
            f"{path} is not the table {name}: its checksum differs. Delete it to download it again."
        )
    return np.loadtxt(path)


def _friedman(rng: np.random.RandomState) -> np.ndarray:
    """Friedman's first function, without noise. Five of its ten inputs have no effect."""
    x = rng.uniform(size=(SYNTHETIC_ROWS, 10))
    a, b, c, d, e = x.T[:5]
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return np.column_stack([x, y.round(9)])  # processors differ in a sine's last digit


def _wave(rng: np.random.RandomState) -> np.ndarray:
    x = rng.uniform(-1, 1, SYNTHETIC_ROWS)
    return np.column_stack([x, (np.sin(4 * x) + x).round(9)])


FUNCTIONS = {"friedman": _friedman, "wave": _wave}
