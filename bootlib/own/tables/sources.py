"""Where a table comes from: a file, a DataFrame, arrays, or the name of a benchmark."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bootlib.data import arrays, catalogue, sources, targets
from bootlib.data.assemble import Reading, assemble
from bootlib.data.dataset import Given
from bootlib.data.files import home
from bootlib.data.sources import Source
from bootlib.own.tables import tabular
from bootlib.own.tables.table import Table
from bootlib.support import inputs
from bootlib.support.messages import BootlibError, naming

FOR_ARRAYS = ("drop", "categorical", "decimal", "date_format", "time")
TRAIN_SHARE = 0.9
SYNTHETIC_ROWS = 10_000


def load(source: Source, side: int | None, task: str | None, options: Mapping[str, Any]) -> Table:
    if source.content is None:
        source.refuse(options)
        if side or task == targets.CLASSIFICATION:
            raise BootlibError(
                f"{source.name} is a regression table, so size and task do not apply."
            )
        return standard_split(source.name)
    settings = tabular.Options(**options)
    with naming(source.origin):
        if side:
            raise BootlibError(
                "size resizes images, and this is a table. For fewer rows: train_size."
            )
        if isinstance(source.content, Reading):
            source.refuse(name for name in options if name not in FOR_ARRAYS)
            return assemble(source.name, tabular.of_arrays(source.content, settings), task)
        return assemble(source.name, tabular.read(source.content, settings), task)


def of_rows(x: Any, y: Any, task: str | None) -> Table:
    """A DataFrame or a matrix and its targets, with every row for training."""
    x = x if isinstance(x, pd.DataFrame) else arrays.array("X", x)
    if x.ndim != 2:
        raise BootlibError(f"X has shape {x.shape}. Give an array shaped [rows, columns].")
    reading = tabular.of_arrays(Reading(Given(x, y, "X", "y")), tabular.Options())
    return assemble("your rows", reading, task, tested=False)


def read_table(
    table: str | Path | pd.DataFrame,
    target: str,
    *,
    task: str | None = None,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    date_format: str | None = None,
    time: str | None = None,
) -> tuple[pd.DataFrame, pd.Series]:
    r"""Read a table as a :class:`Study` does, to fit an estimator on all of its rows.

    Parameters
    ----------
    table : str, Path or DataFrame
        A CSV, Excel or Parquet file, or a DataFrame.
    target : str
        The column to predict. Rows that lack it are left out.
    task, drop, categorical, decimal, encoding, separator, date_format : optional
        As in :class:`Study`.
    time : str, optional
        A column of dates or numbers to put the rows in the order of. By default they keep theirs.

    Returns
    -------
    x : DataFrame
        The other columns, with their names, in their order.
    y : Series
        The classes or the numbers. Both are indexed by the rows' labels or, in a CSV or a
        workbook, their positions under the header, from 0.

    Examples
    --------
    >>> path = scratch / "pets.csv"
    >>> _ = path.write_text("name;kg;pet\nTom;4,5;cat\nRex;30; dog\nBo;9;\nFido;12;dog\n")
    >>> x, y = read_table(path, "pet", drop=["name"], decimal=",")
    >>> x.kg.tolist(), y.to_dict()
    ([4.5, 30.0, 12.0], {0: 'cat', 1: 'dog', 3: 'dog'})
    """
    if task is not None:
        task = inputs.choice("task", task, targets.TASKS)
    options = tabular.Options(
        target=target,
        drop=drop,
        categorical=categorical,
        decimal=decimal,
        encoding=encoding,
        separator=separator,
        date_format=date_format,
        time=time,
    )
    with naming("The DataFrame" if isinstance(table, pd.DataFrame) else table):
        data = assemble("your table", tabular.read(table, options), task, tested=False)
    rows = data.train[data.train.given_order()]
    labels = np.array(data.classes)
    if labels.dtype == object:  # scikit-learn takes no labels but numbers and strings
        labels = labels.astype(str)
    y = labels[rows.y] if data.classes else rows.y
    index = pd.Index(rows.ids)
    return rows.own.set_axis(index), pd.Series(y, index, name=data.target)


def standard_split(name: str, split: int = 0) -> Table:
    """At one of the standard splits of Hernández-Lobato and Adams (2015)."""
    rows = _rows(name, home("BOOTLIB_DATA", "data"))
    rng = np.random.RandomState(1)
    for _ in range(split + 1):
        order = rng.permutation(len(rows))
    train, test = np.split(order, [round(TRAIN_SHARE * len(rows))])
    reading = Reading(
        Given(rows[train, :-1], rows[train, -1], "x_train", "y_train", ids=train),
        Given(rows[test, :-1], rows[test, -1], "x_test", "y_test", ids=test),
    )
    reading = tabular.of_arrays(reading, tabular.Options())
    return assemble(name, replace(reading, notes=()), targets.REGRESSION)


def _rows(name: str, folder: Path) -> np.ndarray:
    """The last column is the target."""
    if name in FUNCTIONS:
        return FUNCTIONS[name](np.random.RandomState(0))
    entry, path = catalogue.TABLES[name], folder / f"{name}.txt"
    if not path.exists():
        sources.download_table(entry, path)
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
