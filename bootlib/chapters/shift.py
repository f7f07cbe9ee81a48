"""Does resampling pay on corrupted images, or in flagging another data set's?"""

from collections.abc import Callable

import numpy as np

from bootlib import metrics
from bootlib.analysis import compare, detection
from bootlib.analysis.intervals import Estimate
from bootlib.analysis.tables import Row, Rows
from bootlib.data import sources
from bootlib.data.corruptions import CORRUPTIONS, SEVERITIES, corrupt
from bootlib.jobs import learners
from bootlib.jobs.plan import Plan
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.messages import say
from bootlib.study import Study

DATASETS = ("cifar10", "fashion_mnist")
STRANGERS = {"cifar10": "cifar100", "fashion_mnist": "mnist"}
Predictor = Callable[[np.ndarray], dict[Arm, np.ndarray]]  # from images to each arm's predictions


def plans(study: Study) -> list[Plan]:
    return [study.plan(DEEP, CLASSIC)]


def tables(study: Study, plans: list[Plan]) -> Rows:
    (plan,) = plans
    predict = _predictor(plan, study.hardware.device)
    rows = {"shift": _corrupted(plan, predict)}
    if other := STRANGERS.get(plan.data.name):
        strangers = sources.load(other, study.side).test.head(len(plan.data.test))
        rows["ood"] = compare.rows(_detected(plan, predict(strangers.x)), strangers=other)
    return rows


def _predictor(plan: Plan, device: str) -> Predictor:
    learner = learners.of(plan, device)
    members = {}
    for arm in plan.arms:
        pairs = zip(plan.members_of(arm), plan.stored(arm), strict=True)
        members[arm] = [learner.revive(member, stored.arrays) for member, stored in pairs]

    def predict(images: np.ndarray) -> dict[Arm, np.ndarray]:
        return {
            arm: metrics.softmax([logits(images) for logits in own]) for arm, own in members.items()
        }

    return predict


def _corrupted(plan: Plan, predict: Predictor) -> list[Row]:
    test = plan.data.test
    clean = compare.each_arm(plan.tested(), test)
    rows = compare.rows(clean, corruption="none", severity=0)
    for severity in SEVERITIES:
        say(f"Predicting under corruptions of severity {severity} of {SEVERITIES[-1]}.")
        versions = []
        for name in CORRUPTIONS:
            estimates = compare.each_arm(predict(corrupt(test.x, name, severity)), test)
            rows += compare.rows(estimates, corruption=name, severity=severity)
            versions.append(estimates)
        means = {arm: _mean([version[arm] for version in versions]) for arm in plan.arms}
        rows += compare.rows(means, corruption="mean", severity=severity)
    return rows


def _mean(versions: list[compare.Estimates]) -> compare.Estimates:
    return {metric: Estimate.mean([each[metric] for each in versions]) for metric in versions[0]}


def _detected(plan: Plan, on_strangers: dict[Arm, np.ndarray]) -> dict[Arm, compare.Estimates]:
    both = {}
    for arm, on_familiar in plan.tested().items():
        both[arm] = detection.with_entropy(np.concatenate([on_familiar, on_strangers[arm]], 1))
    strange = np.arange(both[DEEP].shape[1]) >= len(plan.data.test)
    return {arm: compare.estimates(arm, own, strange, detection.terms) for arm, own in both.items()}
