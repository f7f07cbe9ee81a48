"""Do the bootstrap's clear wins with networks in `forecast` survive, once both arms are tuned?

The design was fixed before any of it was run. Each winning setting keeps its rows, noise, seeds and
members. Both arms train with every pair of `EPOCHS` and `WEIGHT_DECAYS`, and each takes the pair
whose ensemble has the least squared error on the validation rows. A win survives if the tuned
bootstrap's test error is below the tuned deep ensemble's, by its own 95% interval.
"""

import itertools
from dataclasses import replace

import numpy as np

from bootlib.book.chapters import forecast, outlook, varied
from bootlib.members import CLASSIC, DEEP
from bootlib.results.tables import Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = outlook.DATASETS
KINDS = outlook.KINDS
NETWORK = "mlp-96-96"
# The training rows and added noise of each clear win. Other data gets every setting.
WINS = {
    "concrete": {(100, 0.7), (300, 0.7)},
    "energy": {(100, 0.0), (100, 0.7), (300, 0.7)},
    "wine": {(100, 0.0), (100, 0.7), (300, 0.0), (300, 0.7)},
    "friedman": {(300, 0.7)},
}
# The first of each is the untuned network's.
EPOCHS = (300, 100, 30, 10)
WEIGHT_DECAYS = (0.0, 0.003, 0.03)
SMOKE_OPTIONS = ((4, 0.0), (2, 0.03))


def plans(study: Study) -> list[Plan]:
    settings = [plan for plan in outlook.all_settings(study) if _is_challenged(plan)]
    options = tuple(itertools.product(EPOCHS, WEIGHT_DECAYS))
    if study.is_smoke:
        settings, options = settings[:1], SMOKE_OPTIONS
    found = []
    for plan, (epochs, weight_decay) in itertools.product(settings, options):
        option = {"epochs": epochs, "weight_decay": weight_decay}
        found.append(varied(replace(plan, arms=(DEEP, CLASSIC)), option, **option))
    return found


def _is_challenged(plan: Plan) -> bool:
    wins = WINS.get(plan.setting["dataset"])
    return plan.setting["learner"] == NETWORK and (wins is None or _cell(plan) in wins)


def _cell(plan: Plan) -> tuple[int, float]:
    return plan.setting["train_size"], plan.setting["noise"]


def tables(study: Study, plans: list[Plan]) -> Rows:
    """In `tuned`, `value` is an ensemble's test error minus its rival's, as a share of the rival's.

    `tuned_search` has every option's error on the validation rows.
    """
    rows: Rows = {"tuned": [], "tuned_search": []}
    for _, same_cell in itertools.groupby(plans, _cell):
        options = list(same_cell)
        best = {}
        for arm in (DEEP, CLASSIC):
            errors = [forecast.ensemble_error(plan, arm, "validation").value for plan in options]
            best[arm] = options[int(np.argmin(errors))]
            for plan, error in zip(options, errors, strict=True):
                found = {"validation_error": error, "chosen": plan is best[arm]}
                rows["tuned_search"].append(arm.to_dict() | {**plan.setting} | found)

        untuned = options[0]
        comparisons = [
            ("untuned", untuned, "untuned_deep", untuned),
            ("untuned", untuned, "tuned_deep", best[DEEP]),
            ("tuned", best[CLASSIC], "tuned_deep", best[DEEP]),
        ]
        for stage, bagged, against, rival in comparisons:
            about = CLASSIC.to_dict() | {**bagged.setting} | {"stage": stage, "against": against}
            about["metric"] = "squared_error_share"
            rows["tuned"].append(about | forecast.compared(bagged, rival))
    return rows
