"""A data set, its splits and its subsets."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from bootlib.data import catalogue, splitting, targets
from bootlib.support.messages import BootlibError, counted, some

FEW_UNITS = 10


@dataclass(frozen=True)
class Given:
    """One split as it was read, and what the user calls its two parts."""

    x: Any
    y: Any
    x_name: str
    y_name: str
    ids: np.ndarray | None = None  # file names or row labels; by default, positions
    groups: np.ndarray | None = None
    own: Any = None  # as in `Split`
    positions: np.ndarray | None = None  # in the source, if some of its rows are left out
    times: np.ndarray | None = None


class Examples(NamedTuple):
    """New ones, to predict on."""

    x: Any
    ids: np.ndarray  # file names, row labels or positions
    own: Any = None  # as in `Split`
    is_empty: np.ndarray | None = None  # for each id: whether it is a row that `x` leaves out


class Reader(Protocol):
    def read(self, source: Any) -> Examples:
        """Bring an array, a DataFrame or a path to the form of a data set's own examples."""


@dataclass(frozen=True, eq=False)
class Split:
    x: Any  # uint8 images [examples, height, width, channels], or a DataFrame
    y: np.ndarray  # class numbers, or float64 in regression
    ids: np.ndarray  # the user's own: each example's file name, row label or position
    positions: np.ndarray  # in the user's table, arrays or list of files
    contents: np.ndarray  # a hash of each input
    originals: np.ndarray  # examples with the same value are copies
    units: np.ndarray  # those with the same number share a group or, without groups, are copies
    groups: np.ndarray | None = None  # the user's, which are resampled whole
    own: Any = None  # a table's `x` with the user's names and types, for their estimator
    times: np.ndarray | None = None  # if the user named a column of them
    folds: np.ndarray | None = None  # which fold tested each, if several folds' tests are pooled

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray | slice) -> "Split":
        return Split(*(_take(getattr(self, field.name), rows) for field in fields(self)))

    @staticmethod
    def joined(splits: Iterable["Split"]) -> "Split":
        parts = [[getattr(split, field.name) for field in fields(split)] for split in splits]
        return Split(*(_join(values) for values in zip(*parts, strict=True)))

    @property
    def strata(self) -> np.ndarray:
        """The classes. Regression has one stratum."""
        return np.zeros(len(self), int) if self.y.dtype.kind == "f" else self.y

    @cached_property
    def group_numbers(self) -> np.ndarray | None:
        """From 0, in the order of the rows, so that the groups' names do not matter."""
        return None if self.groups is None else pd.factorize(self.groups)[0]

    def given_order(self) -> np.ndarray:
        """The order of the rows that the user had them in, or that of their times."""
        return np.lexsort([self.positions] if self.times is None else [self.positions, self.times])

    def balanced_order(self) -> np.ndarray:
        """An order of the rows in which every prefix keeps the class balance."""
        position = np.empty(len(self))
        for stratum in np.unique(self.strata):
            rows = np.flatnonzero(self.strata == stratum)
            position[rows] = np.arange(len(rows)) / len(rows)
        return np.argsort(position, kind="stable")

    def head(self, examples: int | None) -> "Split":
        if examples is None or examples >= len(self):
            return self
        return self[np.sort(self.balanced_order()[:examples])]


def _take(values: Any, rows: np.ndarray | slice) -> Any:
    if isinstance(values, pd.DataFrame):
        return values.iloc[rows].reset_index(drop=True)
    return None if values is None else values[rows]


def _join(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], pd.DataFrame):
        return pd.concat([part for part in parts if len(part)], ignore_index=True)
    return None if parts[0] is None else np.concatenate(parts)


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    classes: tuple[Any, ...]  # the user's own labels; none in regression
    train: Split
    validation: Split
    test: Split
    note: str = ""  # what bootlib read and decided, for the user to check
    held_out: str = ""  # the note's sentence on the test split, if bootlib made that
    target: str = ""  # its name in a table
    images: Any = None  # the `Reader` of new ones

    is_table: ClassVar[bool] = False  # see `own.tables.table`
    noun: ClassVar[str] = "image"

    @property
    def title(self) -> str:
        return catalogue.title(self.name)

    @property
    def task(self) -> str:
        return targets.CLASSIFICATION if self.classes else targets.REGRESSION

    @property
    def splits(self) -> dict[str, Split]:
        return {"train": self.train, "validation": self.validation, "test": self.test}

    @property
    def shape(self) -> tuple[int, ...]:
        return self.train.x.shape[1:]

    @property
    def image_bytes(self) -> int:
        return sum(split.x.nbytes for split in self.splits.values())

    @cached_property
    def fingerprint(self) -> str:
        """A hash of inputs, targets and groups. Names and file formats do not enter it."""
        return self._digest().hexdigest()[:16]

    def _digest(self) -> Any:
        digest = hashlib.sha256(str(len(self.classes)).encode())
        for split in self.splits.values():
            digest.update(str(split.x.shape).encode())
            digest.update(split.y.astype("<i8" if self.classes else "<f8").tobytes())
            digest.update(np.ascontiguousarray(self._inputs(split)).data)
            if split.group_numbers is not None:
                digest.update(split.group_numbers.astype("<i8").tobytes())
        return digest

    def _inputs(self, split: Split) -> np.ndarray:
        return split.x

    def reader(self) -> Reader:
        return self.images

    def facts(self, path: str | None, has_usual_recipe: bool) -> dict[str, Any]:
        """What a report says of how it was read."""
        return {}

    def few(self, count: int) -> Self:
        """Enough of it to time a step on."""
        return replace(self, train=self.train[:count], validation=self.test[:0], test=self.test[:0])

    def describe(self, available: int) -> str:
        task = self.task
        if self.classes:
            task += f" into {len(self.classes)} classes"
        if self.classes and self.name not in catalogue.KNOWN:
            task += f" ({some(self.classes, 3)})"
        return (
            f"{task}, {len(self.train):,} of {available:,} training {self.noun}s, "
            f"{len(self.test):,} test {self.noun}s. {self.note}"
        ).strip()

    def doubts(self) -> Iterator[str]:
        """What in the splits could mislead."""
        yield from self.doubts_about_training()
        yield from self.doubts_about_testing()

    def doubts_about_testing(self) -> Iterator[str]:
        train, test = self.train, self.test
        if (independent := len(np.unique(test.units))) < min(FEW_UNITS, len(test)):
            yield (
                f"The test set has only {counted(independent, 'independent group')} of "
                f"{self.noun}s, so its intervals are wide and unsure."
            )
        if absent := np.setdiff1d(train.strata, test.strata).tolist():
            yield f"The test set lacks the class {some(self.classes[number] for number in absent)}."

    def doubts_about_training(self) -> Iterator[str]:
        train, test = self.train, self.test
        if copies := len(train) - len(np.unique(train.originals)):
            yield (
                f"{copies:,} of {len(train):,} training {self.noun}s have the same input as "
                "another, and are taken for copies. A unique fraction counts them as different "
                "points."
            )
        _, counts = np.unique(np.concatenate([train.units, test.units]), return_counts=True)
        too_many = max(counts.sum() / FEW_UNITS, FEW_UNITS * counts.mean())
        if self.held_out and counts.max() > too_many:
            yield (
                f"{counts.max():,} {self.noun}s stay together as copies or as one group, so the "
                "test set is unlike the training set. If they are independent, give --group a "
                "column of row numbers."
            )
        if seen := np.isin(test.originals, train.originals).sum():
            yield (
                f"{seen:,} of {len(test):,} test {self.noun}s are copies of a training input: "
                "that overlap flatters the scores."
            )
        if absent := np.setdiff1d(test.strata, train.strata).tolist():
            names = some(self.classes[number] for number in absent)
            yield f"The training set lacks the class {names}."

    def check_room(self, train_size: int, validation: int) -> None:
        """Refuse sizes that a user asked for, and the data cannot give."""
        available = len(self.train) - validation
        if available < max(len(self.classes), 2):
            raise BootlibError(
                f"validation is {validation}, of {len(self.train):,} training {self.noun}s. "
                "Lower it."
            )
        if train_size > available:
            raise BootlibError(
                f"train_size is {train_size}, but there are {available:,} training {self.noun}s. "
                "Lower it."
            )

    def subset(self, train: int | None, test: int | None = None, validation: int = 0) -> Self:
        """At most this many examples, class-balanced, after `validation` are held out."""
        order = self.train.balanced_order()
        held = splitting.last_units(self.train.units, order, validation)
        chosen = order[~held[order]][:train]
        if len(chosen) < max(len(self.classes), 2):
            least = f"the {len(self.classes)} classes" if self.classes else "two"
            raise BootlibError(f"train_size leaves fewer {self.noun}s than {least}. Raise it.")
        kept = self.train if len(chosen) == len(order) else self.train[np.sort(chosen)]
        return replace(self, train=kept, validation=self.train[held], test=self.test.head(test))

    def folds(self, count: int) -> list[Self]:
        """Data sets that between them test each example once, and train on all the others.

        The folds are stratified, and keep copies and groups together. They depend neither on the
        order of the rows nor on the classes' names. A unit has the same number in all of them.
        """
        if self.test.times is not None:
            raise BootlibError(
                "folds would train on later rows than they test, and time forbids that. "
                "Leave out --folds or --time."
            )
        if not self.held_out:
            raise BootlibError(
                f"{self.title} has a test split of its own, and folds make theirs. "
                "Leave out --folds, or give all the examples as one set."
            )
        if count < 2:
            raise BootlibError(f"folds must be at least 2, not {count}.")
        pool = Split.joined(self.splits.values())
        independent = len(np.unique(pool.units))
        if independent < 2 * count:
            raise BootlibError(
                f"{count} folds need {2 * count} independent {self.noun}s or groups, and there are "
                f"{independent:,}. Lower --folds, or add examples."
            )
        y = splitting.nameless(pool.y, pool.contents)
        order = splitting.content_order(pool.contents, y, pool.groups)
        fold_of = splitting.folds(pool.units[order], y[order], count)

        how = "stratified"
        if independent < len(pool):
            how += ", with copies kept together" if pool.groups is None else ", in whole groups"
        said = f"Each of the {len(pool):,} {self.noun}s is tested in one of {count} folds ({how})."
        common = replace(self, validation=pool[:0], note=self.note.replace(self.held_out, said))
        tested = [fold_of == fold for fold in range(count)]
        return [
            replace(common, train=pool[order[~rows]], test=pool[order[rows]], held_out=said)
            for rows in tested
        ]

    def disjoint(self, examples: int, count: int) -> list[Self]:
        """Up to `count` class-balanced training sets that share no example, nor a copy of one.

        Without copies, the first is `subset(examples)`.
        """
        order = self.train.balanced_order()
        order = order[~pd.Index(self.train.units[order]).duplicated()]
        count = min(count, len(order) // examples)
        parts = order[: count * examples].reshape(count, examples)
        return [replace(self, train=self.train[np.sort(rows)]) for rows in parts]

    def with_target_noise(self, deviation: float, seed: int) -> Self:
        """Add Gaussian noise to the training targets."""
        noise = deviation * np.random.default_rng(seed).standard_normal(len(self.train))
        return replace(self, train=replace(self.train, y=self.train.y + noise))

    def with_label_noise(self, share: float, seed: int) -> Self:
        """Move this share of the training labels to another class, chosen uniformly."""
        rng = np.random.default_rng(seed)
        y = self.train.y.copy()
        classes = len(self.classes)
        rows = rng.permutation(len(y))[: round(share * len(y))]
        y[rows] = (y[rows] + rng.integers(1, classes, len(rows))) % classes
        return replace(self, train=replace(self.train, y=y))
