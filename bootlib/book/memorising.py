"""Forecast the classic bootstrap's effect on accuracy from how far unbagged networks memorise.

A member loses a fixed share of its gap: its accuracy on its own images minus that on the test set.
An ensemble of ten keeps a share of that loss, which grows as the square of how far it memorises.

The rule is frozen. Its form and its constants come from `BASIS` alone, and it is judged only on
studies whose bagged arm was trained later.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

QUANTITIES = ("member_accuracy", "accuracy")  # of one member, and of the ensemble

# In percent, with 10,000 test images. `own` and `test` are a deep-ensemble member's accuracies.
# Then the classic bootstrap minus the deep ensemble, for a member and for ten, and the standard
# errors of those. The pilots used the laptop network in bf16, and their tables were not kept.
# The rows of full/cifar10 and paper/fashion_mnist are from earlier runs, whose tables are in the
# commits eca7247 and cef0a52.
BASIS = pd.DataFrame(
    [
        ("laptop/cifar10", 5000, 99.17, 66.20, -4.82, -2.78, 0.29, 0.33),
        ("laptop/cifar100", 6000, 99.00, 33.02, -5.47, -2.65, 0.17, 0.38),
        ("laptop/fashion_mnist", 8000, 99.54, 87.40, -1.70, -1.05, 0.16, 0.26),
        ("laptop/mnist", 8000, 99.99, 98.44, -0.23, -0.08, 0.05, 0.06),
        ("full/cifar10", 50000, 88.76, 83.69, -1.01, -0.15, 0.11, 0.19),
        ("paper/fashion_mnist", 60000, 97.79, 91.12, -0.79, -0.20, 0.15, 0.22),
        ("CIFAR-10 pilot, 1 epoch", 5000, 56.6, 50.7, -0.48, 0.66, 0.27, 0.36),
        ("CIFAR-10 pilot, 4 epochs", 5000, 82.0, 61.9, -3.04, -0.56, 0.23, 0.32),
        ("CIFAR-10 pilot, 14 epochs", 5000, 99.2, 66.1, -4.58, -2.49, 0.24, 0.31),
        ("CIFAR-10 pilot, 3.5 epochs", 20000, 82.1, 73.2, -1.79, -0.13, 0.18, 0.34),
        ("CIFAR-10 pilot, 14 epochs", 20000, 94.7, 78.0, -3.05, -1.10, 0.13, 0.29),
    ],
    columns=["study", "images", "own", "test", *QUANTITIES, "member_accuracy_se", "accuracy_se"],
)
BASIS_TEST_IMAGES = 10_000


@dataclass(frozen=True)
class Unbagged:
    """All that a forecast may use. The accuracies are a deep-ensemble member's, as shares."""

    train_images: int
    test_images: int
    own_accuracy: float
    test_accuracy: float

    @property
    def gap(self) -> float:
        return self.own_accuracy - self.test_accuracy

    @property
    def memorised(self) -> float:
        """The share of its mistakes that a member avoids on images that it trained on."""
        return max(self.gap, 0) / (1 - self.test_accuracy) if self.test_accuracy < 1 else 0

    @property
    def noise(self) -> float:
        """What a measured difference's standard error is taken to be proportional to."""
        return math.sqrt((1 - self.test_accuracy) / self.test_images)


def _basis() -> list[Unbagged]:
    rows = BASIS.itertuples()
    return [Unbagged(row.images, BASIS_TEST_IMAGES, row.own / 100, row.test / 100) for row in rows]


def _fit() -> tuple[float, float, float]:
    gaps, memorised = np.array([(each.gap, each.memorised) for each in _basis()]).T
    shares = -BASIS.member_accuracy / 100 / gaps
    kept = BASIS.accuracy.sum() / (BASIS.member_accuracy * memorised**2).sum()
    return shares.mean(), shares.std(), kept


# The share of its gap that a member loses, that share's spread over studies, and the share of a
# member's loss that an ensemble keeps when its members memorise entirely.
LOST, LOST_SPREAD, KEPT = _fit()


def rule(deep: Unbagged, quantity: str) -> dict[str, float]:
    """The bootstrap minus the deep ensemble, with a 95% interval for what will be measured."""
    exposed = deep.gap
    if quantity == "accuracy":
        exposed *= KEPT * deep.memorised**2
    noise = np.mean(BASIS[f"{quantity}_se"] / 100 / [each.noise for each in _basis()]) * deep.noise
    reach = stdtrit(len(BASIS) - 1, 0.975) * math.hypot(LOST_SPREAD * exposed, noise)
    value = -LOST * exposed
    return {"value": value, "low": value - reach, "high": value + reach}


def no_difference(deep: Unbagged, quantity: str) -> dict[str, float]:
    return {"value": 0.0}


def images_alone(deep: Unbagged, quantity: str) -> dict[str, float]:
    """A straight line in the logarithm of the number of training images, through the same basis."""
    line = np.polyfit(np.log(BASIS.images), BASIS[quantity] / 100, 1)
    return {"value": float(np.polyval(line, math.log(deep.train_images)))}


FORECASTERS = {"rule": rule, "no_difference": no_difference, "images_alone": images_alone}
