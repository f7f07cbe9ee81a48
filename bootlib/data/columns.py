"""A table's column as numbers, dates or categories. A doubtful one is refused, never guessed at."""

import re
from collections.abc import Iterator
from numbers import Number

import numpy as np
import pandas as pd
from pandas.api import types

from bootlib.data import cells, dates
from bootlib.messages import counted, some

NUMBERS, DATES, CATEGORIES = "numeric", "date", "categorical"
NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[iI]nf(?:inity)?)"
# With commas, a currency, a percent sign, brackets or a short unit.
DRESSED_NUMBER = (
    r"[^\w]{0,3}\d[\d.,' " + "\xa0\u202f" + r"]*(?:[eE][+-]?\d+)?(?: [^\d ]{1,3}|[^\w]{1,2})?"
)
CODE = r".*(?:\pL.*\d|\d.*\pL).*"  # a letter and a digit
# As pandas and Python write durations and times of day.
CLOCK = r"\d+:\d\d:\d\d(?:\.\d+)?"
DURATION = rf"-?\d+ days?|(?:-?\d+ days?,? \+?)?{CLOCK}"
TRUTH = "(?i:true|false)"
FEW_VALUES = 20  # numbers with no more values than this could be labels or quantities
JUDGED_VALUES = 2000  # decide a long column's kind; all are checked when it is converted
ROUNDING = 1e-14  # relative: some dozens of steps of a float64


def kind(column: pd.Series, date_format: str | None = None) -> str | None:
    """What most of its values are, or None if it is empty. The rest must then be so too."""
    if column.isna().all():
        return None
    if types.is_datetime64_any_dtype(column):
        return DATES
    if types.is_numeric_dtype(column) or column.dtype.kind == "m":
        return NUMBERS
    values = cells.text(column).dropna()
    if values.empty:
        return None
    if isinstance(column.dtype, pd.CategoricalDtype):
        return CATEGORIES
    judged = values.iloc[:: len(values) // JUDGED_VALUES + 1]
    if date_format and dates.are_written_in(judged, date_format):
        return DATES
    if cells.plain_numbers(judged, None) is not None or cells.matches(judged, TRUTH).all():
        return NUMBERS
    if cells.matches(judged, DURATION).all():
        return NUMBERS
    if cells.matches(judged, NUMBER).mean() < 0.5 and dates.are_meant(judged, date_format):
        return DATES
    if cells.matches(judged, f"{NUMBER}|{DRESSED_NUMBER}").mean() >= 0.5:
        return CATEGORIES if code_among_digits(values) else NUMBERS
    return CATEGORIES


def are_versions(column: pd.Series) -> bool:
    """Text such as 1.1 and 1.10, which as numbers would be one."""
    distinct = cells.words(column.drop_duplicates()).dropna().drop_duplicates()
    numbers = cells.plain_numbers(distinct, None) if len(distinct) <= FEW_VALUES else None
    return numbers is not None and len(np.unique(numbers)) < len(numbers)


def code_among_digits(values: pd.Series) -> str | None:
    """A value such as "PC 17599", if most are digits, and none is a signed number or a fraction.

    It takes two different ones, since one may be a slip of the hand.
    """
    is_digits = cells.matches(values, r"\d+")
    if not len(values) or is_digits.mean() < 0.5:
        return None
    rest = values[~is_digits]
    if cells.matches(rest, NUMBER).any():
        return None
    codes = rest[cells.matches(rest, CODE) & ~cells.matches(rest, DRESSED_NUMBER)].unique()
    return min(codes) if len(codes) > 1 else None


def convert(
    column: pd.Series, to: str, decimal: str | None, date_format: str | None = None
) -> np.ndarray:
    """float64, with dates as days since 1970 and durations as seconds. A missing value is NaN."""
    if to == DATES:
        return dates.days(column, date_format)
    values = _numbers(column, decimal)
    cells.refuse(column, np.isinf(values), "is infinite. Leave the cell empty, or correct it")
    if is_constant(values):  # so that 0.3 and 0.1 + 0.2 make the same data as 0.3 alone
        return np.where(np.isnan(values), np.nan, np.nanmin(values))
    return values


def is_constant(values: np.ndarray) -> np.ndarray:
    """Of each column: whether its values differ by no more than rounding."""
    low = np.fmin.reduce(values, axis=0, initial=np.nan)
    high = np.fmax.reduce(values, axis=0, initial=np.nan)
    is_gap = np.isnan(values)
    # One number, which some rows had in single precision.
    with np.errstate(over="ignore"):
        has_two_precisions = (low.astype(np.float32) == high) | (high.astype(np.float32) == low)
    has_two_precisions &= (low % 1 != 0) & ((values == low) | (values == high) | is_gap).all(0)
    # What a sum leaves where it should give 0, as 0.1 + 0.2 - 0.3 does, is tiny and has few bits.
    has_few_bits = np.frexp(values)[0] * 256 % 1 == 0
    is_zero = ((has_few_bits & (np.abs(values) < ROUNDING)) | is_gap).all(0) & ~is_gap.all(0)
    return (high - low <= ROUNDING * np.abs(high)) | has_two_precisions | is_zero


def _numbers(column: pd.Series, decimal: str | None) -> np.ndarray:
    if types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if decimal and column.dtype == object:  # the mark is that of text, and not of a typed number
        column = column.map(lambda cell: _with_mark(cell, decimal))
    values = cells.text(column)
    if (numbers := cells.plain_numbers(values, decimal)) is not None:
        return numbers
    values = values.str.replace("\N{MINUS SIGN}", "-")
    is_missing = values.isna().to_numpy()
    if (cells.matches(values, TRUTH) | is_missing).all():
        return np.where(is_missing, np.nan, cells.matches(values, "(?i:true)"))
    if (cells.matches(values, DURATION) | is_missing).all():
        return _numbers(pd.to_timedelta(values.str.replace(", ", " +")), None)
    if decimal:
        values = _with_decimal_points(values, decimal)
    wrong = ~cells.matches(values, NUMBER) & ~is_missing
    remedy = f"Correct it, or pass --categorical or --drop with {str(column.name)!r}"
    if wrong.any() and "," in values[wrong].iloc[0] and not decimal:
        remedy = "For decimal commas pass --decimal , and for commas in thousands, --decimal ."
    cells.refuse(column, wrong, f"is not a plain number. {remedy}")
    return values.to_numpy(object, na_value=np.nan).astype(float)


def _with_mark(cell: object, decimal: str) -> object:
    return str(cell).replace(".", decimal) if isinstance(cell, Number) else cell


def _with_decimal_points(values: pd.Series, decimal: str) -> pd.Series:
    """Once the decimal mark is known, the other one, or a space, can only part thousands."""
    other = "." if decimal == "," else ","
    separator = f"[{other}' \xa0\u202f]"
    grouped = rf"[+-]?[1-9]\d{{0,2}}(?:{separator}\d{{3}})+(?:{re.escape(decimal)}\d*)?"
    is_grouped = cells.matches(values, grouped)
    plain = values.mask(is_grouped, values.str.replace(separator, "", regex=True))
    misplaced = plain.str.contains(other, regex=False).fillna(False).to_numpy(bool)
    cells.refuse(values, misplaced, f"does not fit --decimal {decimal} . Correct it, or the option")
    return plain.str.replace(decimal, ".", regex=False)


def looks_like_row_numbers(values: np.ndarray) -> bool:
    """Different in every row, and either text, or whole numbers that count up."""
    if len(values) < 10 or len(pd.unique(values)) < len(values):
        return False
    if values.dtype == object:
        return True
    is_dense = np.ptp(values) < 1.25 * len(values)  # rows may have been shuffled or dropped
    return bool((values % 1 == 0).all() and (is_dense or (np.diff(values) > 0).all()))


def categories(x: pd.DataFrame) -> dict[str, np.ndarray]:
    """The values of each categorical column."""
    return {name: x[name].dropna().unique() for name in x.select_dtypes(exclude="number")}


def new_categories(known: dict[str, np.ndarray], other: pd.DataFrame) -> Iterator[str]:
    """A sentence for each column in which the other rows have values that no training row has."""
    for name in known:
        values = other[name].dropna()
        unseen = values[~values.isin(known[name])]
        if len(unseen):
            yield (
                f"In {counted(len(unseen), 'row')}, column {name!r} has a category that no "
                f"training row has: {some(unseen.unique(), 3)}."
            )
