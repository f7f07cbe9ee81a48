"""Can the points that a member never drew replace held-out data?"""

from dataclasses import dataclass, replace

import numpy as np

from bootlib import metrics
from bootlib.book.chapters import temperature
from bootlib.members import CLASSIC, EQUAL_STEPS, Arm
from bootlib.results import compare
from bootlib.results.intervals import Estimate
from bootlib.results.tables import Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study

DATASETS = ("cifar10", "fashion_mnist")
LEAST_VOTERS = 1.5  # with about one a point, there is nothing to extrapolate from


def plans(study: Study) -> list[Plan]:
    """The bootstraps, and a control on random labels, where the estimate must be chance."""
    chance = 1 / len(study.data.classes)
    quarter = study.data.subset(len(study.data.train) // 4)
    control = replace(study.plan(CLASSIC), data=quarter.with_label_noise(1 - chance, study.seed))
    return [study.plan(*EQUAL_STEPS), control]


def tables(study: Study, plans: list[Plan]) -> Rows:
    real, control = plans
    rows = compare.rows({arm: estimates(real, arm) for arm in real.arms}, labels="real")
    on_noise = estimates(control, CLASSIC)
    shown = {metric: on_noise[metric] for metric in ("coverage", "accuracy_raw")}
    return {"out_of_bag": rows + compare.rows({CLASSIC: shown}, labels="random")}


def estimates(plan: Plan, arm: Arm) -> compare.Estimates:
    """These intervals are over points alone: the question is about these very members."""
    counts = np.array([member.counts for member in plan.stored(arm)])
    has_voter = (counts == 0).any(0)
    found = {"coverage": Estimate.of_terms(has_voter.astype(float))}
    if not has_voter.any():
        return found

    bag = OutOfBag.of(plan.predictions(arm, "train"), counts, plan.data.train.y)
    probs, labels = plan.predictions(arm), plan.data.test.y
    ensemble = probs.mean(0)
    # The same votes on the test points show the estimator's own bias, free of any gap between sets.
    same_votes = bag.unseen[:, np.arange(len(labels)) % len(bag.labels)]
    mimic = OutOfBag(probs, same_votes, labels)
    tested = Estimate.of_terms(metrics.accuracy_terms(ensemble, labels))
    best_nll = Estimate.of_terms(metrics.nll_terms(temperature.cross_fit(ensemble, labels), labels))

    def nll_excess(scaled: np.ndarray) -> Estimate:
        return Estimate.of_terms(metrics.nll_terms(scaled, labels)) - best_nll

    found["voters"] = Estimate.of_terms(bag.voters.astype(float))
    found["accuracy_test"] = tested
    found["nll_excess_unscaled"] = nll_excess(ensemble)
    for kind, adjusted in (("raw", False), ("adjusted", True)):
        if adjusted and bag.voters.mean() < LEAST_VOTERS:
            continue
        accuracy = Estimate.of_terms(bag.accuracy_terms(adjusted))
        scaled = temperature.scale(ensemble, bag.temperature(adjusted))
        found[f"accuracy_{kind}"] = accuracy
        found[f"error_{kind}"] = accuracy.minus_independent(tested)
        found[f"bias_{kind}"] = Estimate.of_terms(mimic.accuracy_terms(adjusted)) - tested
        found[f"nll_excess_{kind}"] = nll_excess(scaled)
    return found


@dataclass(frozen=True)
class OutOfBag:
    """Each point is judged by its voters: the members that never drew it.

    Fewer members vote on a point than the ensemble has. The adjusted estimates allow for that by
    assuming that a quantity is linear in 1/voters, through its values for one voter and for all
    of a point's.
    """

    probs: np.ndarray  # [members, points, classes]
    unseen: np.ndarray  # [members, points]
    labels: np.ndarray

    @staticmethod
    def of(probs: np.ndarray, counts: np.ndarray, labels: np.ndarray) -> "OutOfBag":
        unseen = counts == 0
        covered = unseen.any(0)  # a point that is in every sample has no voter
        return OutOfBag(probs[:, covered], unseen[:, covered], labels[covered])

    @property
    def voters(self) -> np.ndarray:
        return self.unseen.sum(0)

    @property
    def mean(self) -> np.ndarray:
        return np.einsum("mp,mpc->pc", self.unseen / self.voters, self.probs)

    @property
    def reach(self) -> float:
        """The way from all voters to the full ensemble, over that from one voter to all."""
        inverse = (1 / self.voters).mean()
        if inverse == 1:
            return np.nan
        return (inverse - 1 / len(self.probs)) / (1 - inverse)

    def accuracy_terms(self, adjusted: bool) -> np.ndarray:
        together = (self.mean.argmax(1) == self.labels).astype(float)
        if not adjusted:
            return together
        correct = self.probs.argmax(2) == self.labels
        alone = (correct * self.unseen).sum(0) / self.voters
        return together + self.reach * (together - alone)

    def temperature(self, adjusted: bool) -> float:
        together = temperature.fit(self.mean, self.labels)
        if not adjusted:
            return together
        _, points = np.nonzero(self.unseen)
        alone = temperature.fit(self.probs[self.unseen], self.labels[points])
        return together * (together / alone) ** self.reach
