"""From a user's inputs and targets to a data set, in an order that depends on content alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from bootlib.data import arrays, folders, splitting, targets
from bootlib.data.dataset import Dataset, Given, Split
from bootlib.data.new_inputs import ImageReader
from bootlib.support.messages import BootlibError, counted

TEST_SHARE = 0.2  # of each class, when the data has no test split


@dataclass(frozen=True)
class Reading:
    """A source's images, as they were read. `own.tables.reading` has a table's."""

    train: Given
    test: Given | None = None
    unused: Sequence[str] = ()  # what the source holds besides
    notes: Sequence[str] = ()
    side: int | None = None  # to resize the images to
    any_size: bool = False  # for a backbone, which will resize them

    noun: ClassVar[str] = "image"

    @property
    def given(self) -> list[Given]:
        return [each for each in (self.train, self.test) if each]

    def inputs(self) -> tuple[list[Any], list[str], Callable[..., Dataset]]:
        """Each split's, any notes on them, and what makes a data set of them."""
        xs, white, notes = [each.x for each in self.given], 255, []
        if not (self.any_size and xs[0].dtype == object):  # those are still files
            xs, white = _images(self.given, self.side, self.any_size)
            if self.train.x.dtype.kind == "f" and arrays.rounding_hurts(self.train.x, white):
                notes.append(
                    "Pixels are rounded to 8 bits, which loses much in so narrow a range: "
                    f"stretch them to [0, {white}]."
                )
        return xs, notes, partial(Dataset, images=ImageReader(xs[0].shape[1:], white, self.side))

    def cleaned(self, given: Given, task: str | None) -> np.ndarray:
        """Its targets, as numbers or strings."""
        return arrays.targets(given.y_name, given.y)

    def implied_task(self, y: np.ndarray) -> str:
        return targets.CLASSIFICATION

    def classes(self, labels: np.ndarray) -> tuple[Any, ...]:
        # A set of images may well have thousands of classes, but then it has several of each.
        return targets.classes(self.train.y_name, labels, most=len(labels) / 5)

    def as_given(self, classes: tuple[Any, ...], numbers: np.ndarray) -> tuple[Any, ...]:
        return targets.as_given(classes, numbers, self.train.y)

    def with_copies_found(self, splits: list[Split]) -> tuple[list[Split], list[str]]:
        """And any notes on them. Equal images are copies as it is."""
        return splits, []

    def held_out(self, whole: Split, test: Split) -> str:
        """In words, how the test split was made."""
        how = f"{TEST_SHARE:.0%}" if test.y.dtype.kind == "f" else f"{TEST_SHARE:.0%} of each class"
        if len(np.unique(test.units)) < len(test):
            how = f"about {TEST_SHARE:.0%}, with copies kept together"
        if test.groups is not None:
            how = f"about {TEST_SHARE:.0%}, in whole groups"
        rows = counted(len(test), self.noun)
        return f"No test split was given, so {rows} ({how}, seed 0) are held out."


def assemble(name: str, reading: Reading, task: str | None, tested: bool = True) -> Any:
    """A `Dataset` of the reading's kind. If it is not `tested`, every example is for training."""
    xs, about_inputs, make = reading.inputs()
    ys, classes = _targets(reading, task)
    for each, x, y in zip(reading.given, xs, ys, strict=True):
        if len(x) != len(y):
            raise BootlibError(
                f"{each.x_name} has {counted(len(x), reading.noun)} but {each.y_name} has "
                f"{counted(len(y), 'label')}. Make them match."
            )

    splits = [_as_split(*each) for each in zip(reading.given, xs, ys, strict=True)]
    splits, about_copies = reading.with_copies_found(splits)
    notes = [*reading.notes, *about_inputs, *about_copies]
    held_out = ""
    if reading.test:
        train, test = (_in_content_order(split) for split in splits)
        if test.groups is None:
            # The user made this split, so its copies are taken to be examples in their own right.
            test = replace(test, units=np.arange(len(test)))
    elif not tested:
        train = _in_content_order(splits[0])
        test = train[:0]
    else:
        train, test = _hold_out(splits[0])
        held_out = reading.held_out(splits[0], test)
        notes.append(held_out)
    if reading.unused:
        notes.append(f"Not used: {', '.join(reading.unused)}.")
    return make(name, classes, train, train[:0], test, " ".join(notes), held_out)


def _targets(reading: Reading, task: str | None) -> tuple[list[np.ndarray], tuple[Any, ...]]:
    """Each split's class numbers and the classes, or its numbers and no classes."""
    train, given = reading.train, reading.given
    if targets.is_declared_classes(train.y):
        task = task or targets.CLASSIFICATION
    task = task or reading.implied_task(reading.cleaned(train, None))
    if task == targets.REGRESSION:
        numbers = [targets.as_numbers(each.y_name, reading.cleaned(each, task)) for each in given]
        if targets.is_constant(numbers[0]):
            raise BootlibError(f"{train.y_name} is the same in every row: nothing can be learnt.")
        return numbers, ()
    labels = [targets.as_labels(each.y_name, reading.cleaned(each, task)) for each in given]
    classes = reading.classes(labels[0])
    pairs = zip(given, labels, strict=True)
    numbers = [targets.class_numbers(each.y_name, own, classes) for each, own in pairs]
    return numbers, reading.as_given(classes, numbers[0])


def _images(given: list[Given], side: int | None, any_size: bool) -> tuple[list[np.ndarray], int]:
    """Each split as uint8 [images, height, width, channels], and the user's value of white."""
    xs = {each.x_name: arrays.channels_last(each.x_name, each.x) for each in given}
    whites = {name: arrays.white(name, x) for name, x in xs.items()}
    if len(set(whites.values())) > 1:
        ranges = ", ".join(f"{name} is in [0, {white}]" for name, white in whites.items())
        raise BootlibError(f"The pixel ranges differ: {ranges}. Save every split in one range.")
    white = whites[given[0].x_name]
    xs = {name: arrays.to_bytes(x, white) for name, x in xs.items()}
    if side:
        xs = {name: arrays.resize(x, side) for name, x in xs.items()}
    shapes = {x.shape[1:] for x in xs.values()}
    height, width, _ = min(shapes)
    fits = any_size or (height in arrays.SIDES and width in arrays.SIDES)
    if len(shapes) > 1 or not fits:
        found = " and ".join(f"{name} {x.shape[1:]}" for name, x in xs.items())
        raise BootlibError(
            f"Images must share one shape, 8 to 128 pixels a side; found {found}. "
            "Resize them with --size, such as --size 32."
        )
    return list(xs.values()), white


def _as_split(given: Given, x: Any, y: np.ndarray) -> Split:
    rows = np.arange(len(y))
    contents = splitting.content_hashes(x)
    are_files = isinstance(x, np.ndarray) and x.dtype == object
    return Split(
        x=x,
        y=y,
        ids=rows if given.ids is None else given.ids,
        positions=rows if given.positions is None else given.positions,
        contents=contents,
        originals=folders.pixel_hashes(x) if are_files else contents,
        units=rows,
        groups=given.groups,
        own=given.own,
        times=given.times,
    )


def order_and_units(split: Split) -> tuple[np.ndarray, np.ndarray]:
    """The order of the rows by content, and in that order their units. Groups alone make those."""
    y = split.y
    if split.groups is None and len(np.unique(split.originals)) > len(np.unique(split.contents)):
        y = splitting.nameless(y, split.contents)  # equal inputs are parted, but not by any name
    order = splitting.content_order(split.contents, y, split.groups)
    key = split.originals if split.groups is None else split.groups
    return order, splitting.units(key[order])


def _in_content_order(split: Split) -> Split:
    order, units = order_and_units(split)
    return replace(split[order], units=units)


def _hold_out(split: Split) -> tuple[Split, Split]:
    order, units = order_and_units(split)
    if split.times is None:
        held = _at_random(units, split.strata[order])
    elif split.times.min() == split.times.max():
        raise BootlibError("time is the same in every row, so none is later than another.")
    else:
        held = splitting.latest(split.times[order], TEST_SHARE)
    train = replace(split[order[~held]], units=units[~held])
    test = replace(split[order[held]], units=units[held])
    return train, test


def _at_random(units: np.ndarray, strata: np.ndarray) -> np.ndarray:
    held = splitting.hold_out(units, strata, TEST_SHARE)
    has_links = units.max() + 1 < len(units)
    if len(np.unique(units[held])) < (2 if has_links else 1):
        raise BootlibError(
            f"There are too few examples to hold out a test split: {len(units):,}, of which "
            f"{units.max() + 1:,} are independent once copies or groups are kept together. "
            "Add more, or give a test split."
        )
    return held
