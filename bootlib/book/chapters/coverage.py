"""Do an ensemble's 90% intervals hold the true function, or a new label?"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bootlib.book import over_sets
from bootlib.book.chapters import uci, varied
from bootlib.data import catalogue
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.own import conformal
from bootlib.own.conformal import Bounds
from bootlib.own.tables import sources
from bootlib.results.tables import Row, Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = (*sources.FUNCTIONS, *catalogue.UCI)
KINDS = ("tables",)
LEVEL = 0.9
NOISES = (0.2, 0.6)  # in standard deviations of the function
EPOCHS = (20, 80)
FUNCTION_ROWS, FUNCTION_SETS = 256, 12
LABEL_ROWS, LABEL_SPLITS = 1000, 10  # at most
CALIBRATION_SHARE = 0.2


def plans(study: Study) -> list[Plan]:
    found: list[Plan] = []
    if study.data.name in sources.FUNCTIONS:
        found += _for_the_function(study)
    # A smoke run has no real table, so there a function stands in for one.
    if study.data.name not in sources.FUNCTIONS or study.is_smoke:
        found += _for_labels(study)
    return found


def _for_the_function(study: Study) -> Iterator[Plan]:
    """The test targets have no noise, so they are the function's true values."""
    whole = replace(study.whole, test=study.data.test)
    sets = whole.disjoint(FUNCTION_ROWS, 2 if study.is_smoke else FUNCTION_SETS)
    for noise, epochs in itertools.product(NOISES, EPOCHS):
        for number, data in enumerate(sets):
            seed = 1000 * study.seed + number
            noisy = data.with_target_noise(noise * whole.train.y.std(), seed)
            plan = replace(study.plan(DEEP, CLASSIC), data=noisy, seed=seed)
            setting = {"target": "function", "noise": noise, "epochs": epochs}
            yield varied(plan, setting, epochs=epochs / 10 if study.is_smoke else epochs)


def _for_labels(study: Study) -> Iterator[Plan]:
    """Both get the same rows, members and steps. The deep ensemble must hold some rows out."""
    setting = {"target": "label", "noise": 0, "epochs": study.recipe.epochs}
    for plan in uci.splits(study, LABEL_SPLITS):
        data = plan.data.subset(LABEL_ROWS, LABEL_ROWS)
        # Twice the members, so that nearly every row has several that never drew it.
        bagged = replace(
            plan, data=data, members=2 * plan.members, arms=(CLASSIC,), setting=setting
        )
        held_out = round(CALIBRATION_SHARE * len(data.train))
        yield bagged
        # In the order of their content, nearly the same rows would be held out on every split.
        shuffled = data.train[np.random.default_rng(plan.seed).permutation(len(data.train))]
        calibrated = replace(data, train=shuffled).subset(None, validation=held_out)
        yield replace(bagged.on(calibrated), arms=(DEEP,))


def tables(study: Study, plans: list[Plan]) -> Rows:
    outcomes: dict[tuple, list[tuple[float, float]]] = {}
    for plan in plans:
        for arm in plan.arms:
            low, high = _bounds(plan, arm)
            y = plan.data.test.y
            held = ((low <= y) & (y <= high)).mean()
            width = (high - low).mean() / study.whole.train.y.std()
            outcomes.setdefault((arm, *plan.setting.items()), []).append((held, width))

    rows: Rows = {"coverage": []}
    for (arm, *setting), each_set in outcomes.items():
        about = arm.to_dict() | {"dataset": study.data.name, "sets": len(each_set)} | dict(setting)
        for metric, values in zip(("coverage", "width"), np.transpose(each_set), strict=True):
            rows["coverage"].append(about | {"metric": metric} | over_sets.mean(values))
    if study.data.shape == (1,):
        example = {"target": "function", "noise": NOISES[-1], "epochs": EPOCHS[-1]}
        rows["band"] = list(_band(next(plan for plan in plans if plan.setting == example)))
    return rows


def _bounds(plan: Plan, arm: Arm) -> Bounds:
    data = plan.data
    on_test = plan.predictions(arm)[..., 0]
    if plan.setting["target"] == "function":
        reach = stdtrit(plan.members - 1, (1 + LEVEL) / 2) * on_test.std(0, ddof=1)
        return on_test.mean(0) - reach, on_test.mean(0) + reach
    if arm == DEEP:
        errors = plan.predictions(arm, "validation")[..., 0].mean(0) - data.validation.y
        return conformal.split(on_test.mean(0), errors, LEVEL)
    counts = np.array([member.counts for member in plan.stored(arm)])
    on_train = plan.predictions(arm, "train")[..., 0]
    return conformal.jackknife_after_bootstrap(on_test, on_train, counts, data.train.y, LEVEL)


def _band(plan: Plan) -> Iterator[Row]:
    """The first training set's points, and each arm's interval along the one input."""
    train, test = plan.data.train, plan.data.test
    for x, y in zip(train.x.iloc[:, 0], train.y, strict=True):
        yield {"scheme": "training point", "x": x, "y": y}
    x = test.x.iloc[:, 0].to_numpy()
    for arm in plan.arms:
        low, high = _bounds(plan, arm)
        band = pd.DataFrame({"scheme": arm.scheme, "x": x, "y": test.y, "low": low, "high": high})
        yield from band.iloc[np.argsort(x)[::5]].to_dict("records")
