"""A data set, its splits and its subsets."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bootlib.data import catalogue
from bootlib.messages import BootlibError, some


@dataclass(frozen=True, eq=False)
class Split:
    x: np.ndarray  # uint8 [examples, height, width, channels]
    y: np.ndarray  # class numbers

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray | slice) -> "Split":
        return Split(self.x[rows], self.y[rows])

    def balanced_order(self) -> np.ndarray:
        """An order of the rows in which every prefix keeps the class balance."""
        position = np.empty(len(self))
        for label in np.unique(self.y):
            rows = np.flatnonzero(self.y == label)
            position[rows] = np.arange(len(rows)) / len(rows)
        return np.argsort(position, kind="stable")

    def head(self, examples: int | None) -> "Split":
        return self[np.sort(self.balanced_order()[:examples])]


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    classes: tuple[str, ...]
    train: Split
    validation: Split
    test: Split
    note: str = ""  # what bootlib decided about the data, for the user to check

    @property
    def title(self) -> str:
        return catalogue.title(self.name)

    @property
    def splits(self) -> dict[str, Split]:
        return {"train": self.train, "validation": self.validation, "test": self.test}

    @property
    def shape(self) -> tuple[int, ...]:
        return self.train.x.shape[1:]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of pixels and labels. Names and file formats do not enter it."""
        digest = hashlib.sha256(str(len(self.classes)).encode())
        for split in self.splits.values():
            digest.update(str(split.x.shape).encode())
            digest.update(split.y.astype("<i8").tobytes())
            digest.update(np.ascontiguousarray(split.x).data)
        return digest.hexdigest()[:16]

    def describe(self, available: int) -> str:
        classes = f"{len(self.classes)} classes"
        if self.name not in catalogue.KNOWN:
            classes += f" ({some(self.classes, 3)})"
        return (
            f"{len(self.train):,} of {available:,} training images, "
            f"{len(self.test):,} test images, {classes}. {self.note}"
        ).strip()

    def check_room(self, train_size: int, validation: int) -> None:
        """Refuse sizes that a user asked for, and the data cannot give."""
        available = len(self.train) - validation
        if available < len(self.classes):
            raise BootlibError(
                f"validation is {validation}, of {len(self.train):,} training images. Lower it."
            )
        if train_size > available:
            raise BootlibError(
                f"train_size is {train_size}, but there are {available:,} training images. "
                "Lower it."
            )

    def subset(self, train: int | None, test: int | None = None, validation: int = 0) -> "Dataset":
        """At most this many examples, class-balanced, after `validation` are held out."""
        order = self.train.balanced_order()
        available, held_out = np.split(order, [len(order) - validation])
        chosen = available[:train]
        if len(chosen) < len(self.classes):
            raise BootlibError(
                f"train_size leaves fewer images than the {len(self.classes)} classes. Raise it."
            )
        return replace(
            self,
            train=self.train[np.sort(chosen)],
            validation=self.train[np.sort(held_out)],
            test=self.test.head(test),
        )

    def with_label_noise(self, share: float, seed: int) -> "Dataset":
        """Move this share of the training labels to another class, chosen uniformly."""
        rng = np.random.default_rng(seed)
        y = self.train.y.copy()
        classes = len(self.classes)
        rows = rng.permutation(len(y))[: round(share * len(y))]
        y[rows] = (y[rows] + rng.integers(1, classes, len(rows))) % classes
        return replace(self, train=replace(self.train, y=y))
