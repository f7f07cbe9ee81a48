"""A control: the classic bootstrap against the deep ensemble, on other training subsets."""

from dataclasses import replace

import pandas as pd

from bootlib.book import over_sets
from bootlib.members import CLASSIC, DEEP
from bootlib.results import compare
from bootlib.results.tables import Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study
from bootlib.support.messages import BootlibError

DATASETS = ("cifar10", "fashion_mnist")
SUBSETS = 4  # the study's own, and three more


def plans(study: Study) -> list[Plan]:
    whole = replace(study.whole, test=study.data.test)
    others = whole.disjoint(len(study.data.train), SUBSETS)[1:]
    if not others:
        raise BootlibError("This chapter needs training images to spare. Lower train_size.")
    plan = study.plan(DEEP, CLASSIC)
    return [
        replace(plan, data=data, seed=study.seed + number, setting={"subset": str(number)})
        for number, data in enumerate([study.data, *others])
    ]


def tables(study: Study, plans: list[Plan]) -> Rows:
    rows = []
    for plan in plans:
        rows += compare.rows(compare.each_arm(plan.tested(), plan.data.test), **plan.setting)
    differences = pd.DataFrame(rows).query("against == 'deep'")
    for metric, each in differences.groupby("metric", sort=False):
        where = {"subset": "mean", "metric": metric, "against": "deep"}
        rows.append(CLASSIC.to_dict() | where | over_sets.mean(each.value))
    return {"subsets": rows}
