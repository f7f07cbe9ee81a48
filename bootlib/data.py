"""A data set in an order that depends on its content alone, and its subsets."""

import hashlib
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bootlib import arrays
from bootlib.inputs import BootlibError

TEST_SHARE = 0.2  # of each class, when the data has no test split


@dataclass(frozen=True, eq=False)
class Split:
    """uint8 images [examples, height, width, channels] and their class numbers."""

    x: np.ndarray
    y: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray | slice) -> "Split":
        return Split(self.x[rows], self.y[rows])

    def by_content(self) -> "Split":
        """Rows sorted by a hash of their pixels, so that every copy of the data agrees."""
        hashes = [hashlib.sha256(image.tobytes()).digest() for image in self.x]
        return self[np.lexsort((self.y, np.array(hashes)))]

    def balanced_order(self) -> np.ndarray:
        """An order of the rows in which every prefix keeps the class balance."""
        position = np.empty(len(self))
        for label in np.unique(self.y):
            rows = np.flatnonzero(self.y == label)
            position[rows] = np.arange(len(rows)) / len(rows)
        return np.argsort(position, kind="stable")

    def head(self, size: int | None) -> "Split":
        return self[np.sort(self.balanced_order()[:size])]


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    classes: tuple[str, ...]
    train: Split
    validation: Split
    test: Split
    note: str = ""  # what bootlib decided about the data, for the user to check

    @property
    def shape(self) -> tuple[int, ...]:
        return self.train.x.shape[1:]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of pixels and labels. Names and file formats do not enter it."""
        digest = hashlib.sha256(str(len(self.classes)).encode())
        for split in (self.train, self.validation, self.test):
            digest.update(str(split.x.shape).encode() + split.y.astype("<i8").tobytes())
            digest.update(np.ascontiguousarray(split.x).data)
        return digest.hexdigest()[:16]

    def subset(self, train: int | None, test: int | None = None, validation: int = 0) -> "Dataset":
        """At most this many images, class-balanced. `validation` more are held out of the training set."""
        order = self.train.balanced_order()
        kept = len(order) - validation
        if min(kept, train or kept) < len(self.classes):
            raise BootlibError(f"train_size leaves fewer images than the {len(self.classes)} classes. Raise it.")
        return replace(
            self,
            train=self.train[np.sort(order[:kept][:train])],
            validation=self.train[np.sort(order[kept:])],
            test=self.test.head(test),
        )

    def with_label_noise(self, share: float, seed: int) -> "Dataset":
        """Move this share of the training labels to another class, chosen uniformly."""
        rng, y, classes = np.random.default_rng(seed), self.train.y.copy(), len(self.classes)
        rows = rng.permutation(len(y))[: round(share * len(y))]
        y[rows] = (y[rows] + rng.integers(1, classes, len(rows))) % classes
        return replace(self, train=Split(self.train.x, y))


def from_arrays(name: str, given: dict[str, np.ndarray], size: int | None = None) -> Dataset:
    """Check and order a data set. `given` holds, under the user's own names and in this order, the
    training images and labels, then the test images and labels if there are any."""
    keys = list(given)
    xs = arrays.images({key: given[key] for key in keys[::2]})
    ys = [arrays.labels(key, given[key]) for key in keys[1::2]]
    for x_key, x, y_key, y in zip(keys[::2], xs, keys[1::2], ys, strict=True):
        if len(x) != len(y):
            raise BootlibError(f"{x_key} has {len(x)} images but {y_key} has {len(y)} labels. Make them match.")
    xs = [arrays.resize(x, size) for x in xs] if size else xs
    if xs[0].shape[1:] != xs[-1].shape[1:] or not all(side in arrays.SIDES for side in xs[0].shape[1:3]):
        shapes = " and ".join(f"{key} {x.shape[1:]}" for key, x in zip(keys[::2], xs, strict=True))
        raise BootlibError(
            f"Images must share one shape, 8 to 128 pixels a side; found {shapes}. "
            "Resize them with --size, such as --size 32."
        )
    classes = tuple(sorted({str(label) for label in ys[0]}, key=_natural))
    if len(classes) < 2:
        raise BootlibError(f"{keys[1]} has only one class, {classes[0]!r}. A study needs at least two.")
    if unseen := sorted({str(label) for label in ys[-1]} - set(classes)):
        raise BootlibError(f"{keys[-1]} has the class {unseen[0]!r}, which {keys[1]} lacks. Add or remove it.")
    numbers = {label: number for number, label in enumerate(classes)}
    splits = [
        Split(x, np.array([numbers[str(label)] for label in y])).by_content() for x, y in zip(xs, ys, strict=True)
    ]
    if len(splits) == 2:
        return Dataset(name, classes, splits[0], splits[0][:0], splits[1])
    train, test = _hold_out(splits[0])
    note = f"No test split was given, so {len(test):,} images ({TEST_SHARE:.0%} of each class, seed 0) are held out."
    return Dataset(name, classes, train, train[:0], test, note)


def _natural(label: str) -> tuple[int, int, str]:
    # Folders named 2 and 10 must sort like the labels 2 and 10.
    return (0, int(label), label) if re.fullmatch(r"-?\d+", label) else (1, 0, label)


def _hold_out(split: Split) -> tuple[Split, Split]:
    # One shuffle for all classes, so that the split does not depend on their names.
    order, held = np.random.default_rng(0).permutation(len(split)), np.zeros(len(split), bool)
    for label in np.unique(split.y):
        rows = order[split.y[order] == label]
        held[rows[: round(TEST_SHARE * len(rows))]] = True
    if not held.any():
        raise BootlibError("There are too few images to hold out a test split. Add more, or give one.")
    return split[~held], split[held]
