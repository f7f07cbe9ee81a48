"""Is it the missing points that hurt, or the uneven weights?"""

from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.results import compare
from bootlib.results.tables import Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = ("cifar10", "fashion_mnist")
WEIGHTS_ONLY = Arm("bayesian")
MISSING_ONLY = Arm("subsample", budget="steps")


def plans(study: Study) -> list[Plan]:
    return [study.plan(DEEP, WEIGHTS_ONLY, MISSING_ONLY, CLASSIC)]


def tables(study: Study, plans: list[Plan]) -> Rows:
    (plan,) = plans
    estimates = compare.each_arm(plan.tested(), plan.data.test)
    weights = estimates[WEIGHTS_ONLY]["accuracy"]
    missing = estimates[MISSING_ONLY]["accuracy"]
    both = estimates[CLASSIC]["accuracy"]
    contrasts = {
        MISSING_ONLY: {"accuracy_over_weights": missing - weights},
        CLASSIC: {"accuracy_over_missing": both - missing},
    }
    return {"mechanism": compare.rows(estimates) + compare.rows(contrasts)}
