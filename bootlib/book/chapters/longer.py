"""A control: does the 0.99 bootstrap still win if the deep ensemble gets its steps?"""

import numpy as np

from bootlib.members import DEEP, Arm
from bootlib.results import compare
from bootlib.results.tables import Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = ("cifar10", "mnist")
LONG = Arm("bootstrap", 0.99, "epochs")


def plans(study: Study) -> list[Plan]:
    draws = np.mean([len(member.sample().indices) for member in study.plan(LONG).all_members()])
    epochs = study.recipe.epochs * draws / len(study.data.train)
    return [study.plan(DEEP, LONG, Arm(name="longer", epochs=epochs))]


def tables(study: Study, plans: list[Plan]) -> Rows:
    (plan,) = plans
    tested, test = plan.tested(), plan.data.test
    longer = {DEEP: tested.pop(Arm(name="longer"))}  # its seeds are the deep ensemble's
    return rows(compare.each_arm(tested, test), compare.each_arm(longer, test))


def rows(usual: dict[Arm, compare.Estimates], longer: dict[Arm, compare.Estimates]) -> Rows:
    found = compare.rows(usual, training="usual") + compare.rows(longer, training="longer")
    for metric, rival in longer[DEEP].items():
        gain = rival - usual[DEEP][metric]
        found.append(compare.row(DEEP, metric, "deep", gain, training="longer"))
        lead = usual[LONG][metric] - rival
        found.append(compare.row(LONG, metric, "longer_deep", lead, training="usual"))
    return {"longer": found}
