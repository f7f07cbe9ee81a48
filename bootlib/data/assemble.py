"""From a user's inputs and targets to a data set, in an order that depends on content alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bootlib.data import arrays, columns, copies, dates, ordering, pictures, splitting, targets
from bootlib.data.dataset import Dataset, Split
from bootlib.messages import BootlibError, counted

TEST_SHARE = 0.2  # of each class, when the data has no test split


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


@dataclass(frozen=True)
class Reading:
    train: Given
    test: Given | None = None
    unused: Sequence[str] = ()  # what the source holds besides
    notes: Sequence[str] = ()
    schema: Any = None  # a table's
    target: str = ""  # its name
    any_size: bool = False  # of images, which a backbone will resize
    is_typed: bool = True  # whether the source says which cells are text
    dated: dict[str, np.ndarray] = field(default_factory=dict)  # if no option says how to split


def assemble(
    name: str, reading: Reading, side: int | None, task: str | None, tested: bool = True
) -> Dataset:
    """If it is not `tested`, every example is for training."""
    given = [each for each in (reading.train, reading.test) if each]
    notes = list(reading.notes)
    xs, white = [each.x for each in given], 255
    are_files = reading.any_size and xs[0].dtype == object
    if not (reading.schema or are_files):
        xs, white = _images(given, side, reading.any_size)
        if reading.train.x.dtype.kind == "f" and arrays.rounding_hurts(reading.train.x, white):
            notes.append(
                "Pixels are rounded to 8 bits, which loses much in so narrow a range: "
                f"stretch them to [0, {white}]."
            )
    ys, classes = _targets(given, reading, task)
    for each, x, y in zip(given, xs, ys, strict=True):
        if len(x) != len(y):
            noun = "row" if reading.schema else "image"
            raise BootlibError(
                f"{each.x_name} has {counted(len(x), noun)} but {each.y_name} has "
                f"{counted(len(y), 'label')}. Make them match."
            )

    splits = [_as_split(*each) for each in zip(given, xs, ys, strict=True)]
    if reading.schema:
        splits, about_copies = _with_copies_found(splits)
        notes += about_copies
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
        if reading.schema and test.times is None:
            _refuse_leaks(splits[0], reading)
        held_out = _held_out_note(test, bool(classes), reading.schema)
        notes.append(held_out)
    if reading.unused:
        notes.append(f"Not used: {', '.join(reading.unused)}.")
    return Dataset(
        name=name,
        classes=classes,
        train=train,
        validation=train[:0],
        test=test,
        note=" ".join(notes),
        schema=reading.schema,
        white=white,
        target=reading.target,
        held_out=held_out,
    )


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


def _targets(
    given: list[Given], reading: Reading, task: str | None
) -> tuple[list[np.ndarray], tuple[Any, ...]]:
    """Each split's class numbers and the classes, or its numbers and no classes."""
    is_table = reading.schema is not None
    decimal = reading.schema.options.decimal if is_table else None

    def clean(each: Given) -> np.ndarray:
        if is_table:
            return targets.clean(each.y_name, each.y, task, decimal, reading.is_typed)
        return arrays.targets(each.y_name, each.y)

    train = reading.train
    if targets.is_declared_classes(train.y):
        task = task or targets.CLASSIFICATION
    task = task or targets.decide(train.y_name, clean(train), is_table)
    if task == targets.REGRESSION:
        numbers = [targets.as_numbers(each.y_name, clean(each)) for each in given]
        if columns.is_constant(numbers[0]):
            raise BootlibError(f"{train.y_name} is the same in every row: nothing can be learnt.")
        return numbers, ()
    labels = [targets.as_labels(each.y_name, clean(each)) for each in given]
    targets.check_class_count(train.y_name, labels[0], is_table)
    classes = targets.classes(train.y_name, labels[0])
    pairs = zip(given, labels, strict=True)
    numbers = [targets.class_numbers(each.y_name, own, classes) for each, own in pairs]
    if not (is_table and reading.schema.is_text):
        classes = targets.as_given(classes, numbers[0], train.y)
    elif not targets.is_declared_classes(train.y):
        targets.check_spelling(train.y_name, labels[0])
    return numbers, classes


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
        originals=pictures.pixel_hashes(x) if are_files else contents,
        units=rows,
        groups=given.groups,
        own=given.own,
        times=given.times,
    )


def _with_copies_found(splits: list[Split]) -> tuple[list[Split], list[str]]:
    """Unlike equal images, a table's equal rows need not be copies."""
    rows = Split.joined(replace(split, own=None) for split in splits)
    originals, note = copies.find(rows.x, rows.y, rows.contents)
    parts = np.split(originals, [len(splits[0])])
    splits = [replace(split, originals=part) for split, part in zip(splits, parts, strict=False)]
    return splits, [note] if note and rows.groups is None else []


def _order_and_units(split: Split) -> tuple[np.ndarray, np.ndarray]:
    """The order of the rows by content, and in that order their units. Groups alone make those."""
    y = split.y
    if split.groups is None and len(np.unique(split.originals)) > len(np.unique(split.contents)):
        y = splitting.nameless(y, split.contents)  # equal inputs are parted, but not by any name
    order = splitting.content_order(split.contents, y, split.groups)
    key = split.originals if split.groups is None else split.groups
    return order, splitting.units(key[order])


def _in_content_order(split: Split) -> Split:
    order, units = _order_and_units(split)
    return replace(split[order], units=units)


def _hold_out(split: Split) -> tuple[Split, Split]:
    order, units = _order_and_units(split)
    if split.times is None:
        held = _at_random(units, split.strata[order])
    else:
        held = _latest(split.times[order])
    train = replace(split[order[~held]], units=units[~held])
    test = replace(split[order[held]], units=units[held])
    return train, test


def _refuse_leaks(whole: Split, reading: Reading) -> None:
    """What would flatter a random split of a table, and only its owner can settle."""
    order, units = _order_and_units(whole)
    rows = replace(replace(whole, own=None)[order], units=units)
    if rows.groups is None:
        copies.refuse_multiples(rows.contents, rows.y, rows.units)
    ordering.refuse_row_numbers(rows)
    ordering.refuse_dates(rows, {name: times[order] for name, times in reading.dated.items()})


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


def _latest(times: np.ndarray) -> np.ndarray:
    if times.min() == times.max():
        raise BootlibError("time is the same in every row, so none is later than another.")
    return splitting.latest(times, TEST_SHARE)


def _held_out_note(test: Split, has_classes: bool, schema: Any) -> str:
    rows = counted(len(test), "row" if schema else "image")
    if test.times is not None:
        time = schema.options.time
        start = f"{test.times.min():.15g}"
        if time in schema.date_columns:
            start = str(dates.of_days(pd.Series(test.times)).min()).removesuffix(" 00:00:00")
        return f"The latest {rows}, with {time!r} from {start} on, are held out."
    how = f"{TEST_SHARE:.0%} of each class" if has_classes else f"{TEST_SHARE:.0%}"
    if len(np.unique(test.units)) < len(test):
        how = f"about {TEST_SHARE:.0%}, with copies kept together"
    if test.groups is not None:
        how = f"about {TEST_SHARE:.0%}, in whole groups"
    return f"No test split was given, so {rows} ({how}, seed 0) are held out."
