"""Whether a target is classes or numbers, and its values as either."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bootlib.support.messages import BootlibError

CLASSIFICATION, REGRESSION = TASKS = ("classification", "regression")
MAX_CLASSES = 1000
ROUNDING = 1e-14  # relative: some dozens of steps of a float64


def is_declared_classes(given: Any) -> bool:
    return isinstance(getattr(given, "dtype", None), pd.CategoricalDtype) and given.notna().all()


def as_numbers(name: str, y: np.ndarray) -> np.ndarray:
    if y.dtype.kind == "U":
        raise BootlibError(f"{name} holds text, such as {str(y[0])!r}. Regression needs numbers.")
    return y.astype(np.float64) + 0.0  # -0.0 becomes 0.0


def as_labels(name: str, y: np.ndarray) -> np.ndarray:
    if y.dtype.kind in "Ubu":
        return y
    if (y % 1 != 0).any():
        raise BootlibError(
            f"{name} holds fractions. Classes must be whole numbers or strings; to predict "
            "numbers, pass --task regression."
        )
    return y.astype(np.int64)


def classes(name: str, labels: np.ndarray, most: float = 0) -> tuple[Any, ...]:
    """The user's own labels, in the order of their names."""
    found = np.unique(labels).tolist()
    if len(found) > max(MAX_CLASSES, most):  # a member stores a number for every example and class
        raise BootlibError(
            f"{name} has {len(found):,} classes, such as {str(labels[0])!r}; the limit is "
            f"{MAX_CLASSES:,}. If it holds quantities, pass --task regression. If not, merge the "
            "rare classes, or check that it is the right target."
        )
    if len(found) < 2:
        raise BootlibError(
            f"{name} has only one class, {str(found[0])!r}. A study needs at least two."
        )
    return tuple(sorted(found, key=lambda label: _natural_order(str(label))))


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


def is_constant(values: np.ndarray) -> np.ndarray:
    """Of each column: whether its values differ by no more than rounding."""
    low = np.fmin.reduce(values, axis=0, initial=np.nan)
    high = np.fmax.reduce(values, axis=0, initial=np.nan)
    is_gap = np.isnan(values)
    # One number, which some rows had in single precision.
    with np.errstate(over="ignore"):
        has_two_precisions = (low.astype(np.float32) == high) | (high.astype(np.float32) == low)
    has_two_precisions &= (low % 1 != 0) & ((values == low) | (values == high) | is_gap).all(0)
    # What a sum leaves where it should give 0, as 0.1 + 0.2 - 0.3 does, is tiny and has few bits.
    has_few_bits = np.frexp(values)[0] * 256 % 1 == 0
    is_zero = ((has_few_bits & (np.abs(values) < ROUNDING)) | is_gap).all(0) & ~is_gap.all(0)
    return (high - low <= ROUNDING * np.abs(high)) | has_two_precisions | is_zero
