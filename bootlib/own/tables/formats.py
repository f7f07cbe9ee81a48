"""A CSV, Excel or Parquet file as a DataFrame."""

import csv
import gzip
import re
import statistics
import unicodedata
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bootlib.data import limits
from bootlib.own.tables import columns, workbooks
from bootlib.support.messages import BootlibError, counted, some

PARQUET_SUFFIXES = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".xlsx", *PARQUET_SUFFIXES)
SEPARATORS = ("\t", ";", "|", ",")  # the comma last, since a lone column may hold decimal commas
CHUNK_CELLS = 10**6  # are held as Python's strings at once
ROW = pa.list_(pa.large_string())


@dataclass(frozen=True)
class Sheet:
    """A table, and what its source says besides."""

    table: pd.DataFrame  # indexed by each row's number, from 0 under the header
    ids: np.ndarray  # by row number: the user's label, also for a file's empty rows
    is_text: bool = False  # whether the columns came without types
    unused: Sequence[str] = ()
    is_typed: bool = True  # whether the cells came with them, as a workbook's do
    index: Sequence[str] = ()  # the first columns, if they lack names, as pandas and R write labels
    hidden: Sequence[str] = ()  # a workbook's columns, which are used only if they are named

    @staticmethod
    def of(table: pd.DataFrame) -> "Sheet":
        return Sheet(table.reset_index(drop=True), table.index.to_numpy())


class Header(NamedTuple):
    position: int
    names: int  # how many of the wanted ones it holds
    width: int


def read(path: Path, names: Collection[str], encoding: str | None, separator: str | None) -> Sheet:
    """A CSV's cells stay text. The header is the first row that holds these names."""
    if not path.is_file():
        raise BootlibError("There is no such file. Check the path.")
    if not path.name.lower().endswith(SUFFIXES):
        raise BootlibError(f"A table's name must end in one of {', '.join(SUFFIXES)}.")
    limits.check_table_bytes(path.stat().st_size)
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return Sheet.of(_parquet(path))
    if path.suffix.lower() == ".xlsx":
        return _excel(path, names)
    return _csv(_text(path, encoding or "utf-8"), names, separator)


def spelling(name: object) -> str:
    """Column names are compared whatever their case, spacing and form of accents."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split()).casefold()


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    try:
        with path.open("rb") as file:  # Arrow takes only names in UTF-8
            about = parquet.read_metadata(file)
            limits.check_cells(about.num_rows, about.num_columns)
            table = pd.read_parquet(file)
    except (pa.ArrowException, OSError) as error:
        raise BootlibError(f"It is damaged or not Parquet ({error}). Replace it.") from None
    named = [name for name in table.index.names if name is not None and name not in table]
    return table.reset_index(named) if named else table


def _excel(path: Path, names: Collection[str]) -> Sheet:
    """The first of the visible sheets whose header holds most of the names."""

    def score(top: list[list[str]]) -> tuple[int, bool]:
        header = _header(top, names)
        return header.names, header.width > 1  # a cover may name the target too

    grid = workbooks.read(path, score)
    rows = workbooks.as_text(grid.cells)
    position = _header(rows[: limits.HEADER_ROWS], names).position
    hidden = [
        row for row in np.flatnonzero(grid.is_hidden_row) if row > position and any(rows[row])
    ]
    for row in hidden:  # as empty rows, they keep their places
        rows[row] = [""] * len(rows[row])
    sheet = _under_header(rows, position, names)
    text = sheet.table
    body = grid.cells[position + 1 + text.index, : text.shape[1]]
    table = pd.DataFrame(body, text.index, text.columns, dtype=object).infer_objects()
    unused = [*sheet.unused, *(f"sheet {title!r}" for title in grid.other_sheets)]
    if hidden:
        unused.append(counted(len(hidden), "hidden or filtered row"))
    hidden_columns = list(compress(table, grid.is_hidden_column))
    return replace(sheet, table=table, unused=unused, is_typed=True, hidden=hidden_columns)


def _text(path: Path, encoding: str) -> str:
    opened = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opened(path, "rt", encoding=encoding) as file:
            text = file.read(limits.table_bytes() + 1)
    except UnicodeError as error:
        raise BootlibError(
            f"It is not in the encoding {encoding} ({error}). Name its own with --encoding, such "
            "as cp1252 or utf-16, or save it as UTF-8."
        ) from None
    except LookupError:
        raise BootlibError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-16.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BootlibError(f"It is damaged or not gzip ({error}). Replace it.") from None
    limits.check_table_bytes(len(text))
    if "\0" in text:
        raise BootlibError("It holds zero bytes. If it is UTF-16, pass --encoding utf-16-le.")
    return text.removeprefix("\ufeff")


def _csv(text: str, names: Collection[str], separator: str | None) -> Sheet:
    """Without a separator, it is the one under which the header holds the names."""
    usual_limit = csv.field_size_limit(len(text) + 1)
    try:
        headers = {}
        for each in [separator] if separator else SEPARATORS:
            top = csv.reader(_lines(text), delimiter=each, skipinitialspace=True)
            headers[each] = _header(list(islice(top, limits.HEADER_ROWS)), names)
        separator = max(headers, key=lambda each: (headers[each].names, headers[each].width))
        position = headers[separator].position
        return _under_header(_rows(text, separator, position), position, names)
    finally:
        csv.field_size_limit(usual_limit)


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _rows(text: str, separator: str, header: int) -> Iterator[list[str]]:
    if separator != " ":  # the strict reader allows no space after a closing quote
        text = re.sub(rf'"(?<!"") +(?={re.escape(separator)}|$)', '"', text, flags=re.MULTILINE)
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
    number, line = -header, 0
    # The lines within quotes, and the place and length of those that look like rows.
    quoted_lines, swallowed = 0, []
    try:
        for row in reader:
            if further := reader.line_num - line - 1:
                quoted_lines += further
                if _swallows_rows(row, separator):
                    swallowed.append((number, line, further))
            number, line = number + 1, reader.line_num
            yield row
    except csv.Error:
        _refuse_quote(text, number, line, "that is not closed at the end of its cell")
    if 2 * sum(further for _, _, further in swallowed) > quoted_lines:  # and not prose, by chance
        number, line, further = swallowed[0]
        _refuse_quote(text, number, line, f"that takes in the next {counted(further, 'row')}")


def _swallows_rows(row: list[str], separator: str) -> bool:
    """Between two stray quotes, a cell has the end of one row and the start of another."""
    column = next(number for number, cell in enumerate(row) if "\n" in cell)
    first, *_, last = (line.count(separator) for line in row[column].split("\n"))
    return (first, last) == (len(row) - 1 - column, column)


def _refuse_quote(text: str, number: int, line: int, fault: str) -> NoReturn:
    where = f"Row {number} under the header (line {line + 1})" if number > 0 else f"Line {line + 1}"
    start = next(islice(_lines(text), line, None)).strip()[:60]
    raise BootlibError(
        f"{where} opens a quote {fault}: {start!r}. Close it, and write any quote inside a cell "
        "twice."
    ) from None


def _header(rows: Sequence[list[str]], names: Collection[str]) -> Header:
    """The likeliest of these rows."""
    wanted = {spelling(name) for name in names if name is not None}
    found = [len(wanted.intersection(map(spelling, row))) for row in rows]
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(widths):
        return Header(0, 0, 0)
    if any(found):
        # A title may be the target's name too, but it has one cell.
        position = max(range(len(rows)), key=lambda row: (found[row], widths[row] > 1))
        return Header(position, found[position], widths[position])
    # The error about the missing column then shows the first row of the usual width.
    usual = statistics.mode(width for width in widths if width)
    position = next(row for row, width in enumerate(widths) if width >= usual)
    return Header(position, 0, usual)


def _in_arrow(rows: Iterator[list[str]], width: int) -> pa.ListArray:
    chunks, count = [pa.array([], ROW)], 0
    while chunk := list(islice(rows, CHUNK_CELLS // width + 1)):
        count += len(chunk)
        if count * width > limits.MAX_CELLS:
            limits.check_cells(count + sum(1 for _ in rows), width)
        chunks.append(pa.array(chunk, ROW))
    return pa.concat_arrays(chunks)


def _under_header(rows: Iterable[list[str]], position: int, names: Collection[str]) -> Sheet:
    rows = iter(rows)
    top = [[cell.strip() for cell in row] for row in islice(rows, position + 1)]
    if not any(map(any, top)):
        raise BootlibError("It is empty.")
    *above, header = top
    _refuse_numbers(header, above, names)
    while not header[-1]:
        header.pop()
    width = len(header)
    body = _in_arrow(rows, width)
    values = pc.utf8_trim_whitespace(body.values)
    offsets = body.offsets.to_numpy()
    starts, ends = offsets[:-1], offsets[1:]
    is_filled = pc.binary_length(values).to_numpy() > 0
    filled = _counts(is_filled, starts, ends)

    is_note = _bare_notes(filled, ends - starts) & (width > 1)
    is_lead_in = pc.ends_with(values, ":").to_numpy(zero_copy_only=False)  # as "Source:" is
    is_note |= _padded_notes(body, filled - _counts(is_lead_in, starts, ends))
    is_kept = (filled > 0) & ~is_note
    is_too_long = filled > _counts(is_filled, starts, np.minimum(starts + width, ends))
    _refuse_rows(body, is_too_long, f"more cells than the header's {width}")
    _refuse_rows(body, is_kept & (ends - starts < width), f"fewer cells than the header's {width}")

    kept = np.flatnonzero(is_kept)
    cells = (values.take(starts[kept] + number) for number in range(width))
    table = pd.DataFrame(dict(enumerate(map(pd.arrays.ArrowStringArray, cells))), index=kept)
    table.columns = [name or f"column {number + 1}" for number, name in enumerate(header)]
    other_lines = sum(map(any, above)) + int(is_note.sum())
    other_text = f"{counted(other_lines, 'line')} of other text, such as a title"
    # Blank lines and notes at the end are not rows.
    ends_in_notes = is_note[kept.max(initial=0) :].any()
    could_be_row = is_kept if ends_in_notes else is_kept | (ends - starts > 1)
    last = np.flatnonzero(could_be_row).max(initial=-1)
    unused = [other_text] if other_lines else []
    index = list(table)[: list(map(bool, header)).index(True)]
    return Sheet(table, np.arange(last + 1), True, unused, is_typed=False, index=index)


def _counts(is_counted: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    before = np.append(0, np.cumsum(is_counted, dtype=np.int32))
    return before[ends] - before[starts]


def _bare_notes(filled: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Lines without a separator, above or below all rows, such as a source line."""
    is_bare = (filled == 1) & (lengths == 1)
    is_row = (filled > 0) & ~is_bare
    is_among_rows = np.logical_or.accumulate(is_row) & np.logical_or.accumulate(is_row[::-1])[::-1]
    return is_bare & ~is_among_rows


def _padded_notes(rows: pa.ListArray, filled: np.ndarray) -> np.ndarray:
    """A spreadsheet pads a line under its table with empty cells. Its words are in no row."""
    end = np.flatnonzero(filled > 1).max(initial=-1) + 1
    is_note = np.zeros(len(rows), bool)
    if end and filled[end:].any():
        text = pd.Series(["".join(row) for row in rows[end:].to_pylist()])
        known = pc.is_in(pa.array(text, ROW.value_type), rows[:end].flatten()).to_numpy(False)
        is_note[end:] = columns.matches(columns.text(text), r"(?s).*\pL\pL.*") & ~known
    return is_note


def _refuse_numbers(header: list[str], above: list[list[str]], names: Collection[str]) -> None:
    """Years, or pandas' 0, 1, 2, can be names. A target that a row happens to hold is none."""
    words = pd.Series(" ".join(header).split())
    is_number = columns.matches(words, r"[+-]?[\d.,]*\d(?:[eE][+-]?\d+)?")
    if _header([header], names).names:
        is_under_rows = any(len(list(filter(None, row))) == len(words) > 1 for row in above)
        could_be_names = columns.matches(words, r"\d+").all() and words.is_unique
        is_data = is_number.all() and (is_under_rows or not could_be_names)
    else:
        is_data = is_number.mean() > 0.5 and len(words) > 1
    if is_data:
        raise BootlibError(
            f"It seems to have no header: where the columns' names should be, it has "
            f"{some(words)}. Add a first line that names them, and name one with --target."
        )


def _refuse_rows(rows: pa.ListArray, wrong: np.ndarray, fault: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise BootlibError(
            f"Row {row + 1} under the header has {fault}: {some(rows[row].as_py())}. "
            "Give every row one cell for each name, and quote any text that holds the separator."
        )
