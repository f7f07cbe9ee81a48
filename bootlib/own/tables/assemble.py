"""What a table changes in the making of a data set: its targets, its copies and its leaks."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bootlib.data import arrays, targets
from bootlib.data.assemble import Reading, order_and_units
from bootlib.data.dataset import Dataset, Given, Split
from bootlib.data.targets import CLASSIFICATION, REGRESSION, is_declared_classes
from bootlib.own.tables import columns, leaks
from bootlib.own.tables.schema import Schema
from bootlib.own.tables.table import Table
from bootlib.support.messages import BootlibError, counted


@dataclass(frozen=True, kw_only=True)
class TableReading(Reading):
    schema: Schema
    target: str = ""  # its name
    is_typed: bool = True  # whether the source says which cells are text
    dated: dict[str, np.ndarray] = field(default_factory=dict)  # if no option says how to split

    noun = "row"

    def inputs(self) -> tuple[list[Any], list[str], Callable[..., Dataset]]:
        make = partial(Table, schema=self.schema, target=self.target)
        return [each.x for each in self.given], [], make

    def cleaned(self, given: Given, task: str | None) -> np.ndarray:
        return _clean(given.y_name, given.y, task, self.schema.options.decimal, self.is_typed)

    def implied_task(self, y: np.ndarray) -> str:
        if y.dtype.kind in "Ub":
            return CLASSIFICATION
        values = len(np.unique(y))
        if (y % 1 != 0).any() or values > columns.FEW_VALUES:
            return REGRESSION
        if values > 2:
            raise BootlibError(
                f"{self.train.y_name} holds {values} different whole numbers, which could be "
                "classes or quantities. Pass --task classification or --task regression."
            )
        return CLASSIFICATION

    def classes(self, labels: np.ndarray) -> tuple[Any, ...]:
        classes = targets.classes(self.train.y_name, labels)
        if self.schema.is_text and not is_declared_classes(self.train.y):
            _check_spelling(self.train.y_name, labels)
        return classes

    def as_given(self, classes: tuple[Any, ...], numbers: np.ndarray) -> tuple[Any, ...]:
        return classes if self.schema.is_text else super().as_given(classes, numbers)

    def with_copies_found(self, splits: list[Split]) -> tuple[list[Split], list[str]]:
        """Unlike equal images, a table's equal rows need not be copies."""
        rows = Split.joined(replace(split, own=None) for split in splits)
        originals, note = leaks.find(rows.x, rows.y, rows.contents)
        parts = np.split(originals, [len(splits[0])])
        splits = [
            replace(split, originals=part) for split, part in zip(splits, parts, strict=False)
        ]
        return splits, [note] if note and rows.groups is None else []

    def held_out(self, whole: Split, test: Split) -> str:
        if test.times is None:
            self._refuse_leaks(whole)
            return super().held_out(whole, test)
        time = self.schema.options.time
        start = f"{test.times.min():.15g}"
        if time in self.schema.date_columns:
            start = str(columns.of_days(pd.Series(test.times)).min()).removesuffix(" 00:00:00")
        return (
            f"The latest {counted(len(test), 'row')}, with {time!r} from {start} on, are held out."
        )

    def _refuse_leaks(self, whole: Split) -> None:
        """What would flatter a random split of a table, and only its owner can settle."""
        order, units = order_and_units(whole)
        rows = replace(replace(whole, own=None)[order], units=units)
        if rows.groups is None:
            leaks.refuse_multiples(rows.contents, rows.y, rows.units)
        leaks.refuse_row_numbers(rows)
        leaks.refuse_dates(rows, {name: times[order] for name, times in self.dated.items()})


def _clean(
    name: str, given: Any, task: str | None, decimal: str | None, is_typed: bool
) -> np.ndarray:
    """Numbers or strings. Text is read as numbers where it can be, unless it `is_typed` labels."""
    if is_declared_classes(given) and task != REGRESSION:
        return arrays.targets(name, given.astype(given.cat.categories.dtype).to_numpy())
    if not isinstance(given, pd.Series) or given.dtype.kind in "biuf" or given.isna().any():
        return arrays.targets(name, given)
    if task == REGRESSION:
        return columns.convert(given, columns.NUMBERS, decimal)
    text = columns.words(given, literal=True)
    is_truth = columns.matches(text, columns.TRUTH).all()
    if is_truth or columns.kind(given) != columns.NUMBERS:
        return arrays.targets(name, text)
    is_long = columns.matches(text, r"-?\d{16,}").any()  # a float would lose its last digits
    is_label = is_long or (is_typed and not decimal and columns.are_strings(given))
    is_code = columns.matches(text, r"0\d+|\+\d+").any()  # as a number, 007 would lose its zeros
    if task == CLASSIFICATION:
        is_label = is_label or is_code or not columns.matches(text, columns.NUMBER).all()
    elif text.nunique() > columns.FEW_VALUES:
        is_label = False
    if is_label:
        return arrays.targets(name, text)
    return columns.convert(given, columns.NUMBERS, decimal)


def _check_spelling(name: str, labels: np.ndarray) -> None:
    """In a file that people typed, yes and Yes are seldom two classes. Aa and AA may well be."""
    seen: dict[str, str] = {}
    for label in map(str, np.unique(labels)):
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
        if len(plain) > 2 and seen.setdefault(plain, label) != label:
            raise BootlibError(
                f"{name} has both {seen[plain]!r} and {label!r}. Spell them alike or, if they are "
                "two classes, name the target in --categorical."
            )
