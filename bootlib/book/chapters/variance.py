"""What bagging costs and gains, in squared error or Brier score.

Let g be a learner's prediction averaged over all its seeds, R(n) its risk at n training points,
and V(n) the part of that which is variance over training sets. Averaging g over subsamples of a
fraction f keeps its bias at fn points, and leaves a share ρ of its variance there. So

    gap = cost − gain,    cost = R(fn) − R(n),    gain = (1 − ρ) V(fn).

The chapter measures both for several learners, over disjoint training sets.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bootlib.book import over_sets
from bootlib.book.chapters import varied
from bootlib.data.dataset import Dataset
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.results.tables import Row, Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study
from bootlib.support.messages import BootlibError

DATASETS = ("kin8nm", "power", "protein", "fashion_mnist", "cifar10")
KINDS = ("tables", "images")
TEST_EXAMPLES = 1500
DIAL_STEPS = 600


class Design(NamedTuple):
    examples: int  # in each training set
    sets: int
    members: int  # at most
    fractions: tuple[float, ...]


TABLES = Design(examples=256, sets=20, members=10, fractions=(0.5, 0.632, 0.8, 0.9))
IMAGES = Design(examples=1000, sets=6, members=4, fractions=(0.632,))
SMOKE = Design(examples=40, sets=3, members=2, fractions=(0.5, 0.632))


class Learner(NamedTuple):
    plan: Plan
    shared_init: bool = False
    full_batch: bool = False


def plans(study: Study) -> list[Plan]:
    design = TABLES if study.data.is_table else IMAGES
    if study.is_smoke:
        design = SMOKE._replace(fractions=design.fractions[:2])
    whole = replace(study.whole, test=study.data.test.head(TEST_EXAMPLES))
    sets = whole.disjoint(design.examples, design.sets)
    if len(sets) < 3:
        raise BootlibError(f"This chapter needs 3 training sets of {design.examples} examples.")
    base = replace(study.plan(), data=sets[0], members=min(study.members, design.members))

    found: list[Plan] = []
    for name, learner in _learners(base, study.is_smoke).items():
        found += _plans(learner, sets, design.fractions, table="variance", learner=name)
    if study.data.is_table:
        for name, learner in _dial(base, study.is_smoke).items():
            found += _plans(learner, sets, (0.632,), table="dial", learner=name)
    return found


def _learners(base: Plan, is_smoke: bool) -> dict[str, Learner]:
    found = {"tree": base.with_model("tree"), "extra-tree": base.with_model("extra-tree")}
    if base.data.is_table:
        found["ridge"] = base.with_model("ridge")
        found["brief network"] = base.with_model("mlp-64-64", epochs=10)
        found["long network"] = base.with_model("mlp-64-64", epochs=20 if is_smoke else 200)
    else:
        # Fewer images than the recipe was chosen for need more passes.
        found["CNN"] = varied(base, {}, epochs=1.5 * base.recipe.epochs)
    return {name: Learner(plan) for name, plan in found.items()}


def _dial(base: Plan, is_smoke: bool) -> dict[str, Learner]:
    """A tree and a network, each from no randomness of its own to much."""
    from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

    steps = 10 if is_smoke else DIAL_STEPS
    n = len(base.data.train)
    half = base.with_model(DecisionTreeRegressor(max_features=0.5))
    full = base.with_model("mlp-64-64", epochs=steps, batch_size=n)
    mini = base.with_model("mlp-64-64", epochs=steps * 32 / n, batch_size=32)
    return {
        "tree: one seed": Learner(base.with_model("tree"), shared_init=True),
        "tree: random ties": Learner(base.with_model("tree")),
        "tree: half the features": Learner(half),
        "tree: random thresholds": Learner(base.with_model("extra-tree")),
        "tree: wholly random": Learner(base.with_model(ExtraTreeRegressor(max_features=1))),
        "network: full batch, one start": Learner(full, shared_init=True, full_batch=True),
        "network: full batch, own starts": Learner(full, full_batch=True),
        "network: small batches, one start": Learner(mini, shared_init=True),
        "network: small batches, own starts": Learner(mini),
    }


def _plans(
    how: Learner, sets: list[Dataset], fractions: tuple[float, ...], **setting: str
) -> Iterator[Plan]:
    """On each set: the deep ensemble, a deep ensemble on each fraction, and the bagged arms.

    Every one takes the same steps.
    """
    deep = replace(DEEP, shared_init=how.shared_init)
    subsamples = [Arm("subsample", fraction, "steps", how.shared_init) for fraction in fractions]
    bagged = subsamples if setting["table"] == "dial" else [*subsamples, CLASSIC]
    for number, data in enumerate(sets):
        # Seeds that were the same on every set would hide part of the variance over sets.
        seed = how.plan.seed if how.shared_init else 1000 * how.plan.seed + number
        plan = replace(how.plan, data=data, seed=seed)
        yield replace(plan, arms=(deep,), setting=setting | {"role": "deep"})
        for fraction in fractions:
            part = data.subset(len(plan.members_of(Arm("subsample", fraction))[0].sample().indices))
            smaller = plan.on(part)
            if how.full_batch:
                smaller = _full_batch(smaller, len(part.train))
            yield replace(smaller, arms=(deep,), setting=setting | {"role": f"smaller {fraction}"})
        if how.full_batch:
            plan = _full_batch(plan, len(part.train))
        yield replace(plan, arms=tuple(bagged), setting=setting | {"role": "bagged"})


def _full_batch(plan: Plan, batch_size: int) -> Plan:
    """The same steps, each on this many rows."""
    return varied(plan, {}, batch_size=batch_size).with_steps(plan.steps)


def tables(study: Study, plans: list[Plan]) -> Rows:
    by_learner: dict[tuple[str, str], dict[str, list[Plan]]] = {}
    for plan in plans:
        roles = by_learner.setdefault((plan.setting["table"], plan.setting["learner"]), {})
        roles.setdefault(plan.setting["role"], []).append(plan)
    rows: Rows = {}
    for (table, learner), roles in by_learner.items():
        first = roles["deep"][0]
        about = {
            "dataset": study.data.name,
            "learner": learner,
            "train_size": len(first.data.train),
            "sets": len(roles["deep"]),
            "members": first.members,
        }
        rows.setdefault(table, []).extend(about | row for row in _rows(roles))
    return rows


def _rows(roles: dict[str, list[Plan]]) -> Iterator[Row]:
    data = roles["deep"][0].data
    y = data.test.y
    target = np.eye(len(data.classes))[y] if data.classes else y[:, None]  # a perfect prediction

    def ensembles(role: str, arm: Arm) -> Ensembles:
        return Ensembles.of(np.array([plan.predictions(arm) for plan in roles[role]]), target)

    (deep_arm,) = roles["deep"][0].arms
    deep = ensembles("deep", deep_arm)
    for arm in roles["bagged"][0].arms:
        bagged = ensembles("bagged", arm)
        if arm == CLASSIC:
            found = gap(deep, bagged)
        else:
            found = account(deep, ensembles(f"smaller {arm.fraction}", deep_arm), bagged)
        for metric, summary in found.items():
            yield arm.to_dict() | {"metric": metric} | summary


def squared_error(predictions: np.ndarray, target: np.ndarray) -> np.ndarray:
    """For each example, summed over the outputs."""
    return np.square(predictions - target).sum(-1)


@dataclass(frozen=True)
class Ensembles:
    """One ensemble on each of several disjoint training sets, with its members' noise taken out."""

    means: np.ndarray  # [sets, examples, outputs]
    noise: np.ndarray  # [sets]: the variance that remains from having only so many members
    risks: np.ndarray  # [sets], of an endless ensemble

    @staticmethod
    def of(predictions: np.ndarray, target: np.ndarray) -> "Ensembles":
        """From predictions [sets, members, examples, outputs]."""
        means = predictions.mean(1)
        noise = predictions.var(1, ddof=1).sum(-1).mean(1) / predictions.shape[1]
        return Ensembles(means, noise, squared_error(means, target).mean(1) - noise)

    def risk(self, sets: np.ndarray) -> float:
        return float(self.risks[sets].mean())

    def variance_over_sets(self, sets: np.ndarray) -> float:
        return float(self.means[sets].var(0, ddof=1).sum(-1).mean() - self.noise[sets].mean())


def account(deep: Ensembles, smaller: Ensembles, bagged: Ensembles) -> dict[str, over_sets.Summary]:
    """`smaller` are deep ensembles on a fraction of each set, and `bagged` subsample that fraction.

    `gap` is measured apart from `cost` and `gain`, so it equals their difference only on average.
    """

    def statistics(sets: np.ndarray) -> dict[str, float]:
        risk, variance = deep.risk(sets), smaller.variance_over_sets(sets)
        amounts = {
            "cost": smaller.risk(sets) - risk,
            "gain": variance - bagged.variance_over_sets(sets),
            "gap": bagged.risk(sets) - risk,
        }
        shares = {f"{name}_share": amount / risk for name, amount in amounts.items()}
        rho = bagged.variance_over_sets(sets) / variance
        return {"rho": rho, "risk": risk, "variance": variance} | amounts | shares

    return over_sets.jackknife(statistics, len(deep.risks))


def gap(deep: Ensembles, bagged: Ensembles) -> dict[str, over_sets.Summary]:
    """For a scheme that the account does not cover."""

    def statistics(sets: np.ndarray) -> dict[str, float]:
        amount = bagged.risk(sets) - deep.risk(sets)
        return {"gap": amount, "gap_share": amount / deep.risk(sets)}

    return over_sets.jackknife(statistics, len(deep.risks))
