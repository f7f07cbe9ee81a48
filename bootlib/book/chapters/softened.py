"""A control: claim C5 again, with members about as well calibrated as the paper's."""

import numpy as np

from bootlib import metrics
from bootlib.book.chapters import temperature
from bootlib.members import CLASSIC, DEEP
from bootlib.results import scoring
from bootlib.results.tables import Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = ("cifar100",)
PUBLISHED_ECE = 0.086  # of one Wide ResNet on CIFAR-100, in google/uncertainty-baselines
TEMPERATURES = np.geomspace(1, 4, 140)


def plans(study: Study) -> list[Plan]:
    return [study.plan(DEEP, CLASSIC)]


def tables(study: Study, plans: list[Plan]) -> Rows:
    (plan,) = plans
    predictions, test = plan.tested(), plan.data.test
    chosen = matching_temperature(predictions[DEEP], test.y)
    rows = []
    for arm, probs in predictions.items():
        curve = scoring.curve(arm, temperature.scale(probs, chosen), test.y, units=test.units)
        for (size, metric), estimate in curve.items():
            about = arm.to_dict() | {"temperature": chosen, "size": size, "metric": metric}
            rows.append(about | {"against": "nothing"} | estimate.summary())
            if size != 2:
                rows.append(about | {"against": "size_2"} | (estimate - curve[2, metric]).summary())
    return {"softened": rows}


def matching_temperature(probs: np.ndarray, labels: np.ndarray) -> float:
    """The least at which the members' mean ECE is down to the published one, or else the best."""
    errors = []
    for candidate in TEMPERATURES:
        errors.append(
            np.mean([metrics.ece(temperature.scale(each, candidate), labels) for each in probs])
        )
        if errors[-1] <= PUBLISHED_ECE:
            break
    return float(TEMPERATURES[np.argmin(errors)])
