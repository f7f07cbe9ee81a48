"""Forecast the classic bootstrap's effect before it is trained. `forecast` then scores it.

Deep ensembles on the two halves of a training set give the cost of half the data, and the variance
over training sets there. The classic bootstrap acts much as half-sampling does (Buja and Stuetzle,
2006), so its effect is forecast as that cost, minus the share 1 − ρ of that variance.

This checks the account, and saves no work: pooled, the halves' members are a subagged ensemble.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bootlib.book.chapters.variance import Ensembles, squared_error
from bootlib.data.dataset import Dataset
from bootlib.members import DEEP
from bootlib.results.tables import Row, Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = ("concrete", "energy", "wine", "friedman")
KINDS = ("tables",)
# The means at fraction 0.5 in the chapter `variance`, on its three tables. Never refit them.
RHO = {"extra-tree": 0.43, "network": 0.38, "tree": 0.14}
HALVINGS = 4

# None of these data sets, sizes, noise levels, widths or lengths is one of that chapter's.
TRAIN_SIZES = (100, 300)
NOISES = (0.0, 0.7)  # added to the training targets, in their standard deviations
LEARNERS = (("tree", 0), ("extra-tree", 0), ("mlp-32", 25), ("mlp-96-96", 300))  # and epochs
HELD_OUT_ROWS = 2000  # at most


def halves(plan: Plan) -> list[Plan]:
    """Deep ensembles on both halves of the training set, in turn, with the steps of the whole."""
    train = plan.data.train
    units = np.unique(train.units)
    found: list[Plan] = []
    for number in range(HALVINGS):
        first = np.random.default_rng(number).permutation(units)[: len(units) // 2]
        in_first = np.isin(train.units, first)
        for rows in (in_first, ~in_first):
            half = plan.on(replace(plan.data, train=train[rows]))
            members, seed = max(plan.members // 4, 2), plan.seed + 1 + len(found)
            found.append(replace(half, arms=(DEEP,), members=members, seed=seed))
    return found


def predicted(plan: Plan, split: str) -> Row:
    """The cost, the gain and the forecast, as shares of the deep ensemble's squared error."""
    target = plan.data.splits[split].y[:, None]
    risk = squared_error(plan.predictions(DEEP, split).mean(0), target).mean()
    on_halves = np.array([half.predictions(DEEP, split) for half in halves(plan)])
    ensembles = Ensembles.of(on_halves, target)
    pairs = np.arange(len(on_halves)).reshape(HALVINGS, 2)

    # With as many members as the plan's, an ensemble keeps that much of the seeds' noise.
    seeds = ensembles.noise.mean() * on_halves.shape[1] / plan.members
    cost = ensembles.risks.mean() + seeds - risk
    over_sets = np.mean([ensembles.variance_over_sets(pair) for pair in pairs])
    rho = RHO["network" if plan.recipe.model.startswith("mlp") else plan.recipe.model]
    gain = (1 - 1 / plan.members) * (1 - rho) * over_sets
    return {"rho": rho, "cost": cost / risk, "gain": gain / risk, "forecast": (cost - gain) / risk}


def settings(study: Study) -> Iterator[Plan]:
    return itertools.islice(all_settings(study), 3 if study.is_smoke else None)


def all_settings(study: Study) -> Iterator[Plan]:
    """Each one's deep ensemble. The forecast uses the validation rows, and never the test rows."""
    whole = _three_ways(study.whole)
    for train_size, noise, (model, epochs) in itertools.product(TRAIN_SIZES, NOISES, LEARNERS):
        smaller = replace(whole, train=whole.train.head(train_size))
        data = smaller.with_target_noise(noise * whole.train.y.std(), study.seed)
        plan = replace(study.plan(DEEP), data=data, members=2 * study.members)
        plan = plan.with_model(model, epochs=epochs) if epochs else plan.with_model(model)
        about = {"learner": model, "epochs": epochs, "train_size": train_size, "noise": noise}
        yield replace(plan, setting={"dataset": study.data.name} | about)


def _three_ways(whole: Dataset) -> Dataset:
    """The rows that training leaves are shared between validation and test, copies together."""
    spare = min(len(whole.train) - max(TRAIN_SIZES), HELD_OUT_ROWS)
    data = whole.subset(max(TRAIN_SIZES), validation=spare)
    held_out = data.validation
    is_odd = held_out.units % 2 == 1
    return replace(data, validation=held_out[is_odd], test=held_out[~is_odd])


def plans(study: Study) -> list[Plan]:
    return [each for plan in settings(study) for each in (plan, *halves(plan))]


def tables(study: Study, plans: list[Plan]) -> Rows:
    return {
        "outlook": [{**plan.setting} | predicted(plan, "validation") for plan in settings(study)]
    }
