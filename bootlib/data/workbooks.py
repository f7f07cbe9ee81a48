"""The cells of an Excel workbook, with their types."""

import warnings
import zipfile
import zlib
from collections.abc import Callable
from contextlib import closing
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bootlib.data import limits
from bootlib.messages import BootlibError


def read(path: Path, score: Callable[[list[list[str]]], Any]) -> tuple[np.ndarray, list[str]]:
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
