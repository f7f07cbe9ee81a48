"""Parameters as people type them. Each function returns the clean value or names the remedy."""

import difflib
import math
import re
from collections.abc import Collection
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from bootlib.support.messages import BootlibError

YES = ("true", "yes", "on", "1")
NO = ("false", "no", "off", "0")


def number(value: object) -> float:
    """Read 0.7, "0,7" or "70%". Anything else is NaN, which fails every range check."""
    text = str(value).strip().replace(",", ".")
    try:
        if text.endswith("%"):
            return float(Decimal(text[:-1]) / 100)
        return float(Decimal(text))
    except (InvalidOperation, ValueError):
        return math.nan


def fraction(value: object) -> float:
    parsed = number(value)
    if 0 < parsed <= 1:
        return parsed
    hint = "Give one value, such as 0.7 or 70%."
    if 2 <= parsed <= 100:
        hint = f"Did you mean {parsed / 100:g}?"
    raise BootlibError(f"fraction must be above 0 and at most 1, not {value!r}. {hint}")


def positive(name: str, value: object) -> float:
    if re.fullmatch(r"[1-9]\d*,\d{3}", str(value).strip()):
        raise BootlibError(f"{name} {value!r} is ambiguous. Write it without a comma.")
    parsed = number(value)
    if not 0 < parsed < math.inf:
        raise BootlibError(f"{name} must be a number above 0, not {value!r}.")
    return parsed


def not_negative(name: str, value: object) -> float:
    return 0.0 if number(value) == 0 else positive(name, value)


def count(name: str, value: object, least: int = 1) -> int:
    # Not through number(): "5,000" would become 5.
    match = re.fullmatch(r"(\d+)(\.0)?", str(value).strip())
    if match and int(match[1]) >= least:
        return int(match[1])
    raise BootlibError(
        f"{name} must be a whole number of at least {least}, in digits alone, not {value!r}."
    )


def plain(value: object) -> str:
    """The spelling that names are compared in: CIFAR-10 and cifar10 are one name."""
    return re.sub(r"[-_\s]", "", str(value)).lower()


def choice(name: str, value: object, options: Collection[str], also: str = "") -> str:
    for option in options:
        if plain(option) == plain(value):
            return option
    hint = suggest(value, options)
    raise BootlibError(f"Unknown {name} {value!r}.{hint} Choose from {', '.join(options)}{also}.")


def flag(name: str, value: object) -> bool:
    if plain(value) not in YES + NO:
        raise BootlibError(f"{name} must be true or false, not {value!r}.")
    return plain(value) in YES


def suggest(value: object, options: Collection[str]) -> str:
    close = difflib.get_close_matches(str(value).lower(), options, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def array(values: Any) -> np.ndarray:
    """Also takes tensors as models return them: with gradients, on a GPU, in bf16, in a list."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if str(values.dtype) == "torch.bfloat16":  # numpy has no such type
            values = values.float()
    elif isinstance(values, list | tuple) and values and not np.isscalar(values[0]):
        values = [array(each) for each in values]
    return np.asarray(values)
