"""Does the ranking by NLL survive once each ensemble has its own temperature?"""

from dataclasses import asdict

import numpy as np
import pandas as pd

from bootlib.analysis import compare
from bootlib.analysis.intervals import Estimate, size_curve
from bootlib.analysis.tables import Rows
from bootlib.analysis.temperature import calibrated_terms
from bootlib.jobs.plan import Plan
from bootlib.members import DEEP, EQUAL_STEPS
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
