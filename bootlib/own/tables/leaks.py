"""What would flatter a random split of a table: copies, or an order that gives the targets away.

Whether rows with equal features are copies is decided once for the whole table. Deciding row by row
would keep together only those whose targets happen to agree, and so pick the test rows by those.
"""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from bootlib.data import splitting
from bootlib.data.dataset import Split
from bootlib.own.tables import columns
from bootlib.support.messages import BootlibError

FEW = 0.05  # of the rows. Keeping so few together by mistake hardly changes the test set.
MOST = 0.5  # of the repeats
LEAST_ORIGINALS = 20  # of an oversampled class; one with fewer may just have few patterns
ID = re.compile(r"(?i:(.*[ _.])?(id|index|idx|row|no|nr)\.?|#|level_0|unnamed: 0)|.*[a-z]I[dD]")
LEAST_LIKENESS = 0.2  # an autocorrelation
STANDARD_ERRORS = 4
LEAST_SERIES = 10  # rows for each value of a category, on average


class Decision(NamedTuple):
    originals: np.ndarray  # rows with the same number are copies
    note: str = ""  # if equal features alone do not make copies


def find(x: pd.DataFrame, y: np.ndarray, contents: np.ndarray) -> Decision:
    """Equal features make copies, unless chance explains most such repeats."""
    inputs = splitting.units(contents)
    is_common = _is_a_common_case(y, inputs)
    if not is_common.any():
        return _among(x, y, inputs)
    rest = _among(x[~is_common], y[~is_common], splitting.units(contents[~is_common]))
    originals = len(y) + np.arange(len(y))
    originals[~is_common] = rest.originals
    note = f"{is_common.sum():,} rows agree in features that are too common for copies."
    return Decision(originals, f"{note} {rest.note or 'They count as independent.'}")


def refuse_multiples(contents: np.ndarray, y: np.ndarray, units: np.ndarray) -> None:
    """Rows that count as independent, and yet come in twos or threes as chance would not have it.

    Which are copies cannot be told, and keeping all equal rows together would bias the test.
    """
    _, first_rows = np.unique(units, return_index=True)
    counts = np.bincount(_jointly(splitting.units(contents), splitting.units(y))[first_rows])
    counts = counts[counts > 0]
    # However likely each row is, chance gives counts that are a mix of Poisson distributions.
    sets = np.bincount(counts, minlength=counts.max() + 2)
    size = np.arange(2, counts.max() + 1)
    most = np.sqrt((size + 1) / size * (sets[size - 1] + 1) * (sets[size + 1] + 1))
    is_peak = (sets[size] > 2 * most + 5 * np.sqrt(most)) & (size * sets[size] > FEW * len(y))
    multiple = np.gcd.reduce(counts) if len(counts) >= LEAST_ORIGINALS else 1
    if multiple > 1 or is_peak.any():
        raise BootlibError(
            f"Equal rows come in sets of {multiple if multiple > 1 else size[is_peak][0]} more "
            "often than chance explains, and copies would flatter the scores. Remove the copies, "
            "or name the column that says which rows belong together with --group. If all are "
            "independent, give it a column of row numbers."
        )


def _is_a_common_case(y: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Such as the zeros of every idle customer: a great many equal rows, among single ones."""
    counts = np.bincount(inputs)[inputs]
    classes = np.zeros(len(y)) if y.dtype.kind == "f" else y
    is_among_single_rows = pd.Series(counts == 1).groupby(classes).transform("mean") > FEW
    return (counts > max(FEW * len(y), LEAST_ORIGINALS)) & is_among_single_rows.to_numpy()


def _among(x: pd.DataFrame, y: np.ndarray, inputs: np.ndarray) -> Decision:
    repeats = _repeats(inputs)
    if repeats <= FEW * len(y):
        return Decision(inputs)
    rows = _jointly(inputs, splitting.units(y))
    counts = np.bincount(inputs)
    # Rows whose targets differ are not copies, however unlikely their features.
    targets_differ = pd.Series(rows).groupby(inputs).nunique().to_numpy() > 1
    expected = _expected_repeats(counts, _twins_by_chance(x, inputs))
    by_chance = np.where(targets_differ, counts - 1, expected).sum()
    is_regression = y.dtype.kind == "f"
    if by_chance <= max(FEW * len(y), MOST * repeats):
        return Decision(inputs)
    if not is_regression and _has_an_oversampled_class(y, rows):
        return Decision(inputs)

    said = f"{repeats:,} rows repeat another's features, which chance can explain"
    # A noisy measurement tells examples apart where their features cannot.
    if is_regression and targets_differ.any():
        twins = counts * _probability_of_a_tie(y, inputs, rows)
        if _expected_repeats(counts, twins).sum() < MOST * _repeats(rows):
            note = f"{said}: only the {_repeats(rows):,} that repeat its target too are copies."
            return Decision(rows, note)
    return Decision(
        np.arange(len(y)),
        f"{said}, so all count as independent. If they are copies, or measure one thing again, "
        "name the column that says which with --group.",
    )


def _repeats(sets: np.ndarray) -> int:
    return len(sets) - int(sets.max()) - 1


def _jointly(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pd.factorize(first * len(first) + second)[0]


def _expected_repeats(counts: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """In each set, if a row is one of a Poisson number of equal ones with this mean."""
    twins = np.maximum(twins, np.finfo(float).tiny)
    return counts * (1 + np.expm1(-twins) / twins)


def _twins_by_chance(x: pd.DataFrame, inputs: np.ndarray) -> np.ndarray:
    """For each distinct input, how many rows chance should give it.

    A value is as likely as it is common among the other inputs. So one that a single input has,
    such as an exact weight, cannot recur by chance. Variables may be drawn each on its own, or go
    together: then the rows that differ in just one show how crowded the input's place is.
    """
    _, first_rows, counts = np.unique(inputs, return_index=True, return_counts=True)
    others = np.maximum(len(inputs) - counts, 1)
    variables = list(_variables(x))
    shares = [(np.bincount(values)[values[first_rows]] - counts) / others for values in variables]

    codes = [pd.util.hash_array(values * len(variables) + n) for n, values in enumerate(variables)]
    whole = np.sum(codes, axis=0)
    from_neighbours = []
    for code, share in zip(codes, shares, strict=True):
        rest = pd.factorize(whole - code)[0]
        neighbours = np.bincount(rest)[rest[first_rows]] - counts
        from_neighbours.append(neighbours * share / np.maximum(1 - share, 1 / others))
    return np.maximum(len(inputs) * np.prod(shares, axis=0), np.mean(from_neighbours, axis=0))


def _variables(x: pd.DataFrame) -> Iterator[np.ndarray]:
    """The columns' values, numbered. Neighbours that encode one thing, as dummies do, are one."""
    current = np.zeros(len(x), int)
    for _, column in x.items():
        values = pd.factorize(column, use_na_sentinel=False)[0]
        both = _jointly(current, values)
        if both.max() <= current.max() + values.max():  # their values add up, and do not multiply
            current = both
        else:
            yield current
            current = values
    yield current


def _probability_of_a_tie(y: np.ndarray, inputs: np.ndarray, rows: np.ndarray) -> float:
    """Of two targets with one input: two normal draws, rounded as the targets are."""
    _, distinct = np.unique(rows, return_index=True)
    noise = np.sqrt(pd.Series(y[distinct]).groupby(inputs[distinct]).var().mean())
    step = np.median(np.diff(np.unique(y)))
    return float(step / (2 * np.sqrt(np.pi) * noise))


def _has_an_oversampled_class(y: np.ndarray, rows: np.ndarray) -> bool:
    """Hardly any of its rows lacks a twin, though most do in another class of about its size."""
    by_class = pd.DataFrame({"row": rows, "is_alone": np.bincount(rows)[rows] == 1}).groupby(y)
    counts, alone = by_class.size(), by_class.is_alone.mean()
    suspects = (alone < FEW) & (by_class.row.nunique() >= LEAST_ORIGINALS)
    return bool(counts[suspects].min() < 2 * counts[alone > MOST].max())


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
