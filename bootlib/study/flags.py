"""A study and its arms, spelled as the command line takes them."""

import itertools
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from bootlib.members import DEEP, Arm


def command(verb: str, options: Mapping[str, Any]) -> str:
    words = ["bootlib", verb]
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, pd.DataFrame):
            words += [f"--{flag}", "your table"]
        elif isinstance(value, Iterable) and not isinstance(value, str):
            words += _with_values(flag, [str(each) for each in value])
        else:
            words += _with_values(flag, [str(value)])
    return shlex.join(words)


def _with_values(flag: str, values: list[str]) -> list[str]:
    """On its own, a value like -x would be taken for a flag, and && for the command's end."""
    if any(value.startswith(("-", "&&")) for value in values):
        return [f"--{flag}={value}" for value in values]
    return [f"--{flag}", *values]


def arms(scheme: Iterable[Any], fraction: Iterable[Any], budget: Iterable[Any]) -> list[Arm]:
    """Those that these three flags name: every combination."""
    return list(dict.fromkeys(itertools.starmap(Arm, itertools.product(scheme, fraction, budget))))


def can_name(arm: Arm) -> bool:
    return not (arm.shared_init or arm.is_own or arm.name)


def naming(chosen: Iterable[Arm]) -> list[dict[str, list[Any]]]:
    """The flags for these arms. Unless they are all the combinations, that takes several sets.

    Every set implies the deep ensemble.
    """
    others = [arm for arm in chosen if arm != DEEP and can_name(arm)]
    if not others:
        return [{"scheme": [DEEP.scheme]}]
    together = _covering(others)
    if set(arms(**together)) == set(others):
        return [together]
    alike: dict[tuple[str, str], list[Arm]] = {}
    for arm in others:
        alike.setdefault((arm.scheme, arm.budget), []).append(arm)
    return [_covering(each) for each in alike.values()]


def _covering(chosen: list[Arm]) -> dict[str, list[Any]]:
    with_fraction = [arm for arm in chosen if arm.fraction < 1] or chosen
    with_budget = [arm for arm in chosen if not arm.serves_both_budgets] or chosen
    return {
        "scheme": list(dict.fromkeys(arm.scheme for arm in chosen)),
        "fraction": list(dict.fromkeys(arm.fraction for arm in with_fraction)),
        "budget": list(dict.fromkeys(arm.budget for arm in with_budget)),
    }
