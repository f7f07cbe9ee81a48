"""A column of text, in Arrow: pandas' own string methods cost a millisecond a call."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bootlib.messages import BootlibError

TEXT = pd.StringDtype("pyarrow")
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "?")


def text(column: pd.Series, missing: tuple[str, ...] = MISSING) -> pd.Series:
    """Without outer spaces, and with the usual words for a missing value made missing."""
    stripped = pc.utf8_trim_whitespace(_arrow(column))
    is_missing = pc.is_in(pc.utf8_lower(stripped), pa.array(missing, stripped.type))
    values = pc.if_else(is_missing, None, stripped)
    return pd.Series(pd.arrays.ArrowStringArray(values), column.index, name=column.name)


def words(column: pd.Series, literal: bool = False) -> pd.Series:
    """As `text`, with one spelling for what is the same: accents, no-break spaces, 1.0 and 1.

    If `literal`, a word such as NA is a value like any other.
    """
    codes, distinct = pd.factorize(text(column, ("",) if literal else MISSING))
    values = pd.Series(distinct).str.normalize("NFC").astype(TEXT)
    values = values.str.replace("\N{NO-BREAK SPACE}", " ")
    values = values.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    return pd.Series(values.array.take(codes, allow_fill=True), column.index, name=column.name)


def are_strings(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("string", "categorical")


def has_missing_words(column: pd.Series) -> bool:
    """Such as NA, as text."""
    return column.dtype.kind == "O" and text(column).count() < text(column, ("",)).count()


def matches(values: pd.Series, pattern: str) -> np.ndarray:
    """Which values match as a whole. A missing one does not."""
    found = pc.match_substring_regex(_arrow(values), f"^(?:{pattern})$")
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def plain_numbers(values: pd.Series, decimal: str | None) -> np.ndarray | None:
    """The numbers, if that is what every cell holds but the missing ones."""
    written = _arrow(values)
    if decimal == ",":
        if pc.any(pc.match_substring(written, ".")).as_py():
            return None
        written = pc.replace_substring(written, ",", ".")
    try:
        numbers = written.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if pc.any(pc.is_nan(numbers)).as_py():  # Arrow takes words such as -nan for numbers
        return None
    return np.array(numbers.to_numpy(zero_copy_only=False))


def refuse(column: pd.Series, wrong: np.ndarray, fault: str) -> None:
    """The column is indexed by its rows' numbers, from 0."""
    if wrong.any():
        position = int(wrong.argmax())
        row, value = column.index[position] + 1, str(column.iloc[position])
        end = "" if fault.endswith(".") else "."
        raise BootlibError(f"Column {column.name!r}, row {row}: {value!r} {fault}{end}")


def _arrow(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    try:
        return pa.array(column.array if column.dtype == TEXT else column.astype(TEXT).array)
    except (UnicodeError, pa.ArrowInvalid):
        raise BootlibError(
            f"Column {column.name!r} holds bytes that are not text. Leave it out with --drop."
        ) from None
