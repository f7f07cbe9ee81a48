"""A control: the deep ensemble and the bootstrap each at the recipe that suits it best."""

import itertools
from dataclasses import replace

import pandas as pd

from bootlib.book.chapters import varied
from bootlib.members import CLASSIC, DEEP
from bootlib.results import compare
from bootlib.results.tables import Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = ("cifar10",)
LR_FACTORS = (0.5, 1, 2)
EPOCH_FACTORS = (1, 2)
SEARCH_MEMBERS = 3


def plans(study: Study) -> list[Plan]:
    """The search is scored on training images that no member sees, and reads no test label."""
    n = len(study.data.train)
    held_out = min(n, len(study.whole.train) - n) or n // 5
    data = study.whole.subset(n, len(study.data.classes), validation=held_out)
    search = replace(study.plan(DEEP, CLASSIC), data=data, members=SEARCH_MEMBERS)
    return [
        _at(search, "search", study.recipe.lr * lr, study.recipe.epochs * epochs)
        for lr, epochs in itertools.product(LR_FACTORS, EPOCH_FACTORS)
    ]


def follow_up(study: Study, rows: Rows) -> list[Plan]:
    scores = pd.DataFrame(rows["fair_recipe"]).query(
        "metric == 'accuracy' and against == 'nothing'"
    )
    chosen = []
    for arm in (DEEP, CLASSIC):
        best = scores.loc[scores[scores.scheme == arm.scheme].value.idxmax()]
        chosen.append(_at(study.plan(arm), "test", float(best.lr), float(best.epochs)))
    return chosen


def _at(plan: Plan, stage: str, lr: float, epochs: float) -> Plan:
    return varied(plan, {"stage": stage, "lr": lr, "epochs": epochs}, lr=lr, epochs=epochs)


def tables(study: Study, plans: list[Plan]) -> Rows:
    rows = []
    if plans[0].setting["stage"] == "search":
        for plan in plans:
            held_out = {arm: plan.predictions(arm, "validation") for arm in plan.arms}
            rows += compare.rows(compare.each_arm(held_out, plan.data.validation), **plan.setting)
        return {"fair_recipe": rows}
    deep, bagged = plans
    estimates = compare.each_arm(deep.tested() | bagged.tested(), study.data.test)
    for row in compare.rows(estimates):
        own = deep if row["scheme"] == DEEP.scheme else bagged
        rows.append(row | dict(own.setting))
    return {"fair_recipe": rows}
