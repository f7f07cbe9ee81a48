"""A spreadsheet's row of totals, which as an example would swamp all the others."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NoReturn

import numpy as np
import pandas as pd

from bootlib.own.tables import columns
from bootlib.support.messages import BootlibError, some

LABEL = r"(?i)\s*(?:(?:grand )?totals?|sum|average|mean)[ :]*"
SUBTOTAL = r"(?i)(?:.* )?sub[ -]?totals?(?:[ :].*)?"
WITH_A_LABEL = f"{LABEL}|(?:.* )?(?:sub[ -]?)?totals?(?:[ :].*)?"  # Excel writes "East Total"
FOOTER_ROWS = 5
LEAST_ROWS = 10  # with fewer, a sum may be a coincidence


def refuse_by_label(table: pd.DataFrame) -> None:
    """A category may have such a word too, as "Average" does, but hardly once and at an end."""
    for labels in _labels(table):
        rows = labels.index.to_numpy()
        is_lone = columns.matches(labels, LABEL) & ~labels.duplicated(keep=False).to_numpy()
        is_summary = columns.matches(labels, SUBTOTAL) | (is_lone & np.isin(rows, _suspects(table)))
        if is_summary.any():
            _refuse(table, rows[is_summary.argmax()])


def refuse_by_sums(
    table: pd.DataFrame, features: pd.DataFrame, target: pd.Series, decimal: str | None
) -> None:
    """In any language: a row has the sum of the target, or of most numeric features."""
    quantities = [features.to_numpy(float)]
    with suppress(BootlibError):
        quantities.append(columns.convert(target, columns.NUMBERS, decimal)[:, None])
    for labels in _labels(table):
        if len(rows := _subtotals(np.hstack(quantities), labels.index.to_numpy())):
            _refuse(table, rows[0])
    for values in quantities:
        for row in _suspects(table):
            if _are_sums(values[row], values[:row] if row else values[1:]):
                _refuse(table, row)


def _labels(table: pd.DataFrame) -> Iterator[pd.Series]:
    """Each column's cells that could mark a summary, by their positions."""
    for _, column in table.items():
        if column.dtype.kind == "O" and pd.api.types.infer_dtype(column) != "bytes":
            is_label = columns.matches(column, WITH_A_LABEL)
            if is_label.any():
                yield column.reset_index(drop=True)[is_label]


def _subtotals(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Those that sum up the rows since the one before, in a column where half of them do."""
    starts = np.append(0, rows[:-1] + 1)
    running = np.insert(np.nancumsum(values, axis=0), 0, 0, axis=0)
    terms = np.insert(np.cumsum(np.abs(values) > 0, axis=0), 0, 0, axis=0)
    is_sum = np.isclose(values[rows], running[rows] - running[starts], rtol=1e-3, atol=0)
    is_sum &= terms[rows] - terms[starts] > 1
    return rows[is_sum[:, is_sum.mean(axis=0) >= 0.5].any(axis=1)]


def _suspects(table: pd.DataFrame) -> list[int]:
    """The first row, and those of a footer."""
    rows = len(table)
    return [0, *range(rows - FOOTER_ROWS, rows)] if rows > LEAST_ROWS else []


def _are_sums(last: np.ndarray, above: np.ndarray) -> bool:
    is_sum = np.isclose(last, np.nansum(above, axis=0), rtol=1e-3, atol=0)  # it may be rounded
    # Among mixed signs, or mostly zeros, an ordinary value may equal the sum.
    is_sum &= np.abs(last) > np.nanmax(np.abs(above), axis=0, initial=0)
    is_sum &= (np.abs(above) > 0).sum(axis=0) >= LEAST_ROWS
    return bool(is_sum.sum() > np.isfinite(last).sum() / 2)


def _refuse(table: pd.DataFrame, row: int) -> NoReturn:
    raise BootlibError(
        f"Row {table.index[row] + 1} looks like a summary of the other rows: "
        f"{some(table.iloc[row])}. Delete all such rows or, if it is an example like the others, "
        "move it among them or change its label."
    )
