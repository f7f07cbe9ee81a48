"""Is it the missing points that hurt, or the uneven weights?"""

from bootlib.analysis import compare
from bootlib.analysis.results import Results
from bootlib.analysis.tables import Rows
from bootlib.jobs.plan import Plan
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.report.wording import change, direction, effect
from bootlib.study import Study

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


def answer(results: Results) -> list[str]:
    def accuracy(arm: Arm) -> str:
        return change(results.row("mechanism", arm, metric="accuracy", against="deep"))

    contrast = results.row("mechanism", MISSING_ONLY, metric="accuracy_over_weights")
    added = results.row("mechanism", CLASSIC, metric="accuracy_over_missing")
    which = direction(
        contrast,
        up="the weights cost more",
        down="the missing points cost more",
        neither="which costs more is not resolved",
    )
    return [
        f"{results.title}: {which} (accuracy with missing points, minus that with weights: "
        f"{effect(contrast)}).",
        f"Against the deep ensemble, accuracy is {accuracy(WEIGHTS_ONLY)} with weights only, "
        f"{accuracy(MISSING_ONLY)} with missing points only, and {accuracy(CLASSIC)} with both.",
        f"Once points are missing, repeating the rest changes accuracy by {effect(added)}: "
        f"{direction(added)}.",
    ]
