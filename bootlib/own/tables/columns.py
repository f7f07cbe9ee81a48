"""A table's column as numbers, dates or categories. A doubtful one is refused, never guessed at.

Dates become days since 1970. Text stays in Arrow: pandas' string methods cost a millisecond a call.
"""

import re
import warnings
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from numbers import Number

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types
from pandas.tseries.api import guess_datetime_format

from bootlib.data.targets import is_constant
from bootlib.support.messages import BootlibError, counted, some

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
ISO = r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?"
ISO_MONTH = r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])"
IN_DIGITS = r"\d{1,4}[./-]\d\d?[./-]\d{2,4}(?:[T ].*|, .*)?|\d\d?[./-](?:19|20)\d\d"
DAY_FIRST = r"\d\d?\.?[ -]\pL{3,9}\.?[ -]\d{2,4}(?:[T ].*)?"  # in any language
MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    "sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
# What may stand beside the name of a month.
FILLER = r"[\d ,.:/'+-]|st|nd|rd|th|of|at|[ap]m|utc|gmt|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
NAMED_MONTH = f"(?i:(?:{FILLER})*(?:{MONTH})(?:{FILLER})*)"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0, "day": 86_400e9}
TEXT = pd.StringDtype("pyarrow")
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "?")


def kind(column: pd.Series, date_format: str | None = None) -> str | None:
    """What most of its values are, or None if it is empty. The rest must then be so too."""
    if column.isna().all():
        return None
    if types.is_datetime64_any_dtype(column):
        return DATES
    if types.is_numeric_dtype(column) or column.dtype.kind == "m":
        return NUMBERS
    values = text(column).dropna()
    if values.empty:
        return None
    if isinstance(column.dtype, pd.CategoricalDtype):
        return CATEGORIES
    judged = values.iloc[:: len(values) // JUDGED_VALUES + 1]
    if date_format and are_written_in(judged, date_format):
        return DATES
    if plain_numbers(judged, None) is not None:
        return NUMBERS
    if matches(judged, TRUTH).all() or matches(judged, DURATION).all():
        return NUMBERS
    if matches(judged, NUMBER).mean() < 0.5 and are_meant(judged, date_format):
        return DATES
    if matches(judged, f"{NUMBER}|{DRESSED_NUMBER}").mean() >= 0.5:
        return CATEGORIES if code_among_digits(values) else NUMBERS
    return CATEGORIES


def are_versions(column: pd.Series) -> bool:
    """Text such as 1.1 and 1.10, which as numbers would be one."""
    distinct = words(column.drop_duplicates()).dropna().drop_duplicates()
    numbers = plain_numbers(distinct, None) if len(distinct) <= FEW_VALUES else None
    return numbers is not None and len(np.unique(numbers)) < len(numbers)


def code_among_digits(values: pd.Series) -> str | None:
    """A value such as "PC 17599", if most are digits, and none is a signed number or a fraction.

    It takes two different ones, since one may be a slip of the hand.
    """
    is_digits = matches(values, r"\d+")
    if not len(values) or is_digits.mean() < 0.5:
        return None
    rest = values[~is_digits]
    if matches(rest, NUMBER).any():
        return None
    codes = rest[matches(rest, CODE) & ~matches(rest, DRESSED_NUMBER)].unique()
    return min(codes) if len(codes) > 1 else None


def convert(
    column: pd.Series, to: str, decimal: str | None, date_format: str | None = None
) -> np.ndarray:
    """float64, with dates as days since 1970 and durations as seconds. A missing value is NaN."""
    if to == DATES:
        return days(column, date_format)
    values = _numbers(column, decimal)
    refuse(column, np.isinf(values), "is infinite. Leave the cell empty, or correct it")
    if len(values) > 1 and is_constant(values):  # so 0.3 and 0.1 + 0.2 make the data that 0.3 does
        return np.where(np.isnan(values), np.nan, np.nanmin(values))
    return values


def _numbers(column: pd.Series, decimal: str | None) -> np.ndarray:
    if types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if decimal and column.dtype == object:  # the mark is that of text, and not of a typed number
        column = column.map(lambda cell: _with_mark(cell, decimal))
    values = text(column)
    if (numbers := plain_numbers(values, decimal)) is not None:
        return numbers
    values = values.str.replace("\N{MINUS SIGN}", "-")
    is_missing = values.isna().to_numpy()
    if (matches(values, TRUTH) | is_missing).all():
        return np.where(is_missing, np.nan, matches(values, "(?i:true)"))
    if (matches(values, DURATION) | is_missing).all():
        return _numbers(pd.to_timedelta(values.str.replace(", ", " +")), None)
    if decimal:
        values = _with_decimal_points(values, decimal)
    wrong = ~matches(values, NUMBER) & ~is_missing
    remedy = f"Correct it, or pass --categorical or --drop with {str(column.name)!r}"
    if wrong.any() and "," in values[wrong].iloc[0] and not decimal:
        remedy = "For decimal commas pass --decimal , and for commas in thousands, --decimal ."
    refuse(column, wrong, f"is not a plain number. {remedy}")
    return values.to_numpy(object, na_value=np.nan).astype(float)


def _with_mark(cell: object, decimal: str) -> object:
    return str(cell).replace(".", decimal) if isinstance(cell, Number) else cell


def _with_decimal_points(values: pd.Series, decimal: str) -> pd.Series:
    """Once the decimal mark is known, the other one, or a space, can only part thousands."""
    other = "." if decimal == "," else ","
    separator = f"[{other}' \xa0\u202f]"
    grouped = rf"[+-]?[1-9]\d{{0,2}}(?:{separator}\d{{3}})+(?:{re.escape(decimal)}\d*)?"
    is_grouped = matches(values, grouped)
    plain = values.mask(is_grouped, values.str.replace(separator, "", regex=True))
    misplaced = plain.str.contains(other, regex=False).fillna(False).to_numpy(bool)
    refuse(values, misplaced, f"does not fit --decimal {decimal} . Correct it, or the option")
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


def check_format(date_format: str) -> None:
    try:
        datetime.strptime(EPOCH.strftime(date_format), date_format)
        is_valid = "%" in date_format
    except (ValueError, re.error):
        is_valid = False
    if not is_valid:
        raise BootlibError(
            f"date_format must be in strptime's codes, such as %d/%m/%Y, not {date_format!r}."
        )


def are_meant(values: pd.Series, date_format: str | None) -> bool:
    """Whether most of this text is dates, in whichever form."""
    looks_so = matches(values, f"{ISO}|{IN_DIGITS}|{DAY_FIRST}")
    looks_so |= matches(values, NAMED_MONTH) & matches(values, r".*\d\d.*")
    if date_format:
        looks_so |= ~np.isnan(_in_format(values, date_format))
    return bool(looks_so.mean() >= 0.5 or matches(values, ISO_MONTH).all())


def are_written_in(values: pd.Series, date_format: str) -> bool:
    """To the digit, which tells 20240131 under %Y%m%d from the number 123411."""
    dates = (_parsed(value, date_format) for value in values)
    pairs = zip(values, dates, strict=True)
    return all(date and date.strftime(date_format) == value for value, date in pairs)


def days(column: pd.Series, date_format: str | None) -> np.ndarray:
    if types.is_datetime64_any_dtype(column):
        return _of_timestamps(pd.to_datetime(column, utc=True))
    values = words(column) if types.is_numeric_dtype(column) else text(column)
    found = _in_format(values, date_format) if date_format else np.full(len(values), np.nan)
    is_iso = np.isnan(found) & matches(values, f"{ISO}|{ISO_MONTH}")
    found[is_iso] = _in_iso(values[is_iso])
    wrong = np.isnan(found) & values.notna().to_numpy()
    if wrong.any():
        refuse(column, wrong, _fault(values[wrong], date_format))
    return found


def of_days(values: pd.Series) -> pd.Series:
    """In UTC, and to the millisecond, since a float64 of days holds little more."""
    milliseconds = (values.to_numpy() * 86_400_000).round()
    return pd.Series(milliseconds.astype("datetime64[ms]").astype("datetime64[us]"))


def _of_timestamps(dates: pd.Series) -> np.ndarray:
    """In floats, since the year 9999 overflows a count of nanoseconds."""
    ticks = dates.dt.tz_localize(None).to_numpy().view(np.int64)
    found = ticks * NANOSECONDS[dates.dt.unit] / NANOSECONDS["day"]
    return np.where(dates.isna(), np.nan, found)


def _in_iso(values: pd.Series) -> np.ndarray:
    found = _of_timestamps(pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce"))
    rest = np.isnan(found)  # pandas 2 ends in the year 2262
    found[rest] = _in_format(values[rest], None)
    return found


def _in_format(values: pd.Series, date_format: str | None) -> np.ndarray:
    found = {}
    for value in values.dropna().unique():
        if date := _parsed(value, date_format):
            found[value] = (date - EPOCH) / timedelta(days=1)
    return np.array([found.get(value, np.nan) for value in values.to_numpy(object)], float)


def _parsed(value: str, date_format: str | None) -> datetime | None:
    try:
        if date_format:
            date = datetime.strptime(value, date_format)
        else:
            date = datetime.fromisoformat(value)
    except ValueError:
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def _fault(wrong: pd.Series, date_format: str | None) -> str:
    otherwise = f"or pass --categorical or --drop with {str(wrong.name)!r}"
    if date_format:
        return f"is not a date in --date-format {date_format!r}. Correct either, {otherwise}"
    if matches(wrong.iloc[:1], ISO).all():
        return f"is not a date that exists. Correct it, {otherwise}"
    with warnings.catch_warnings(action="ignore"):  # about the order of day and month
        forms = [guess_datetime_format(wrong.iloc[0], dayfirst=first) for first in (True, False)]
    forms = [form for form in forms if form and not re.match("%Y.%d", form)] or ["%d/%m/%Y"]
    examples = " or ".join(map(repr, dict.fromkeys(forms)))
    return (
        "is not a date of the form 2024-01-31. Name its form with --date-format, such as "
        f"{examples}, {otherwise}"
    )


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
