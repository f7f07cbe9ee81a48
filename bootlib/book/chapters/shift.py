"""Does resampling pay on corrupted images, or in flagging another data set's?

The corruptions are our own, and are not those of CIFAR-10-C.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.special import entr
from scipy.stats import rankdata

from bootlib.data.dataset import Examples
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.results import compare
from bootlib.results.intervals import Estimate
from bootlib.results.tables import Row, Rows
from bootlib.study import given
from bootlib.study.plan import Plan
from bootlib.study.study import Study
from bootlib.support.messages import say

DATASETS = ("cifar10", "fashion_mnist")
STRANGERS = {"cifar10": "cifar100", "fashion_mnist": "mnist"}
SEVERITIES = range(1, 6)


def plans(study: Study) -> list[Plan]:
    return [study.plan(DEEP, CLASSIC)]


def tables(study: Study, plans: list[Plan]) -> Rows:
    (plan,) = plans
    trained = {arm: plan.revived(arm, study.hardware.device) for arm in plan.arms}

    def predict(images: np.ndarray) -> dict[Arm, np.ndarray]:
        examples = Examples(images, np.arange(len(images)))
        return {arm: members.predict(examples) for arm, members in trained.items()}

    rows = {"shift": _corrupted(plan, predict)}
    if other := STRANGERS.get(plan.data.name):
        strangers = given.data(other, study.side).test.head(len(plan.data.test))
        rows["ood"] = compare.rows(_detected(plan, predict(strangers.x)), strangers=other)
    return rows


def _corrupted(plan: Plan, predict: Callable[[np.ndarray], dict[Arm, np.ndarray]]) -> list[Row]:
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
        means = {
            arm: {metric: Estimate.mean([each[arm][metric] for each in versions]) for metric in own}
            for arm, own in clean.items()
        }
        rows += compare.rows(means, corruption="mean", severity=severity)
    return rows


def noise(x: np.ndarray, deviation: float, rng: Generator) -> np.ndarray:
    return x + deviation * rng.standard_normal(x.shape, np.float32)


def impulse(x: np.ndarray, share: float, rng: Generator) -> np.ndarray:
    """This share of the values turns black or white."""
    struck = rng.random(x.shape, np.float32) < share
    return np.where(struck, rng.integers(2, size=x.shape, dtype=np.uint8), x)


def blur(x: np.ndarray, pixels: float, rng: Generator) -> np.ndarray:
    return ndimage.gaussian_filter(x, (0, pixels, pixels, 0))


def contrast(x: np.ndarray, share: float, rng: Generator) -> np.ndarray:
    """This share of the way to the image's mean."""
    return x + share * (x.mean((1, 2), keepdims=True) - x)


def occlusion(x: np.ndarray, share: float, rng: Generator) -> np.ndarray:
    """A grey rectangle, this share of each side."""
    sides = np.array(x.shape[1:3])
    height, width = (round(share * side) for side in sides)
    room = sides - (height, width) + 1
    covered = x.copy()
    for image, corner in zip(covered, rng.random((len(x), 2)), strict=True):
        top, left = (corner * room).astype(int)
        image[top : top + height, left : left + width] = 0.5
    return covered


class Corruption(NamedTuple):
    apply: Callable[[np.ndarray, float, Generator], np.ndarray]
    strength: float  # at severity 5; severity s applies s/5 of it


CORRUPTIONS = {
    "noise": Corruption(noise, 0.15),
    "impulse": Corruption(impulse, 0.1),
    "blur": Corruption(blur, 1.5),
    "contrast": Corruption(contrast, 0.85),
    "occlusion": Corruption(occlusion, 0.6),
}


def corrupt(images: np.ndarray, name: str, severity: int) -> np.ndarray:
    """uint8 [examples, height, width, channels] in and out."""
    rng = np.random.default_rng([0, list(CORRUPTIONS).index(name)])
    corruption = CORRUPTIONS[name]
    x = corruption.apply(images.astype(np.float32) / 255, corruption.strength * severity / 5, rng)
    return np.rint(255 * x.clip(0, 1)).astype(np.uint8)


def _detected(plan: Plan, on_strangers: dict[Arm, np.ndarray]) -> dict[Arm, compare.Estimates]:
    both = {}
    for arm, on_familiar in plan.tested().items():
        both[arm] = with_entropy(np.concatenate([on_familiar, on_strangers[arm]], 1))
    strange = np.arange(both[DEEP].shape[1]) >= len(plan.data.test)
    return {arm: compare.estimates(arm, own, strange, terms) for arm, own in both.items()}


def with_entropy(probs: np.ndarray) -> np.ndarray:
    """Each member's entropy as a last column, so that a mean of members has their mean entropy."""
    return np.concatenate([probs, entr(probs).sum(-1, keepdims=True)], -1)


def terms(ensemble: np.ndarray, strange: np.ndarray) -> dict[str, np.ndarray]:
    """Each measure of each score, from the members' mean of `with_entropy`."""
    probs, members_entropy = ensemble[:, :-1], ensemble[:, -1]
    entropy = entr(probs).sum(1)
    scores = {
        "max_probability": -probs.max(1),
        "entropy": entropy,
        "mutual_information": entropy - members_entropy,
    }
    found = {}
    for name, score in scores.items():
        found[f"auroc/{name}"] = auroc_terms(score, strange)
        found[f"fpr95/{name}"] = fpr95_terms(score, strange)
    return found


def auroc_terms(score: np.ndarray, strange: np.ndarray) -> np.ndarray:
    """DeLong's terms: the share of the other set that each example is ranked correctly against."""
    ranks = rankdata(score)
    others_below = np.empty(len(score))
    for own_set in (strange, ~strange):
        others_below[own_set] = (ranks[own_set] - rankdata(score[own_set])) / (~own_set).sum()
    correct = np.where(strange, others_below, 1 - others_below)
    auroc = correct[strange].mean()
    return _two_sets(auroc, correct - auroc, strange)


def fpr95_terms(score: np.ndarray, strange: np.ndarray) -> np.ndarray:
    """The share of strange inputs that pass the threshold which 95% of the familiar ones pass."""
    thresholds = np.quantile(score[~strange], [0.93, 0.95, 0.97], method="inverted_cdf")
    lower, rate, upper = (score[strange, None] <= thresholds).mean(0)
    passes = score <= thresholds[1]
    # A familiar example acts by moving the threshold, along the slope of the ROC curve.
    slope = (upper - lower) / 0.04
    moved = slope * (passes[~strange].mean() - passes)
    return _two_sets(rate, np.where(strange, passes - rate, moved), strange)


def _two_sets(value: float, influence: np.ndarray, strange: np.ndarray) -> np.ndarray:
    own_sets_share = np.where(strange, strange.mean(), 1 - strange.mean())
    return value + influence / own_sets_share
