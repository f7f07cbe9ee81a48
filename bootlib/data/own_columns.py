"""A table's features as their owner has them in pandas, which is how an estimator expects them."""

import numpy as np
import pandas as pd
from pandas.api import types

from bootlib.data import cells, columns, dates
from bootlib.data.columns import CATEGORIES, DATES


def from_text(column: pd.Series, values: pd.Series, kind: str, decimal: str | None) -> pd.Series:
    """A text file's column, with the type that pandas would give it. `values` are what it holds."""
    if kind == CATEGORIES:
        return pd.Series(values.to_numpy(object))
    if kind == DATES:
        return dates.of_days(values)
    if not _are_whole(values):
        return values
    if cells.matches(column, columns.TRUTH).any():
        return values.astype(bool)
    is_written_as_float = cells.matches(column, f".*[{decimal or '.'}eE].*").any()
    return values if is_written_as_float else values.astype(np.int64)


def like(training: pd.Series, column: pd.Series, values: pd.Series) -> pd.Series:
    """New rows' column with the training column's type, as far as that loses nothing."""
    dtype = training.dtype
    if column.dtype == dtype and not isinstance(dtype, pd.CategoricalDtype):
        return column
    if isinstance(dtype, pd.CategoricalDtype):
        return _in_categories(column, dtype)
    if types.is_datetime64_any_dtype(dtype):
        found = dates.of_days(values)
        if training.dt.tz:
            found = found.dt.tz_localize("UTC")
        try:
            return found.astype(dtype)
        except pd.errors.OutOfBoundsDatetime:  # nanoseconds end in the year 2262
            return found
    if types.is_timedelta64_dtype(dtype) and types.is_numeric_dtype(values):
        return pd.to_timedelta(values, unit="s").astype(dtype)
    if not types.is_numeric_dtype(dtype):
        return column
    if types.is_float_dtype(dtype):
        return values.astype(dtype)
    known = values if isinstance(dtype, np.dtype) else values.dropna()  # pandas' own take gaps
    if _are_whole(known) and (known.to_numpy().astype(dtype.type) == known).all():
        return values.astype(dtype)
    return values


def _are_whole(values: pd.Series) -> bool:
    numbers = values.to_numpy()
    return bool(((numbers == numbers.round()) & (np.abs(numbers) < 2**53)).all())


def _in_categories(column: pd.Series, dtype: pd.CategoricalDtype) -> pd.Series:
    """The training categories keep their codes, which boosters go by. New ones follow them."""
    known = dtype.categories
    values = column.to_numpy(object, copy=True)
    # A file has "3" for the category 3.
    by_spelling = dict(zip(cells.words(pd.Series(known), literal=True), known, strict=True))
    rows = np.flatnonzero(column.notna() & ~column.isin(known))
    for row, word in zip(rows, cells.words(column.iloc[rows], literal=True), strict=True):
        values[row] = by_spelling.get(word, values[row])
    column = pd.Series(values, dtype=object)
    unseen = column[column.notna() & ~column.isin(known)].unique()
    categories = known.append(pd.Index(list(unseen))) if len(unseen) else known
    return column.astype(pd.CategoricalDtype(categories, dtype.ordered))
