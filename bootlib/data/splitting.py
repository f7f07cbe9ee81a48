"""Hold examples out, without parting copies of one input or the rows of one group."""

import hashlib

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def content_hashes(x: np.ndarray | pd.DataFrame) -> np.ndarray:
    """One for each example. Equal inputs have equal hashes, whatever file they came from."""
    if isinstance(x, np.ndarray):
        return np.array([hashlib.sha256(image.tobytes()).digest() for image in x], "S32")
    numbers = x.select_dtypes("number").to_numpy("<f8")
    numbers = np.where(np.isnan(numbers), np.nan, numbers + 0.0)  # one NaN, and one zero
    texts = x.select_dtypes(exclude="number").fillna("").to_numpy(object)
    hashes = [
        hashlib.sha256(row.tobytes() + "\0".join(words).encode()).digest()
        for row, words in zip(numbers, texts, strict=True)
    ]
    return np.array(hashes, "S32")


def units(*keys: np.ndarray) -> np.ndarray:
    """Number the sets of rows that are linked by sharing a value of any key."""
    rows = np.arange(len(keys[0]))
    firsts = []
    for key in keys:
        _, first, inverse = np.unique(key, return_index=True, return_inverse=True)
        firsts.append(first[inverse])
    ends = np.tile(rows, len(keys)), np.concatenate(firsts)
    links = coo_array((np.ones(len(ends[0])), ends), shape=(len(rows), len(rows)))
    return connected_components(links, directed=False)[1]


def hold_out(units: np.ndarray, strata: np.ndarray, share: float) -> np.ndarray:
    """A mask of whole units that holds about this share of each stratum's rows."""
    _, first_rows, sizes = np.unique(units, return_index=True, return_counts=True)
    stratum_of = strata[first_rows]
    room = np.round(share * np.bincount(stratum_of, sizes))
    held = np.zeros(len(sizes), bool)
    # One shuffle for all strata, so that the split does not depend on the classes' names.
    for unit in np.random.default_rng(0).permutation(len(sizes)):
        if sizes[unit] < 2 * room[stratum_of[unit]]:  # then it brings us nearer the share
            held[unit] = True
            room[stratum_of[unit]] -= sizes[unit]
    return held[units]


def last_units(units: np.ndarray, order: np.ndarray, rows: int) -> np.ndarray:
    """A mask of the fewest whole units, from the end of the order, that have this many rows."""
    from_the_end = pd.unique(units[order[::-1]])
    sizes = np.bincount(units)[from_the_end]
    needed = sizes.cumsum() - sizes < rows
    return np.isin(units, from_the_end[needed])
