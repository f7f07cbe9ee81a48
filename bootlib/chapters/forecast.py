"""Score the forecasts of `outlook`, by training the bagged ensembles."""

from dataclasses import replace

import numpy as np

from bootlib.analysis.intervals import size_curve
from bootlib.analysis.tables import Row, Rows
from bootlib.chapters import outlook
from bootlib.jobs.plan import Plan
from bootlib.members import CLASSIC, DEEP
from bootlib.study import Study

DATASETS = outlook.DATASETS
KINDS = outlook.KINDS


def plans(study: Study) -> list[Plan]:
    bagged = [replace(plan, arms=(CLASSIC,)) for plan in outlook.settings(study)]
    return outlook.plans(study) + bagged


def tables(study: Study, plans: list[Plan]) -> Rows:
    rows = [
        {**plan.setting} | outlook.predicted(plan, "validation") | _observed(plan)
        for plan in outlook.settings(study)
    ]
    return {"forecast": rows}


def _observed(plan: Plan) -> Row:
    """The bootstrap's squared error minus the deep ensemble's, as a share of the latter."""
    test = plan.data.test
    errors = {}
    for arm in (DEEP, CLASSIC):
        curve = size_curve(arm, plan.predictions(arm), test.y, _terms, [plan.members], test.units)
        errors[arm] = curve[plan.members, "squared_error"]
    difference = (errors[CLASSIC] - errors[DEEP]).summary()
    risk = errors[DEEP].value
    return {
        "observed": difference["value"] / risk,
        "low": difference["low"] / risk,
        "high": difference["high"] / risk,
    }


def _terms(ensemble: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    return {"squared_error": np.square(ensemble[:, 0] - y)}
