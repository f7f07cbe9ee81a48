"""Whether a table's order gives its targets away, which a random split would reward."""

import re
import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bootlib.data import columns
from bootlib.data.dataset import Split
from bootlib.messages import BootlibError

ID = re.compile(r"(?i:(.*[ _.])?(id|index|idx|row|no|nr)\.?|#|level_0|unnamed: 0)|.*[a-z]I[dD]")
LEAST_LIKENESS = 0.2  # an autocorrelation
STANDARD_ERRORS = 4
LEAST_SERIES = 10  # rows for each value of a category, on average


def refuse_dates(rows: Split, dates: dict[str, np.ndarray]) -> None:
    for name, times in dates.items():
        # Rows that stay together anyway, as copies or in a group, cannot leak.
        is_repeat = pd.DataFrame({"unit": rows.units, "time": times}).duplicated().to_numpy()
        kept = ~is_repeat & ~np.isnan(times)
        if any(_are_alike(rows.y[kept], times[kept], each[kept]) for each in _series(rows.x)):
            raise BootlibError(
                f"Rows that are near in {name!r} have like targets, so a random split would "
                "flatter a forecast. To test on the latest rows, pass "
                f"--time={shlex.quote(name)}. If you will not predict later rows, pass --time none."
            )


def refuse_row_numbers(rows: Split) -> None:
    _, apart = np.unique(rows.units, return_index=True)
    for name, column in rows.x.select_dtypes("number").items():
        numbers = column.to_numpy()
        is_id = ID.fullmatch(name) and columns.looks_like_row_numbers(numbers)
        if is_id and _are_alike(rows.y[apart], numbers[apart], np.zeros(len(apart), int)):
            raise BootlibError(
                f"Column {name!r} numbers the rows, whose order gives the target away. Leave it "
                f"out with --drop={shlex.quote(name)} or, if it measures something, rename it."
            )


def _series(x: pd.DataFrame) -> Iterator[np.ndarray]:
    """The table may be one series, or hold one for each value of a category, such as a shop."""
    yield np.zeros(len(x), int)
    for _, column in x.select_dtypes(exclude="number").items():
        values, distinct = pd.factorize(column, use_na_sentinel=False)
        if len(distinct) * LEAST_SERIES <= len(x):
            yield values


def _are_alike(y: np.ndarray, times: np.ndarray, series: np.ndarray) -> bool:
    """Whether neighbours in a series differ clearly less than any two of its rows do."""
    ties = np.random.default_rng(0).random(len(y))  # a file may be sorted by its target
    order = np.lexsort([ties, times, series])
    targets, series = pd.Series(y[order]), series[order]
    if y.dtype.kind == "f":
        ranks = targets.rank().groupby(series)
        near, usual = ranks.diff() ** 2, 2 * ranks.transform("var")
    else:
        near = targets.groupby(series).diff().abs().clip(upper=1)
        size = targets.groupby(series).transform("size")
        usual = (size - targets.groupby([series, targets]).transform("size")) / (size - 1)
    pairs = (usual > 0).sum()
    if not pairs:
        return False
    likeness = 1 - near.mean() / usual.mean()
    return bool(likeness > max(LEAST_LIKENESS, STANDARD_ERRORS / np.sqrt(pairs)))
