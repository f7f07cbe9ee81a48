"""What bagging costs and gains, in squared error or Brier score.

Let g be a learner's prediction averaged over all its seeds, R(n) its risk at n training points,
and V(n) the part of that which is variance over training sets. Averaging g over subsamples of a
fraction f keeps its bias at fn points, and leaves a share ρ of its variance there. So

    gap = cost − gain,    cost = R(fn) − R(n),    gain = (1 − ρ) V(fn).
"""

from dataclasses import dataclass

import numpy as np

from bootlib.analysis import over_sets


def truth(y: np.ndarray, classes: int) -> np.ndarray:
    """What a perfect prediction [examples, outputs] would be."""
    return np.eye(classes)[y] if classes else y[:, None]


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
