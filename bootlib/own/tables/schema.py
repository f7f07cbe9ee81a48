"""How a table is read: the user's options, and what its training rows settled."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from bootlib.data import limits
from bootlib.own.tables import columns, formats
from bootlib.own.tables.columns import CATEGORIES, DATES, NUMBERS
from bootlib.own.tables.formats import Sheet, spelling
from bootlib.support import inputs
from bootlib.support.messages import BootlibError, counted, some

TableSource: TypeAlias = pd.DataFrame | str | Path
SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Options:
    """The arguments of `Study` that say how to read a table."""

    target: Any = None
    test: TableSource | None = None
    group: Any = None
    drop: Sequence[Any] = ()
    categorical: Sequence[Any] = ()
    decimal: str | None = None
    encoding: str | None = None
    separator: str | None = None
    date_format: str | None = None
    time: Any = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise BootlibError(f"decimal must be a point or a comma, not {self.decimal!r}.")
        if self.separator is not None:
            separator = SEPARATOR_NAMES.get(str(self.separator).lower(), str(self.separator))
            if len(separator) != 1 or separator in '"\r\n':
                raise BootlibError(
                    f"separator must be one character, such as ';', or tab, not {self.separator!r}."
                )
            object.__setattr__(self, "separator", separator)
        if self.date_format is not None:
            columns.check_format(str(self.date_format))
        if self.time_column is not None and self.test is not None:
            raise BootlibError("time and test both choose the test rows. Give only one of them.")
        for name in ("drop", "categorical"):
            if isinstance(value := getattr(self, name), str | int):
                object.__setattr__(self, name, [value])

    @property
    def time_column(self) -> Any:
        """The word none asks for a random split, dates or not."""
        return None if spelling(self.time) == "none" else self.time


class Rows(NamedTuple):
    """Some rows' features, in two forms."""

    x: pd.DataFrame  # float64, with dates as days since 1970, and strings
    own: pd.DataFrame | np.ndarray  # with the user's names and types; an array, if they gave one


@dataclass(frozen=True, eq=False)
class Schema:
    """A table's features. Test rows and new rows are read by it, as the training rows were."""

    kinds: dict[str, str]  # by column, in order
    options: Options
    is_text: bool = False  # whether the training rows came from a file without types
    width: int | None = None  # of an array, whose columns are known only by their positions
    labels: dict[str, Any] = field(default_factory=dict)  # which need not be strings
    template: Any = None  # `Rows.own` with no rows, once the training rows are read
    declared_categories: tuple[str, ...] = ()  # those that came with pandas' type for them
    own_names: tuple[str, ...] = ()  # the features, and any empty column, so that positions hold
    date_columns: tuple[str, ...] = ()  # whether or not they are features
    literal: tuple[str, ...] = ()  # columns in which a word such as NA is a value like any other

    @property
    def is_named(self) -> bool:
        return self.width is None

    def rows(self, source: Any) -> Rows:
        """New rows, from a DataFrame, an array, a file, or what `sheet` made of one."""
        sheet = source if isinstance(source, Sheet) else self.sheet(source)
        x = self.features(sheet.table)
        return Rows(x, self._own(sheet, x))

    def features(self, table: pd.DataFrame) -> pd.DataFrame:
        decimal, date_format = self.options.decimal, self.options.date_format
        converted: dict[str, Any] = {}
        for name, kind in self.kinds.items():
            column = table[find(table, name)]
            if kind == CATEGORIES:
                words = columns.words(column, name in self.literal)
                converted[name] = pd.Series(words.to_numpy(object, na_value=np.nan), dtype=object)
            else:
                converted[name] = columns.convert(column, kind, decimal, date_format)
        return pd.DataFrame(converted)

    def _own(self, sheet: Sheet, x: pd.DataFrame) -> Any:
        """The sheet's rows, whose features are `x`, as the user's estimator expects them."""
        if not self.is_named:
            return sheet.table.to_numpy(copy=True)  # with any empty column, so that positions hold
        table = sheet.table.reset_index(drop=True)
        asked_for = {NUMBERS: self.options.decimal, DATES: self.options.date_format}
        own = {}
        trained = [] if self.template is None else self.template.dtypes
        for name, dtype in zip_longest(self.own_names, trained):
            if name not in self.kinds:
                own[self.labels.get(name, name)] = pd.Series(np.nan, table.index)
                continue
            column, kind = table[find(table, name)], self.kinds[name]
            was_text = dtype is not None and types.is_string_dtype(dtype)
            is_to_be_read = asked_for.get(kind) and column.dtype.kind == "O"
            if was_text and kind == NUMBERS:  # codes in digits, which the user holds as strings
                is_as_given = column.dtype.kind == "O" and not sheet.is_text
                column = column if is_as_given else columns.words(column).astype(object)
            elif sheet.is_text or self.is_text or is_to_be_read:
                column = from_text(column, x[name], kind, self.options.decimal)
            if dtype is not None:
                column = _like(dtype, column, x[name])
            elif name in self.options.categorical:
                column = column.astype("category")
            own[self.labels.get(name, name)] = column
        return pd.DataFrame(own)

    def trained_on(self, own: Any) -> "Schema":
        """From here on, all rows get these training rows' types."""
        return replace(self, template=own.iloc[:0].copy()) if self.is_named else self

    def sheet(self, source: Any) -> Sheet:
        """With the training rows' names on an array's columns."""
        if isinstance(source, str | Path) and not self.is_named:
            raise BootlibError(
                "The training columns have no names to find in a file. Give an array or an .npz."
            )
        if isinstance(source, pd.DataFrame | str | Path):
            sheet = sheet_of(source, list(self.kinds), self.options)
            if self.is_named:
                return sheet
        else:
            sheet = Sheet.of(pd.DataFrame(inputs.array(source)))
        table = sheet.table
        names = list(map(str, range(self.width)) if self.width else self.kinds)
        if table.shape[1] != len(names):
            raise BootlibError(
                f"There are {counted(table.shape[1], 'column')}, and the training rows have "
                f"{len(names)}. Give an array shaped [rows, {len(names)}]."
            )
        return replace(sheet, table=table.set_axis(names, axis=1))


def sheet_of(source: TableSource, names: list[Any], options: Options) -> Sheet:
    """With strings for its columns' names. A file's header is found by `names`."""
    if isinstance(source, pd.DataFrame):
        sheet = Sheet.of(source)
    else:
        path = Path(source).expanduser()
        sheet = formats.read(path, names, options.encoding, options.separator)
    limits.check_cells(*sheet.table.shape)
    table = sheet.table.set_axis([str(name) for name in sheet.table.columns], axis=1)
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise BootlibError(f"Two columns are called {name!r}. Rename one.")
    if table.empty:
        raise BootlibError(f"There are no rows under the header {some(table)}.")
    return replace(sheet, table=table)


def find(table: pd.DataFrame, name: object) -> str:
    """The column that is meant, whatever the letter case."""
    if str(name) in table:
        return str(name)
    matches = [column for column in table if spelling(column) == spelling(name)]
    if len(matches) > 1:
        raise BootlibError(f"{name!r} could be the column {' or '.join(matches)}. Match its case.")
    if not matches:
        hint = inputs.suggest(name, list(table))
        if table.shape[1] == 1:
            hint = " If its columns ran together, name what parts them with --separator."
        raise BootlibError(
            f"There is no column {name!r}.{hint} The header reads: {some(table, 30)}."
        )
    return matches[0]


def find_all(table: pd.DataFrame, names: Sequence[Any]) -> list[str]:
    """A name like "a,b" means two columns, unless one is called that."""
    found = []
    for name in map(str, names):
        is_one = spelling(name) in map(spelling, table)
        found += [find(table, part) for part in ([name] if is_one else name.split(","))]
    return found


def from_text(column: pd.Series, values: pd.Series, kind: str, decimal: str | None) -> pd.Series:
    """A text file's column, with the type that pandas would give it. `values` are what it holds."""
    if kind == CATEGORIES:
        return pd.Series(values.to_numpy(object))
    if kind == DATES:
        return columns.of_days(values)
    if not _are_whole(values):
        return values
    if columns.matches(column, columns.TRUTH).any():
        return values.astype(bool)
    is_written_as_float = columns.matches(column, f".*[{decimal or '.'}eE].*").any()
    return values if is_written_as_float else values.astype(np.int64)


def _like(dtype: Any, column: pd.Series, values: pd.Series) -> pd.Series:
    """New rows' column with the training column's type, as far as that loses nothing."""
    if isinstance(dtype, pd.CategoricalDtype):
        return _in_categories(column, dtype)
    if column.dtype == dtype:
        return column
    if types.is_datetime64_any_dtype(dtype):
        found = columns.of_days(values)
        if isinstance(dtype, pd.DatetimeTZDtype):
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
    by_spelling = dict(zip(columns.words(pd.Series(known), literal=True), known, strict=True))
    rows = np.flatnonzero(column.notna() & ~column.isin(known))
    for row, word in zip(rows, columns.words(column.iloc[rows], literal=True), strict=True):
        values[row] = by_spelling.get(word, values[row])
    column = pd.Series(values, dtype=object)
    unseen = column[column.notna() & ~column.isin(known)].unique()
    categories = known.append(pd.Index(list(unseen))) if len(unseen) else known
    return column.astype(pd.CategoricalDtype(categories, dtype.ordered))
