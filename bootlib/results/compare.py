"""Whole ensembles against the deep ensemble: the rows of the chapters' tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bootlib.data.dataset import Split
from bootlib.members import DEEP, Arm
from bootlib.results import metric_terms, scoring
from bootlib.results.intervals import Estimate, Terms
from bootlib.results.tables import Row

Estimates = dict[str, Estimate]  # by metric


def estimates(
    arm: object,
    predictions: np.ndarray,
    labels: np.ndarray,
    terms: Terms = metric_terms.main_terms,
    size: int | None = None,
    units: np.ndarray | None = None,
) -> Estimates:
    """Each metric at one size; by default, of the whole ensemble."""
    curve = scoring.curve(arm, predictions, labels, terms, [size or len(predictions)], units)
    return {metric: estimate for (_, metric), estimate in curve.items()}


def each_arm(
    predictions: Mapping[Arm, np.ndarray], test: Split, terms: Terms = metric_terms.main_terms
) -> dict[Arm, Estimates]:
    return {
        arm: estimates(arm, own, test.y, terms, units=test.units)
        for arm, own in predictions.items()
    }


def rows(arms: Mapping[Arm, Estimates], **setting: Any) -> list[Row]:
    """Each arm's values, and their differences from the deep ensemble's if it is among them."""
    found = []
    for arm, own in arms.items():
        for metric, estimate in own.items():
            found.append(row(arm, metric, "nothing", estimate, **setting))
            if DEEP in arms and arm != DEEP:
                found.append(row(arm, metric, "deep", estimate - arms[DEEP][metric], **setting))
    return found


def row(arm: Arm, metric: str, against: str, estimate: Estimate, **setting: Any) -> Row:
    return arm.to_dict() | setting | {"metric": metric, "against": against} | estimate.summary()
