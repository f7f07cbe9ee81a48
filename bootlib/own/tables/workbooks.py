"""The cells of an .xlsx file.

calamine reads a sheet quickly, but holds all of it up to its farthest cell, and does not say what
is hidden. So the sheet is chosen and measured first, by readers that stream it.
"""

import posixpath
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing
from datetime import date, datetime, time
from pathlib import Path
from string import digits
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bootlib.data import limits
from bootlib.support.messages import BootlibError

Score = Callable[[list[list[str]]], Any]
DAMAGE = (zipfile.BadZipFile, zlib.error, expat.ExpatError, CalamineError, KeyError, OSError)


class Grid(NamedTuple):
    cells: np.ndarray  # an empty one is None, and so is an error
    is_hidden_row: np.ndarray
    is_hidden_column: np.ndarray
    other_sheets: list[str]


def read(path: Path, score: Score) -> Grid:
    """The first of the visible sheets whose top rows score highest."""
    try:
        with zipfile.ZipFile(path) as archive, path.open("rb") as file:
            limits.check_table_bytes(sum(entry.file_size for entry in archive.infolist()))
            book = CalamineWorkbook.from_filelike(file)
            sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            visible = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
            if not visible:
                raise BootlibError("It has no visible sheet of cells.")
            title = visible[0] if len(visible) == 1 else _best(path, visible, score)
            rows, columns = _survey(archive, title)
            sheet = book.get_sheet_by_name(title, load_merged_cells=True)
    except (*DAMAGE, SyntaxError) as error:
        raise BootlibError(f"It is damaged or not an .xlsx file ({error}). Replace it.") from None
    top, left = sheet.start or (0, 0)
    is_hidden_row = np.isin(top + np.arange(sheet.height), rows)
    is_hidden_column = np.isin(left + np.arange(sheet.width), columns)
    others = [each.name for each in sheets if each.name != title]
    return Grid(_cells(sheet), is_hidden_row, is_hidden_column, others)


def as_text(rows: Iterable[Iterable[Any]]) -> list[list[str]]:
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


def _best(path: Path, titles: list[str], score: Score) -> str:
    import openpyxl

    def top(title: str) -> list[list[str]]:
        book[title].reset_dimensions()  # which many programs write wrongly
        return as_text(book[title].iter_rows(max_row=limits.HEADER_ROWS, values_only=True))

    with (
        warnings.catch_warnings(action="ignore"),  # about styles
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        return max(titles, key=lambda title: score(top(title)))


def _part(archive: zipfile.ZipFile, title: str) -> str:
    """The sheet's file in the archive."""
    sheets = ElementTree.XML(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    attributes = {sheet.get("name"): sheet.attrib for sheet in sheets}[title]
    key = next(value for name, value in attributes.items() if name.endswith("}id"))
    links = ElementTree.XML(archive.read("xl/_rels/workbook.xml.rels"))
    target = {link.get("Id"): link.attrib["Target"] for link in links}[key]
    return posixpath.join("xl", target).removeprefix("/")


def _survey(archive: zipfile.ZipFile, title: str) -> tuple[list[int], list[int]]:
    """A sheet's hidden rows and columns, from 0. One that reaches too far is refused."""
    from openpyxl.utils import column_index_from_string

    rows: list[int] = []
    columns: list[int] = []
    row, cell, height, letters = 0, "", 0, {"A"}

    def visit(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, cell, height
        tag = tag.rpartition(":")[2]
        if tag == "c":
            cell = attributes.get("r", "A")
        elif tag in ("v", "is"):  # its value; a cell may have only a style
            height = row
            letters.add(cell.rstrip(digits))
        elif tag == "row":
            row = int(attributes.get("r", row + 1))
            if attributes.get("hidden") in ("1", "true"):
                rows.append(row - 1)
        elif tag == "col" and attributes.get("hidden") in ("1", "true"):
            columns.extend(range(int(attributes["min"]) - 1, int(attributes["max"])))

    parser = expat.ParserCreate()
    parser.StartElementHandler = visit
    parser.Parse(archive.read(_part(archive, title)), True)
    try:
        limits.check_cells(height, max(map(column_index_from_string, letters)))
    except BootlibError as error:
        raise BootlibError(
            f"Cannot read the sheet {title!r} ({error}). If a stray cell lies far from the table, "
            "Ctrl+End finds it: delete it."
        ) from None
    return rows, columns


def _cells(sheet: CalamineSheet) -> np.ndarray:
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
