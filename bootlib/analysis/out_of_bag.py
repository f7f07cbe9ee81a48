"""Estimates from the training points that a member never saw."""

from dataclasses import dataclass

import numpy as np

from bootlib.analysis import temperature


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
