"""A CSV or Parquet file as a DataFrame. DuckDB finds a CSV's separator."""

import tempfile
import unicodedata
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from bootlib.data import limits
from bootlib.messages import BootlibError, some

TEXT = "string[pyarrow]"
PARQUET_SUFFIXES = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", ".txt", *PARQUET_SUFFIXES)
HEADER_ROWS = 50  # a header is looked for this far down


def read(path: Path, names: Collection[str], encoding: str | None) -> pd.DataFrame:
    """A CSV's cells stay text. Its header is the row that holds the most of these column names."""
    if not path.is_file():
        raise BootlibError("There is no such file. Check the path.")
    if path.suffix.lower() not in SUFFIXES:
        raise BootlibError(f"A table's name must end in one of {', '.join(SUFFIXES)}.")
    limits.check_table_file(path)
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return _parquet(path)
    cells = _cells(path, encoding or "utf-8")
    limits.check_cells(*cells.shape)
    return _under_header(cells, names)


def spelling(name: object) -> str:
    """Column names are compared whatever their case, spacing and form of accents."""
    return " ".join(unicodedata.normalize("NFC", str(name)).split()).casefold()


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow import ArrowException, parquet

    try:
        about = parquet.read_metadata(path)
        limits.check_cells(about.num_rows, about.num_columns)
        return pd.read_parquet(path)
    except (ArrowException, OSError) as error:
        raise BootlibError(f"It is damaged or not Parquet ({error}). Replace it.") from None


def _cells(path: Path, encoding: str) -> pd.DataFrame:
    """An empty cell is "", and one that its row stops short of is missing."""
    import duckdb

    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        # A copy, since DuckDB knows few encodings, and takes a name like a[1].csv for a pattern.
        copy = Path(folder) / "table.csv"
        copy.write_text(_text(path, encoding), encoding="utf-8")
        try:
            rows = database.read_csv(
                str(copy),
                header=False,
                all_varchar=True,
                null_padding=True,
                na_values=["\x1f"],  # which no cell holds
                comment="",
                quotechar='"',
                escapechar='"',
                sample_size=2048,
                parallel=False,
            )
            table = rows.to_arrow_table()
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].replace(str(copy), path.name)
            raise BootlibError(
                f"It cannot be read as CSV ({cause}). Check its quotes, and that every row has as "
                "many cells as the header."
            ) from None
    return table.to_pandas(types_mapper=lambda _: pd.api.types.pandas_dtype(TEXT))


def _text(path: Path, encoding: str) -> str:
    try:
        text = path.read_text(encoding=encoding)
    except UnicodeError as error:
        raise BootlibError(
            f"It is not in the encoding {encoding} ({error}). Name its own with --encoding, such "
            "as cp1252 or utf-16, or save it as UTF-8."
        ) from None
    except LookupError:
        raise BootlibError(f"Unknown encoding {encoding!r}. Try cp1252 or utf-16.") from None
    if "\0" in text:
        raise BootlibError("It holds zero bytes. If it is UTF-16, pass --encoding utf-16-le.")
    if not text.strip():
        raise BootlibError("It is empty.")
    return text


def _under_header(cells: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    for column in cells:
        cells[column] = cells[column].str.strip()
    filled = cells.fillna("") != ""
    cells, filled = cells[filled.any(axis=1)], filled[filled.any(axis=1)]
    if cells.empty:
        raise BootlibError("It is empty.")
    wanted = {spelling(name) for name in names}

    def fit_as_header(position: int) -> tuple[int, int]:
        own = {spelling(cell) for cell in cells.iloc[position].dropna()}
        return len(wanted & own), filled.iloc[position].sum()

    position = max(range(min(HEADER_ROWS, len(cells))), key=fit_as_header)
    if not fit_as_header(position)[0]:
        position = int(cells.iloc[:HEADER_ROWS].notna().sum(axis=1).argmax())
    header, body = cells.iloc[position], cells.iloc[position + 1 :].reset_index(drop=True)
    width = max(number + 1 for number, is_filled in enumerate(filled.iloc[position]) if is_filled)

    too_long = filled.iloc[position + 1 :, width:].any(axis=1).to_numpy()
    _refuse_rows(body[too_long], f"more cells than the header's {width}")
    body = body.iloc[:, :width]
    is_note = body.iloc[:, 1:].isna().all(axis=1)  # such as a source line; it has no target
    _refuse_rows(body[body.iloc[:, -1].isna() & ~is_note], f"fewer cells than the header's {width}")
    body.columns = [name or f"column {number + 1}" for number, name in enumerate(header[:width])]
    return body


def _refuse_rows(rows: pd.DataFrame, fault: str) -> None:
    if len(rows):
        raise BootlibError(
            f"Row {rows.index[0] + 1} under the header has {fault}: {some(rows.iloc[0].dropna())}. "
            "Give every row one cell for each name, and quote any text that holds the separator."
        )
