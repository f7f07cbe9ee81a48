"""The files that commands write, none of which may be one that they read."""

import io
import re
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from bootlib.data import files, folders, sources
from bootlib.own.tables.formats import PARQUET_SUFFIXES
from bootlib.support.messages import BootlibError

WORKBOOK_ROWS = 2**20  # with the header


def spare_inputs(args: Namespace, written: Iterable[Path]) -> None:
    """Refuse to replace an input, or a file in a folder that is one, under any of its names."""
    model_file, _, _ = (args.model or "").rpartition(":")
    given = (args.dataset, args.test, getattr(args, "input", None), model_file)
    paths = [Path(source).expanduser() for source in given if source]
    for path in filter(Path.is_file, written):
        for source in filter(Path.exists, paths):
            is_read = path.samefile(source)
            if source.is_dir() and path.suffix.lower() not in (".csv", *PARQUET_SUFFIXES):
                is_read = path.resolve().is_relative_to(source.resolve())
            if is_read:
                raise BootlibError(f"--out would overwrite the input {path}. Choose another name.")


def keep_out_of_the_images(args: Namespace, folder: Path) -> None:
    images = Path(args.dataset).expanduser()
    if not sources.known_name(args.dataset) and images.is_dir() and folders.is_read(images, folder):
        raise BootlibError(
            f"--out is among the images of {images}, so the report's figures would become a class. "
            "Choose a folder outside."
        )


def prepare(out: Path) -> None:
    """Find out before the training, not after it."""
    if out.is_dir():
        raise BootlibError(f"--out is the folder {out}. Name a file, such as {out / 'out.csv'}.")
    out.parent.mkdir(parents=True, exist_ok=True)


def write(table: pd.DataFrame, out: Path) -> str:
    """In the format that the name says, or else as CSV. Returns the format."""
    with files.replacing(out) as draft:
        if out.suffix.lower() in PARQUET_SUFFIXES:
            draft.write_bytes(table.to_parquet(index=False))  # Arrow takes only UTF-8 paths
            return "Parquet"
        if out.suffix.lower() == ".xlsx":
            draft.write_bytes(_workbook(table))
            return "a workbook"
        is_tabbed = ".tsv" in out.name.lower()
        separator = "\t" if is_tabbed else ","
        table.map(_as_text).to_csv(draft, sep=separator, index=False, lineterminator="\n")
        return "TSV" if is_tabbed else "CSV"


def _workbook(table: pd.DataFrame) -> bytes:
    if len(table) >= WORKBOOK_ROWS:
        raise BootlibError(f"A workbook cannot hold {len(table):,} rows. Name a .csv or .parquet.")
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="openpyxl") as writer:
        table.map(_escaped).rename(columns=_escaped).to_excel(writer, index=False)
        for row in writer.book.active.iter_rows():
            for cell in row:
                if isinstance(cell.value, str):
                    cell.data_type = "s"  # or text that starts with = would be a formula
    return content.getvalue()


def _escaped(cell: object) -> object:
    """As workbooks spell what XML cannot hold, and text that looks like that spelling."""
    if not isinstance(cell, str):
        return cell
    unwritable = r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})"
    return re.sub(unwritable, lambda match: f"_x{ord(match[0]):04X}_", cell)


def _as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe leads."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    if is_formula and not re.fullmatch(r"[+-][\d.]*", str(cell)):
        return f"'{cell}"
    return cell
