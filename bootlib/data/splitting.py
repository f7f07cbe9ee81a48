"""Hold examples out, without parting copies of one input or the rows of one group."""

import hashlib

import numpy as np
import pandas as pd

TARGET_BANDS = 10  # the strata of a regression's folds


def content_hashes(x: np.ndarray | pd.DataFrame) -> np.ndarray:
    """One for each example. Equal inputs have equal hashes, whatever file they came from."""
    if isinstance(x, np.ndarray) and x.dtype == object:  # image files that are yet to be decoded
        return np.array([hashlib.sha256(file.read_bytes()).digest() for file in x], "S32")
    if isinstance(x, np.ndarray):
        return np.array([hashlib.sha256(image.tobytes()).digest() for image in x], "S32")
    numbers = x.select_dtypes("number").to_numpy("<f8")
    numbers = np.where(np.isnan(numbers), np.nan, numbers + 0.0)  # one NaN, and one zero
    texts = x.select_dtypes(exclude="number").to_numpy(object)
    texts = np.where(pd.isna(texts), "", texts)
    hashes = [
        hashlib.sha256(row.tobytes() + "\0".join(words).encode()).digest()
        for row, words in zip(numbers, texts, strict=True)
    ]
    return np.array(hashes, "S32")


def content_order(contents: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """An order on which every copy of the data agrees, however its rows were ordered."""
    return np.lexsort([y, contents] if groups is None else [groups, y, contents])


def nameless(y: np.ndarray, contents: np.ndarray) -> np.ndarray:
    """Class numbers that follow from each class's inputs, not its name. Other targets stay."""
    if y.dtype.kind == "f":
        return y
    classes, y = np.unique(y, return_inverse=True)
    inputs = (np.sort(contents[y == number]).tobytes() for number in range(len(classes)))
    hashes = [hashlib.sha256(each).hexdigest() for each in inputs]
    return np.argsort(np.argsort(hashes))[y]


def units(key: np.ndarray) -> np.ndarray:
    """Number the sets of rows that share a key, in the order of their first rows."""
    return pd.factorize(np.unique(key, return_inverse=True)[1])[0]


def hold_out(units: np.ndarray, strata: np.ndarray, share: float) -> np.ndarray:
    """A mask of whole units that holds about this share of each stratum's rows."""
    _, first_rows, counts = np.unique(units, return_index=True, return_counts=True)
    stratum_of = strata[first_rows]
    room = np.round(share * np.bincount(stratum_of, counts))
    held = np.zeros(len(counts), bool)
    # One shuffle for all strata, so that the split does not depend on the classes' names.
    for unit in np.random.default_rng(0).permutation(len(counts)):
        if counts[unit] < 2 * room[stratum_of[unit]]:  # then it brings us nearer the share
            held[unit] = True
            room[stratum_of[unit]] -= counts[unit]
    return held[units]


def latest(times: np.ndarray, share: float) -> np.ndarray:
    """A mask of the last rows, as near this share as it can be without parting equal times."""
    moments, counts = np.unique(times, return_counts=True)
    rows_from = counts[::-1].cumsum()[::-1]
    start = 1 + np.abs(rows_from[1:] - share * len(times)).argmin()
    return times >= moments[start]


def folds(units: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """Each row's fold. Units stay whole, and each stratum's rows are shared out evenly."""
    units = pd.factorize(units)[0]  # the same for any order of the rows
    counts = np.bincount(units)
    strata = _strata_of_units(units, y, count)
    shuffled = np.random.default_rng(0).permutation(len(counts))
    fold_of = np.empty(len(counts), int)
    rows = [0] * count
    rows_of_stratum = {stratum: [0] * count for stratum in np.unique(strata)}
    # The largest first, so that the small ones can even the folds out.
    for unit in np.lexsort([shuffled, strata, -counts]):
        alike = rows_of_stratum[strata[unit]]
        _, _, fold = min(zip(alike, rows, range(count), strict=True))
        fold_of[unit] = fold
        alike[fold] += counts[unit]
        rows[fold] += counts[unit]
    return fold_of[units]


def _strata_of_units(units: np.ndarray, y: np.ndarray, folds: int) -> np.ndarray:
    """Each unit's rarest class or, in regression, the band that its mean target falls in."""
    if y.dtype.kind == "f":
        means = pd.Series(y).groupby(units).mean()
        bands = min(TARGET_BANDS, len(means) // folds)
        return (means.rank(method="first").to_numpy(int) - 1) * bands // len(means)
    rarity = np.argsort(np.argsort(np.bincount(y), kind="stable"))
    return pd.Series(rarity[y]).groupby(units).min().to_numpy()


def last_units(units: np.ndarray, order: np.ndarray, rows: int) -> np.ndarray:
    """A mask of the fewest whole units, from the end of the order, that have this many rows."""
    from_the_end = pd.unique(units[order[::-1]])
    counts = np.bincount(units)[from_the_end]
    needed = counts.cumsum() - counts < rows
    return np.isin(units, from_the_end[needed])
