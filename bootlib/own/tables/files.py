"""A CSV, Excel or Parquet file as a DataFrame."""

import csv
import gzip
import re
import statistics
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bootlib.data import limits
from bootlib.messages import BootlibError, counted, some
from bootlib.own.tables import columns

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
    if not is_table(path):
        raise BootlibError(f"A table's name must end in one of {', '.join(SUFFIXES)}.")
    limits.check_table_bytes(path.stat().st_size)
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return Sheet.of(_parquet(path))
    if path.suffix.lower() == ".xlsx":
        return _excel(path, names)
    return _csv(_text(path, encoding or "utf-8"), names, separator)


def is_table(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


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

    typed, others = _workbook(path, score)
    rows = [["" if cell is None else str(cell) for cell in row] for row in typed]
    position = _header(rows[: limits.HEADER_ROWS], names).position
    sheet = _under_header(rows, position, names)
    text = sheet.table
    body = typed[position + 1 + text.index, : text.shape[1]]
    table = pd.DataFrame(body, text.index, text.columns, dtype=object).infer_objects()
    unused = [*sheet.unused, *(f"sheet {title!r}" for title in others)]
    return replace(sheet, table=table, unused=unused, is_typed=True)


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
    columns = (values.take(starts[kept] + number) for number in range(width))
    table = pd.DataFrame(dict(enumerate(map(pd.arrays.ArrowStringArray, columns))), index=kept)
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


def _workbook(path: Path, score: Callable[[list[list[str]]], Any]) -> tuple[np.ndarray, list[str]]:
    """The visible sheet whose top rows score highest, and the other sheets' titles.

    An empty cell is None, and so is an error.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_table_bytes(sum(entry.file_size for entry in archive.infolist()))
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
            if not visible:
                raise BootlibError("It has no visible sheet of cells.")
            title = visible[0] if len(visible) == 1 else _best(path, visible, score)
            return _cells(book, title), [each.name for each in sheets if each.name != title]
    except (zipfile.BadZipFile, zlib.error, CalamineError, KeyError, OSError, SyntaxError) as error:
        raise BootlibError(f"It is damaged or not an .xlsx file ({error}). Replace it.") from None


def _best(path: Path, titles: list[str], score: Callable[[list[list[str]]], Any]) -> str:
    """openpyxl streams a sheet. calamine is faster, but holds all of it up to its farthest cell."""
    import openpyxl

    def top(title: str) -> list[list[str]]:
        book[title].reset_dimensions()  # which many programs write wrongly
        rows = book[title].iter_rows(max_row=limits.HEADER_ROWS, values_only=True)
        return [["" if cell is None else str(cell) for cell in row] for row in rows]

    with (
        warnings.catch_warnings(action="ignore"),  # about styles
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        return max(titles, key=lambda title: score(top(title)))


def _cells(book: CalamineWorkbook, title: str) -> np.ndarray:
    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        limits.check_cells(sheet.height, sheet.width)
    except (CalamineError, BootlibError) as error:
        raise BootlibError(
            f"Cannot read the sheet {title!r} ({error}). If a stray cell lies far from the table, "
            "Ctrl+End finds it: delete it."
        ) from None
    if sheet.start is None:
        raise BootlibError("It is empty.")
    cells = np.frompyfunc(_as_shown, 1, 1)(np.array(sheet.to_python(), object))
    # A cell that is merged over several rows belongs to each. One over columns is a heading.
    first_row, first_column = sheet.start
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if left == right and top >= first_row and 0 <= left - first_column < sheet.width:
            merged = cells[top - first_row : bottom - first_row + 1, left - first_column]
            merged[1:] = merged[:1]
    return cells


def _as_shown(cell: Any) -> Any:
    """A workbook stores 3 as 3.0, and calamine gives midnight as a bare date."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    if isinstance(cell, str):
        return cell.strip() or None
    return datetime.combine(cell, time()) if type(cell) is date else cell
