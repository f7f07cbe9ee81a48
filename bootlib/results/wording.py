"""Numbers and outcomes in words."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

UNRESOLVED = "not resolved"
LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "−": "$-$",
}
METRICS = {
    "accuracy": "Accuracy",
    "auc": "ROC AUC",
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
    if row.metric == "accuracy":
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


def digits_for_all(values: Iterable[float]) -> int:
    """Enough decimals for two digits of each that is not 0."""
    return digits_for(min((abs(value) for value in values if abs(value) > 0), default=1))


def rounded(value: float, digits: int) -> float:
    """As it is printed. NumPy's own rounding differs: it takes 0.05 to 0.0, which prints as 0.1."""
    return round(float(value), digits)


def number(value: float, digits: int, signed: bool = False) -> str:
    sign = "+" if signed and rounded(value, digits) else ""
    return f"{value:{sign}z,.{digits}f}".replace("-", "−")


def latex(text: object) -> str:
    return "".join(LATEX.get(sign, sign) for sign in str(text))


def direction(row: Any) -> str:
    """The side of zero that the row's whole interval is on."""
    if row.low > 0:
        return "higher"
    return "lower" if row.high < 0 else UNRESOLVED


def fraction_name(fraction: float) -> str:
    return "deep" if fraction == 1 else f"{fraction:g}"
