"""Whether a target is classes or numbers, and its values as either."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from bootlib.data import arrays, cells, columns
from bootlib.messages import BootlibError

CLASSIFICATION, REGRESSION = TASKS = ("classification", "regression")
MAX_CLASSES = 1000


def is_declared_classes(given: Any) -> bool:
    return isinstance(getattr(given, "dtype", None), pd.CategoricalDtype) and given.notna().all()


def clean(
    name: str, given: Any, task: str | None, decimal: str | None, is_typed: bool
) -> np.ndarray:
    """Numbers or strings. Text is read as numbers where it can be, unless it `is_typed` labels."""
    if is_declared_classes(given) and task != REGRESSION:
        return arrays.targets(name, given.astype(given.cat.categories.dtype).to_numpy())
    if not isinstance(given, pd.Series) or given.dtype.kind in "biuf" or given.isna().any():
        return arrays.targets(name, given)
    if task == REGRESSION:
        return columns.convert(given, columns.NUMBERS, decimal)
    text = cells.words(given, literal=True)
    is_truth = cells.matches(text, columns.TRUTH).all()
    if is_truth or columns.kind(given) != columns.NUMBERS:
        return arrays.targets(name, text)
    is_long = cells.matches(text, r"-?\d{16,}").any()  # a float would lose its last digits
    is_label = is_long or (is_typed and not decimal and cells.are_strings(given))
    is_code = cells.matches(text, r"0\d+|\+\d+").any()  # as a number, 007 would lose its zeros
    if task == CLASSIFICATION:
        is_label = is_label or is_code or not cells.matches(text, columns.NUMBER).all()
    elif text.nunique() > columns.FEW_VALUES:
        is_label = False
    if is_label:
        return arrays.targets(name, text)
    return columns.convert(given, columns.NUMBERS, decimal)


def decide(name: str, y: np.ndarray, is_table: bool) -> str:
    """The task that the target implies."""
    if y.dtype.kind in "Ub":
        return CLASSIFICATION
    is_whole = (y % 1 == 0).all()
    values = len(np.unique(y))
    if is_whole and (values <= 2 or not is_table):
        return CLASSIFICATION
    if not is_table:
        raise BootlibError(
            f"{name} holds fractions. Labels must be whole numbers or strings; to predict "
            "numbers, pass --task regression."
        )
    if is_whole and values <= columns.FEW_VALUES:
        raise BootlibError(
            f"{name} holds {values} different whole numbers, which could be classes or "
            "quantities. Pass --task classification or --task regression."
        )
    return REGRESSION


def as_numbers(name: str, y: np.ndarray) -> np.ndarray:
    if y.dtype.kind == "U":
        raise BootlibError(f"{name} holds text, such as {str(y[0])!r}. Regression needs numbers.")
    return y.astype(np.float64) + 0.0  # -0.0 becomes 0.0


def as_labels(name: str, y: np.ndarray) -> np.ndarray:
    if y.dtype.kind in "Ubu":
        return y
    if (y % 1 != 0).any():
        raise BootlibError(f"{name} holds fractions. Classes must be whole numbers or strings.")
    return y.astype(np.int64)


def classes(name: str, labels: np.ndarray) -> tuple[Any, ...]:
    """The user's own labels, in the order of their names."""
    found = sorted(np.unique(labels).tolist(), key=lambda label: _natural_order(str(label)))
    if len(found) < 2:
        raise BootlibError(
            f"{name} has only one class, {str(found[0])!r}. A study needs at least two."
        )
    return tuple(found)


def check_spelling(name: str, labels: np.ndarray) -> None:
    """In a file that people typed, yes and Yes are seldom two classes. Aa and AA may well be."""
    seen: dict[str, str] = {}
    for label in map(str, np.unique(labels)):
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().rstrip(".").split())
        if len(plain) > 2 and seen.setdefault(plain, label) != label:
            raise BootlibError(
                f"{name} has both {seen[plain]!r} and {label!r}. Spell them alike or, if they are "
                "two classes, name the target in --categorical."
            )


def check_class_count(name: str, labels: np.ndarray, is_table: bool) -> None:
    """Each member stores a number for every example and class."""
    count = len(np.unique(labels))
    # A set of images may well have thousands of classes, but then it has several of each.
    if count > MAX_CLASSES and (is_table or count > len(labels) / 5):
        raise BootlibError(
            f"{name} has {count:,} classes, such as {str(labels[0])!r}; the limit is "
            f"{MAX_CLASSES:,}. If it holds quantities, pass --task regression. If not, merge the "
            "rare classes, or check that it is the right target."
        )


def as_given(classes: tuple[Any, ...], numbers: np.ndarray, given: Any) -> tuple[Any, ...]:
    """The classes as the user has them, where reading changed that: "1" is not 1."""
    labels = np.ravel(given) if isinstance(given, pd.Series | pd.DataFrame | np.ndarray) else None
    if labels is None or labels.dtype != object or len(labels) != len(numbers):
        return classes
    spellings = pd.Series(labels, dtype=object).groupby(numbers).unique()
    found = [min(each, key=lambda label: (len(str(label)), str(label))) for each in spellings]
    return tuple(label.item() if isinstance(label, np.generic) else label for label in found)


def class_numbers(name: str, labels: np.ndarray, known: tuple[Any, ...]) -> np.ndarray:
    number_of = {_name(label): number for number, label in enumerate(known)}
    try:
        return np.array([number_of[_name(label)] for label in labels.tolist()])
    except KeyError as unseen:
        raise BootlibError(
            f"{name} has the class {unseen}, which the training set lacks. Add or remove it."
        ) from None


def _name(label: object) -> str:
    """One split's True is another's 1."""
    return str(int(label)) if isinstance(label, bool) else str(label)


def _natural_order(label: str) -> tuple[int, int, str]:
    """Folders named 2 and 10 must sort like the labels 2 and 10."""
    if re.fullmatch(r"-?\d+", label):
        return 0, int(label), label
    return 1, 0, label
