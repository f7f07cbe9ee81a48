"""Numbers for a sentence, with no more digits than their intervals support."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bootlib.results.wording import rounded


def estimate(row: Any, factor: float = 1, signed: bool = False) -> str:
    """A row's value ± the reach of its interval. Unless `signed`, the sentence gives the sign."""
    value = factor * row.value
    reach = factor * (row.high - row.low) / 2
    # One digit of the reach, or two if the first is 1, where rounding would change it most.
    decimals = max(-math.floor(math.log10(reach / 2)), 0) if reach > 0 else 2
    has_sign = signed and rounded(value, decimals) != 0
    text = f"{value:+.{decimals}f}" if has_sign else f"{abs(value):.{decimals}f}"
    return f"{text} ± {reach:.{decimals}f}".replace("-", "−").replace(" ", "\N{NO-BREAK SPACE}")


def points(row: Any, signed: bool = False) -> str:
    """A difference in accuracy, in percentage points."""
    return f"{estimate(row, 100, signed)} points"


def span(values: ArrayLike, form: str = ".0%") -> str:
    """From the least to the greatest."""
    ends = dict.fromkeys(format(end, form) for end in (np.min(values), np.max(values)))
    return " to ".join(ends).replace("-", "−")
