"""Score the forecasts of `outlook`, by training the bagged ensembles."""

from dataclasses import replace

import numpy as np

from bootlib.book.chapters import outlook
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.results.intervals import Estimate, size_curve
from bootlib.results.tables import Row, Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = outlook.DATASETS
KINDS = outlook.KINDS


def plans(study: Study) -> list[Plan]:
    bagged = [replace(plan, arms=(CLASSIC,)) for plan in outlook.settings(study)]
    return outlook.plans(study) + bagged


def tables(study: Study, plans: list[Plan]) -> Rows:
    rows = []
    for plan in outlook.settings(study):
        found = compared(plan, plan)
        observed = {"observed": found["value"], "low": found["low"], "high": found["high"]}
        rows.append({**plan.setting} | outlook.predicted(plan, "validation") | observed)
    return {"forecast": rows}


def compared(bagged: Plan, rival: Plan) -> Row:
    """The bootstrap's test error minus the rival's deep ensemble's, as a share of the latter."""
    deep = ensemble_error(rival, DEEP, "test")
    difference = (ensemble_error(bagged, CLASSIC, "test") - deep).summary()
    shares = {name: difference[name] / deep.value for name in ("value", "se", "low", "high")}
    return difference | shares


def ensemble_error(plan: Plan, arm: Arm, split: str) -> Estimate:
    """The squared error of all the arm's members together."""
    rows = plan.data.splits[split]
    predictions = plan.predictions(arm, split)
    curve = size_curve(arm, predictions, rows.y, _terms, [plan.members], rows.units)
    return curve[plan.members, "squared_error"]


def _terms(ensemble: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    return {"squared_error": np.square(ensemble[:, 0] - y)}
