"""Numbers and outcomes in words. All are plain text."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bootlib.messages import listed

UNRESOLVED = "not resolved"
METRICS = {
    "accuracy": "Accuracy",
    "nll": "NLL",
    "brier": "Brier score",
    "ece": "ECE",
    "gap": "Confidence − accuracy",
    "class_ece": "Class-conditional ECE",
    "sce": "SCE",
    "tace": "TACE",
}


def effect(row: Any, signed: bool = True) -> str:
    """A row's value and interval. Accuracies are in points, or in percent if they are levels."""
    value, low, high = row.value, row.low, row.high
    if row.metric.startswith(("accuracy", "error", "bias")):
        value, low, high = 100 * value, 100 * low, 100 * high
        digits = 2
        unit = " points" if signed else "%"
    else:
        digits = _digits(high - low)
        unit = ""
    sign = "+" if signed else ""
    text = f"{value:{sign}z.{digits}f}{unit}"
    if not pd.isna(low):
        text += f" [{low:{sign}.{digits}f}, {high:{sign}.{digits}f}]"
    return text.replace("-", "−")


def _digits(width: float) -> int:
    """Enough decimals for two digits of an interval's width."""
    if not width > 0:
        return 4
    for digits in (2, 3, 4):
        if width >= 10.0 ** (1 - digits):
            return digits
    return 5


def direction(row: Any, up: str = "higher", down: str = "lower", neither: str = UNRESOLVED) -> str:
    """The side of zero that the row's whole interval is on."""
    if row.low > 0:
        return up
    if row.high < 0:
        return down
    return neither


def change(row: Any) -> str:
    return f"{direction(row, neither='not measurably different')} ({effect(row)})"


def fraction_name(fraction: float) -> str:
    return "deep" if fraction == 1 else f"{fraction:g}"


def by_outcome(outcomes: Mapping[str, str], preposition: str = "on") -> str:
    """From each place's outcome to "x on a and b; y on c"."""
    places: dict[str, list[str]] = {}
    for place, outcome in outcomes.items():
        places.setdefault(outcome, []).append(place)
    return "; ".join(f"{outcome} {preposition} {listed(own)}" for outcome, own in places.items())
