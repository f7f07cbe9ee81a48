"""From a user's table to features, a target, groups and times."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bootlib.data import cells, columns, totals
from bootlib.data.assemble import Given, Reading
from bootlib.data.columns import CATEGORIES, DATES, NUMBERS
from bootlib.data.schema import Options, Schema, TableSource, find, find_all, sheet_of
from bootlib.data.table_files import Sheet, spelling
from bootlib.messages import BootlibError, counted, listed, naming, some

MAX_CATEGORIES = 50  # of one column; the rarer ones share an indicator


def read(source: TableSource, options: Options) -> Reading:
    sheet = sheet_of(source, [options.target], options)
    table = sheet.table
    if options.target is None:
        raise BootlibError(
            f"Name the column to predict, with --target. The columns are {some(table, 30)}."
        )
    target = find(table, options.target)
    set_aside = find_all(table, options.drop)
    if options.group is not None:
        set_aside.append(find(table, options.group))
    time = None if options.time is None else find(table, options.time)
    if target in (*set_aside, time):
        raise BootlibError(
            f"The target {target!r} cannot also be dropped, or be the group or the time."
        )
    # A categorical target is taken as it is written, with no word for a missing value.
    settled = replace(
        options, test=None, time=time, categorical=find_all(table, options.categorical)
    )
    schema = _schema(table.drop(columns=target), set_aside, settled)
    schema = replace(schema, is_text=sheet.is_text, labels=_labels(source))

    train = _given(sheet, schema, "the table")
    schema = schema.trained_on(train.own)
    notes = [_what_was_read(table, train, schema), *sheet.notes]
    test = None
    if options.test is not None:
        with naming("In the test table"):
            test_sheet = sheet_of(options.test, [target], options)
            test = _given(test_sheet, schema, "the test table")
        notes += [f"Test table: {_rows_read(test_sheet.table, test)}.", *test_sheet.notes]
    notes += _remarks(sheet, train.x, schema)
    unused = [*_empty_columns(schema), *sheet.unused]
    return Reading(train, test, unused, notes, schema, target)


def of_arrays(reading: Reading, options: Options) -> Reading:
    """The same reading, with two-dimensional `x` taken as tables."""
    x = reading.train.x
    is_named = isinstance(x, pd.DataFrame)
    sheet = sheet_of(x if is_named else pd.DataFrame(x), [], options)
    table = sheet.table
    dropped = find_all(table, options.drop)
    if dropped and not is_named:
        raise BootlibError("drop needs named columns. Leave them out of the array instead.")
    settled = replace(options, categorical=find_all(table, options.categorical))
    schema = _schema(table, dropped, settled)
    schema = replace(schema, width=None if is_named else table.shape[1], labels=_labels(x))

    train = _with_rows(reading.train, sheet, schema)
    schema = schema.trained_on(train.own)
    test = reading.test and _with_rows(reading.test, schema.sheet(reading.test.x), schema)
    notes = [_what_was_read(table, train, schema), *_remarks(sheet, train.x, schema)]
    unused = [*reading.unused, *_empty_columns(schema)]
    return replace(reading, train=train, test=test, unused=unused, notes=notes, schema=schema)


def _labels(source: Any) -> dict[str, Any]:
    return {str(label): label for label in getattr(source, "columns", ())}


def _schema(table: pd.DataFrame, set_aside: list[str], options: Options) -> Schema:
    found = {name: columns.kind(column, options.date_format) for name, column in table.items()}
    kinds = {}
    for name, kind in found.items():
        if kind and name not in set_aside:
            kinds[name] = CATEGORIES if name in options.categorical else kind
    if not kinds:
        raise BootlibError("No column is left to predict from.")
    declared = tuple(name for name in table.select_dtypes("category") if name in kinds)
    dated = tuple(name for name in found if found[name] == DATES)
    own = tuple(name for name in table if name not in set_aside)
    return Schema(kinds, options, declared_categories=declared, own_names=own, date_columns=dated)


def _with_rows(given: Given, sheet: Sheet, schema: Schema) -> Given:
    x, own = schema.rows(sheet)
    y = given.y.reset_index(drop=True) if isinstance(given.y, pd.Series) else given.y
    return replace(given, x=x, y=y, own=own, ids=_ids(sheet))


def _ids(sheet: Sheet) -> np.ndarray:
    """A label that repeats names no row, so positions stand in for such labels."""
    return np.arange(len(sheet.ids)) if pd.Index(sheet.ids).has_duplicates else sheet.ids


def _given(sheet: Sheet, schema: Schema, name: str) -> Given:
    options = schema.options
    target = sheet.table[find(sheet.table, options.target)]
    if spelling(target.name) in map(spelling, options.categorical):
        if target.dtype.kind not in "biuf":
            target = cells.words(target, literal=True)
        target = target.astype("category")
        kept = target.notna().to_numpy()
    else:
        kept = cells.text(target).notna().to_numpy()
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
        groups=_groups(table, options),
        own=own,
        positions=positions,
        times=_times(table, options),
    )


def _groups(table: pd.DataFrame, options: Options) -> np.ndarray | None:
    if options.group is None:
        return None
    groups = cells.words(table[find(table, options.group)])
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
        cells.refuse(column, np.isnan(times), "is missing. Fill it in, or remove the row")
    return times


def _rows_read(table: pd.DataFrame, given: Given) -> str:
    dropped = len(table) - len(given.x)
    text = f"{counted(len(table), 'row')}, {dropped or 'none'} dropped for lack of a target"
    if dropped:
        written = cells.text(table[given.y.name], missing=("",))
        as_missing = written[cells.text(written).isna()].dropna().unique()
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
                f"Column {name!r} has {column.nunique():,} categories; "
                f"all but the commonest {MAX_CATEGORIES - 1} count as one."
            )
