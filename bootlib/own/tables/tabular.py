"""From a user's table to features, a target, groups and times."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bootlib.data import arrays
from bootlib.data.assemble import Reading
from bootlib.data.dataset import Given
from bootlib.own.tables import columns, totals
from bootlib.own.tables.assemble import TableReading
from bootlib.own.tables.columns import CATEGORIES, DATES, NUMBERS
from bootlib.own.tables.formats import Sheet
from bootlib.own.tables.schema import Options, Schema, TableSource, find, find_all, sheet_of
from bootlib.support.messages import BootlibError, counted, listed, naming, some

MAX_CATEGORIES = 50  # of one column; the rarer ones share an indicator
UNNAMED = re.compile(r"Unnamed: 0(\.\d+)*")  # a written index, once pandas has read it back


def read(source: TableSource, options: Options) -> TableReading:
    sheet = _with_dated_index(sheet_of(source, [options.target], options), source)
    table = sheet.table
    if options.target is None:
        raise BootlibError(
            f"Name the column to predict, with --target. The columns are {some(table, 30)}."
        )
    target = find(table, options.target)
    drop, categorical = find_all(table, options.drop), find_all(table, options.categorical)
    group = None if options.group is None else find(table, options.group)
    time = None if options.time_column is None else find(table, options.time)
    set_aside = drop if group is None else [*drop, group]
    if target in (*set_aside, time):
        raise BootlibError(
            f"The target {target!r} cannot also be dropped, or be the group or the time."
        )
    named = [target, *set_aside, *categorical]
    passed_over = {name: f"the index in {name!r}" for name in _index(sheet, options.date_format)}
    passed_over |= {name: f"the hidden column {name!r}" for name in sheet.hidden}
    passed_over = {name: words for name, words in passed_over.items() if name not in named}
    settled = replace(
        options,
        target=target,
        test=None,
        group=group,
        drop=drop,
        categorical=categorical,
        time=time,
    )
    schema = _schema(sheet, [target, *set_aside, *passed_over], settled)
    schema = replace(schema, is_text=sheet.is_text, labels=_labels(source))

    train = _given(sheet, schema, "the table")
    schema = schema.trained_on(train.own)
    notes = [_what_was_read(table, train, schema)]
    test = None
    if options.test is not None:
        with naming("In the test table"):
            test_sheet = sheet_of(options.test, [target], options)
            test = _given(test_sheet, schema, "the test table")
        notes.append(f"Test table: {_rows_read(test_sheet.table, test)}.")
    notes += _remarks(sheet, train.x, schema)
    unused = [*passed_over.values(), *_empty_columns(schema), *sheet.unused]
    dated = {} if options.time is not None else _dates(table.loc[train.positions], schema)
    return TableReading(
        train,
        test,
        unused,
        notes,
        schema=schema,
        target=target,
        is_typed=sheet.is_typed,
        dated=dated,
    )


def of_arrays(reading: Reading, options: Options) -> TableReading:
    """The same reading, with two-dimensional `x` taken as tables."""
    x = reading.train.x
    is_named = isinstance(x, pd.DataFrame)
    sheet = sheet_of(x if is_named else pd.DataFrame(x), [], options)
    table = sheet.table
    dropped = find_all(table, options.drop)
    if dropped and not is_named:
        raise BootlibError("drop needs named columns. Leave them out of the array instead.")
    if options.time_column is not None:
        raise BootlibError("time names a column of a table file or a DataFrame, not of arrays.")
    categorical = find_all(table, options.categorical)
    schema = _schema(sheet, dropped, replace(options, categorical=categorical, time=None))
    schema = replace(schema, width=None if is_named else table.shape[1], labels=_labels(x))

    train = _with_rows(reading.train, sheet, schema)
    schema = schema.trained_on(train.own)
    test = reading.test and _with_rows(reading.test, schema.sheet(reading.test.x), schema)
    notes = [_what_was_read(table, train, schema), *_remarks(sheet, train.x, schema)]
    unused = [*reading.unused, *_empty_columns(schema)]
    dated = {} if options.time is not None else _dates(table, schema)
    return TableReading(train, test, unused, notes, schema=schema, dated=dated)


def _labels(source: Any) -> dict[str, Any]:
    return {str(label): label for label in getattr(source, "columns", ())}


def _with_dated_index(sheet: Sheet, source: TableSource) -> Sheet:
    """An index is no feature, but one of dates says when each row is from."""
    name = str(source.index.name or "index") if isinstance(source, pd.DataFrame) else "index"
    index = pd.Index(sheet.ids)
    if not isinstance(index, pd.DatetimeIndex) or name in sheet.table:
        return sheet
    return replace(sheet, table=sheet.table.assign(**{name: index}), index=[name])


def _index(sheet: Sheet, date_format: str | None) -> list[str]:
    """The columns of rows' labels, which would give away how the rows are sorted."""
    table = sheet.table
    written = [name for name in table if name in sheet.index or UNNAMED.fullmatch(name)]
    if sheet.is_text:  # where dates are a column like any other, with or without a name
        return [name for name in written if columns.kind(table[name], date_format) != DATES]
    return written


def _schema(sheet: Sheet, set_aside: list[str], options: Options) -> Schema:
    table = sheet.table
    found = {}
    for name, column in table.items():
        with suppress(*[BootlibError] if name in set_aside else []):  # it may hold anything
            found[name] = columns.kind(column, options.date_format)
    dated = tuple(name for name in found if found[name] == DATES and name != options.target)
    for name, kind in found.items():
        is_typed_text = sheet.is_typed and columns.are_strings(table[name])
        are_versions = kind == NUMBERS and is_typed_text and columns.are_versions(table[name])
        if kind and (name in options.categorical or are_versions):
            found[name] = CATEGORIES
    kinds = {name: kind for name, kind in found.items() if kind and name not in set_aside}
    if not kinds:
        raise BootlibError("No column is left to predict from.")
    words = [name for name in found if found[name] == CATEGORIES and sheet.is_typed]
    return Schema(
        kinds,
        options,
        declared_categories=tuple(
            name for name in table.select_dtypes("category") if name in kinds
        ),
        own_names=tuple(name for name in table if name not in set_aside),
        date_columns=dated,
        literal=tuple(name for name in words if columns.has_missing_words(table[name])),
    )


def _dates(table: pd.DataFrame, schema: Schema) -> dict[str, np.ndarray]:
    found = {}
    for name in schema.date_columns:
        try:
            found[name] = columns.days(table[name], schema.options.date_format)
        except BootlibError:  # it is no feature, and its form is unknown: go by the file's order
            found[name] = pd.factorize(table[name])[0].astype(float)
    return found


def _with_rows(given: Given, sheet: Sheet, schema: Schema) -> Given:
    x, own = schema.rows(sheet)
    y = given.y.reset_index(drop=True) if isinstance(given.y, pd.Series) else given.y
    return replace(given, x=x, y=y, own=own, ids=_ids(sheet) if given.ids is None else given.ids)


def _ids(sheet: Sheet) -> np.ndarray:
    """A label that repeats names no row, so positions stand in for such labels."""
    return np.arange(len(sheet.ids)) if pd.Index(sheet.ids).has_duplicates else sheet.ids


def _given(sheet: Sheet, schema: Schema, name: str) -> Given:
    options = schema.options
    target = sheet.table[find(sheet.table, options.target)]
    if options.target in options.categorical:  # as it is written, with no word for a missing value
        if target.dtype.kind not in "biuf":
            target = columns.words(target, literal=True)
        target = target.astype("category")
        kept = target.notna().to_numpy()
    elif options.target in schema.literal:
        kept = (~columns.text(target, ()).fillna("").isin(arrays.LOST_LABELS)).to_numpy()
    else:
        _refuse_na_among_codes(target)
        kept = columns.text(target).notna().to_numpy()
    if not kept.any():
        raise BootlibError(f"The target {target.name!r} is missing in every row.")
    table = sheet.table if kept.all() else sheet.table[kept]
    totals.refuse_by_label(table)
    x, own = schema.rows(replace(sheet, table=table))
    numbers = [name for name, kind in schema.kinds.items() if kind == NUMBERS]
    totals.refuse_by_sums(table, x[numbers], target[kept], options.decimal)
    positions = table.index.to_numpy()
    return Given(
        x=x,
        y=target[kept],
        x_name=name,
        y_name=f"the target {target.name!r}",
        ids=_ids(sheet)[positions],
        groups=_groups(table, schema),
        own=own,
        positions=positions,
        times=_times(table, options),
    )


def _refuse_na_among_codes(target: pd.Series) -> None:
    """R writes NA for a missing class, but beside EU it may be North America."""
    is_na = columns.matches(columns.text(target, ()), "NA")
    if is_na.any() and columns.kind(target) == CATEGORIES:
        others = columns.text(target)
        if len(codes := others[columns.matches(others, r"\p{Lu}{2,}")].unique()):
            remedy = "If it is a class, name the target in --categorical; if not, empty such cells"
            columns.refuse(target, is_na, f"may be a class like {codes[0]!r}, or missing. {remedy}")


def _groups(table: pd.DataFrame, schema: Schema) -> np.ndarray | None:
    name = schema.options.group
    if name is None:
        return None
    groups = columns.words(table[find(table, name)], name in schema.literal)
    if groups.isna().any():
        raise BootlibError(f"The group {groups.name!r} is missing in some rows. Fill it in.")
    return groups.to_numpy(object).astype(str)


def _times(table: pd.DataFrame, options: Options) -> np.ndarray | None:
    if options.time is None:
        return None
    column = table[options.time]
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    is_dates = columns.kind(column, options.date_format) != NUMBERS
    kind = DATES if is_dates else NUMBERS
    with naming("time needs dates or numbers"):
        times = columns.convert(column, kind, options.decimal, options.date_format)
        columns.refuse(column, np.isnan(times), "is missing. Fill it in, or remove the row")
    return times


def _rows_read(table: pd.DataFrame, given: Given) -> str:
    dropped = len(table) - len(given.x)
    text = f"{counted(len(table), 'row')}, {dropped or 'none'} dropped for lack of a target"
    if dropped:
        written = columns.text(table[given.y.name], missing=("",))
        as_missing = written[columns.text(written).isna()].dropna().unique()
        if len(as_missing):
            text += f" (to keep {some(as_missing)} as a class, name the target in --categorical)"
    return text


def _what_was_read(table: pd.DataFrame, given: Given, schema: Schema) -> str:
    parts = []
    for kind in (NUMBERS, CATEGORIES, DATES):
        if names := [name for name in schema.kinds if schema.kinds[name] == kind]:
            shown = f" ({some(names)})" if schema.is_named else ""
            parts.append(counted(len(names), f"{kind} column") + shown)
    missing = int(given.x.isna().to_numpy().sum())
    parts.append(counted(missing, "missing value"))
    return f"Read {_rows_read(table, given)}: {listed(parts)}."


def _empty_columns(schema: Schema) -> list[str]:
    return [f"column {name!r}" for name in schema.own_names if name not in schema.kinds]


def _remarks(sheet: Sheet, features: pd.DataFrame, schema: Schema) -> Iterator[str]:
    if pd.Index(sheet.ids).has_duplicates:
        yield "The index repeats labels, so the rows' ids are their positions: use iloc, not loc."
    options = schema.options
    for name, column in features.items():
        if name in schema.date_columns or name == options.time:
            continue
        is_text = column.dtype == object
        is_declared = name in options.categorical or name in schema.declared_categories
        if is_text and not is_declared and (code := columns.code_among_digits(column.dropna())):
            yield f"Column {name!r} has codes such as {code!r}, so its digits are categories too."
        if columns.looks_like_row_numbers(column.to_numpy()):
            yield f"Column {name!r} looks like row numbers or names: leave it out with --drop."
        elif is_text and column.nunique() > MAX_CATEGORIES:
            yield (
                f"Column {name!r} has {column.nunique():,} categories; in our models other than "
                f"mlp, all but the commonest {MAX_CATEGORIES - 1} count as one."
            )
