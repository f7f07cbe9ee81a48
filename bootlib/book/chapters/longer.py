"""A control: does the 0.99 bootstrap still win if the deep ensemble gets its steps?"""

import numpy as np

from bootlib.book.chapters import varied
from bootlib.members import DEEP, Arm
from bootlib.results import compare
from bootlib.results.tables import Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = ("cifar10", "mnist")
LONG = Arm("bootstrap", 0.99, "epochs")


def plans(study: Study) -> list[Plan]:
    usual = study.plan(DEEP, LONG)
    draws = np.mean([len(member.sample().indices) for member in usual.members_of(LONG)])
    epochs = study.recipe.epochs * draws / len(study.data.train)
    return [usual, varied(study.plan(DEEP), {}, epochs=epochs)]


def tables(study: Study, plans: list[Plan]) -> Rows:
    return rows(*(compare.each_arm(plan.tested(), plan.data.test) for plan in plans))


def rows(usual: dict[Arm, compare.Estimates], longer: dict[Arm, compare.Estimates]) -> Rows:
    found = compare.rows(usual, training="usual") + compare.rows(longer, training="longer")
    for metric, rival in longer[DEEP].items():
        gain = rival - usual[DEEP][metric]
        found.append(compare.row(DEEP, metric, "deep", gain, training="longer"))
        lead = usual[LONG][metric] - rival
        found.append(compare.row(LONG, metric, "longer_deep", lead, training="usual"))
    return {"longer": found}
