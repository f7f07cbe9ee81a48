"""Numbers and outcomes in words. All are plain text."""

import math
from typing import Any

import pandas as pd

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
    "rmse": "RMSE",
    "crps": "CRPS",
    "coverage": "Coverage of 90% intervals",
    "width": "Width of 90% intervals",
}


def effect(row: Any, signed: bool = True) -> str:
    """A row's value and interval. Accuracies are in points, or in percent if they are levels."""
    value, low, high = row.value, row.low, row.high
    if row.metric.startswith(("accuracy", "error", "bias")):
        value, low, high = 100 * value, 100 * low, 100 * high
        digits = 2
        unit = " points" if signed else "%"
    else:
        digits = max(digits_for(high - low), 2)
        unit = ""
    sign = "+" if signed else ""
    text = f"{value:{sign}z.{digits}f}{unit}"
    if not pd.isna(low):
        text += f" [{low:{sign}.{digits}f}, {high:{sign}.{digits}f}]"
    return text.replace("-", "−")


def digits_for(width: float) -> int:
    """Enough decimals for two digits of an interval's width."""
    if not width > 0:
        return 4
    return min(max(1 - math.floor(math.log10(width)), 0), 12)


def level(row: Any) -> str:
    """A value, to the digits that its interval supports."""
    if row.metric in ("accuracy", "coverage"):
        return f"{row.value:.{digits_for(100 * (row.high - row.low))}%}"
    return f"{row.value:,.{digits_for(row.high - row.low)}f}".replace("-", "−")


def direction(row: Any, up: str = "higher", down: str = "lower", neither: str = UNRESOLVED) -> str:
    """The side of zero that the row's whole interval is on."""
    if row.low > 0:
        return up
    if row.high < 0:
        return down
    return neither


def fraction_name(fraction: float) -> str:
    return "deep" if fraction == 1 else f"{fraction:g}"
