"""Does the ranking by NLL survive once each ensemble has its own temperature?"""

from dataclasses import asdict

import numpy as np
import pandas as pd

from bootlib.analysis import compare
from bootlib.analysis.intervals import Estimate, simultaneous, size_curve
from bootlib.analysis.results import Results
from bootlib.analysis.tables import Rows
from bootlib.analysis.temperature import calibrated_terms
from bootlib.jobs.plan import Plan
from bootlib.members import DEEP, EQUAL_STEPS
from bootlib.messages import listed
from bootlib.report.wording import UNRESOLVED, by_outcome, direction
from bootlib.study import Study

DATASETS = ("cifar10", "fashion_mnist")


def plans(study: Study) -> list[Plan]:
    return [study.plan(DEEP, *EQUAL_STEPS)]


def tables(study: Study, plans: list[Plan]) -> Rows:
    (plan,) = plans
    predictions, test = plan.tested(), plan.data.test
    before = compare.each_arm(predictions, test)

    deep = size_curve(DEEP, predictions.pop(DEEP), test.y, calibrated_terms, units=test.units)
    after = {DEEP: {metric: deep[plan.members, metric] for metric in before[DEEP]}}
    after |= compare.each_arm(predictions, test, calibrated_terms)

    rows = compare.rows(before, stage="before") + compare.rows(after, stage="after")
    for arm in EQUAL_STEPS:
        excess = [after[arm]["nll"] - deep[size, "nll"] for size in range(1, plan.members + 1)]
        where = {"stage": "after", "metric": "worth", "against": "nothing"}
        rows.append(asdict(arm) | where | worth(excess))
    return {"temperature": rows}


def worth(excess: list[Estimate]) -> dict[str, float]:
    """The deep ensemble's size at which an arm's excess NLL, given from size 1 up, crosses zero."""
    rising = pd.DataFrame([estimate.summary() for estimate in excess]).cummax()
    sizes = np.arange(len(excess)) + 1
    return {
        "value": float(np.interp(0, rising.value, sizes)),
        "low": float(np.interp(0, rising.high, sizes)),  # the most excess is the least worth
        "high": float(np.interp(0, rising.low, sizes)),
    }


def answer(results: Results) -> list[str]:
    before = _ranking(results, "before")
    after = _ranking(results, "after")
    changes = [{before[fraction], after[fraction]} for fraction in after]
    if {"worse", "better"} in changes:
        scaling = "reverses the ranking at some fraction"
    elif before != after:
        scaling = "reverses no ranking, but changes which are resolved"
    elif set(after.values()) == {UNRESOLVED}:
        scaling = "has no resolved ranking to change"
    else:
        scaling = "leaves the ranking as it was"

    def size(value: float) -> str:
        """A worth is read off the measured sizes, and cannot leave them."""
        ends: dict[float, str] = {1: "≤1", results.members: f"≥{results.members}"}
        return ends.get(value, f"{value:.1f}")

    worths = [
        f"{size(row.value)} [{size(row.low)}, {size(row.high)}] at {row.fraction:g}"
        for row in results.rows("temperature", *EQUAL_STEPS, metric="worth").itertuples()
    ]
    return [
        f"{results.title}, by NLL against the deep ensemble: scaling {scaling}. Before it, the "
        f"bootstrap is {by_outcome(before, 'at')}. After it: {by_outcome(after, 'at')}.",
        f"In deep-ensemble members, {results.members} bootstrap members are worth "
        f"{listed(worths)}.",
    ]


def _ranking(results: Results, stage: str) -> dict[str, str]:
    rows = results.rows("temperature", *EQUAL_STEPS, metric="nll", against="deep", stage=stage)
    return {
        f"{row.fraction:g}": direction(row, up="worse", down="better")
        for row in simultaneous(rows).itertuples()
    }
