"""From a user's inputs and labels to a data set, in an order that depends on its content alone."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bootlib.data import arrays
from bootlib.data.dataset import Dataset, Split
from bootlib.messages import BootlibError

TEST_SHARE = 0.2  # of each class, when the data has no test split


@dataclass(frozen=True)
class Given:
    """One split as it was read, and what the user calls its two parts."""

    x: np.ndarray
    y: np.ndarray
    x_name: str
    y_name: str


@dataclass(frozen=True)
class Reading:
    train: Given
    test: Given | None = None
    unused: Sequence[str] = ()  # what the source holds besides


def assemble(name: str, reading: Reading, side: int | None = None) -> Dataset:
    given = [each for each in (reading.train, reading.test) if each]
    xs = arrays.images({each.x_name: each.x for each in given}, side)
    ys = [arrays.labels(each.y_name, each.y) for each in given]
    for each, x, y in zip(given, xs, ys, strict=True):
        if len(x) != len(y):
            raise BootlibError(
                f"{each.x_name} has {len(x)} images but {each.y_name} has {len(y)} labels. "
                "Make them match."
            )
    classes = _classes(given, ys)
    number_of = {label: number for number, label in enumerate(classes)}
    splits = []
    for x, y in zip(xs, ys, strict=True):
        numbers = np.array([number_of[str(label)] for label in y])
        splits.append(_by_content(Split(x, numbers)))

    notes = []
    if not reading.test:
        splits = _hold_out(splits[0])
        notes.append(
            f"No test split was given, so {len(splits[1]):,} images "
            f"({TEST_SHARE:.0%} of each class, seed 0) are held out."
        )
    if reading.unused:
        notes.append(f"Not used: {', '.join(reading.unused)}.")
    training, testing = splits
    return Dataset(name, classes, training, training[:0], testing, " ".join(notes))


def _classes(given: list[Given], ys: list[np.ndarray]) -> tuple[str, ...]:
    train, test = given[0], given[-1]
    classes = tuple(sorted({str(label) for label in ys[0]}, key=_natural_order))
    if len(classes) < 2:
        raise BootlibError(
            f"{train.y_name} has only one class, {classes[0]!r}. A study needs at least two."
        )
    if unseen := sorted({str(label) for label in ys[-1]} - set(classes)):
        raise BootlibError(
            f"{test.y_name} has the class {unseen[0]!r}, which {train.y_name} lacks. "
            "Add or remove it."
        )
    return classes


def _natural_order(label: str) -> tuple[int, int, str]:
    """Folders named 2 and 10 must sort like the labels 2 and 10."""
    if re.fullmatch(r"-?\d+", label):
        return 0, int(label), label
    return 1, 0, label


def _by_content(split: Split) -> Split:
    """Sorted by a hash of the pixels, so that every copy of the data agrees."""
    hashes = np.array([hashlib.sha256(image.tobytes()).digest() for image in split.x])
    return split[np.lexsort((split.y, hashes))]


def _hold_out(split: Split) -> list[Split]:
    # One shuffle for all classes, so that the split does not depend on their names.
    order = np.random.default_rng(0).permutation(len(split))
    held = np.zeros(len(split), bool)
    for label in np.unique(split.y):
        rows = order[split.y[order] == label]
        held[rows[: round(TEST_SHARE * len(rows))]] = True
    if not held.any():
        raise BootlibError(
            "There are too few images to hold out a test split. Add more, or give one."
        )
    return [split[~held], split[held]]
