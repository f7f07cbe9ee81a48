"""An arm of the study, one member of it, and the key that the member is stored under."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from bootlib import inputs, sampling
from bootlib.recipes import Recipe

TRAINER_VERSION = 1  # raise it with any change to train.py or models.py that changes a result
BUDGETS = ("epochs", "steps")
FRACTIONS = (sampling.CLASSIC_FRACTION, 0.7, 0.8, 0.9, 0.99)
# Fields that are left out of the key at these values, so that adding one keeps the stored keys.
NEUTRAL = {"shared_init": False, "model_fingerprint": ""}


@dataclass(frozen=True, init=False)
class Arm:
    """One way to build an ensemble. `Arm()` is the deep ensemble, and `Arm("bootstrap")` the classic bootstrap.

    At the budget `epochs`, steps grow with the draws; at `steps`, every arm takes the deep ensemble's.
    With `shared_init`, the arm's members start from the same weights.
    """

    scheme: str
    fraction: float
    budget: str
    shared_init: bool

    def __init__(
        self,
        scheme: str | None = None,
        fraction: float | None = None,
        budget: str = "epochs",
        shared_init: bool = False,
    ) -> None:
        default = "full" if fraction is None else "bootstrap"
        scheme, fraction = sampling.canonical(
            default if scheme is None else scheme, sampling.CLASSIC_FRACTION if fraction is None else fraction
        )
        vars(self).update(scheme=scheme, fraction=fraction, budget=inputs.choice("budget", budget, BUDGETS))
        vars(self).update(budget="epochs" if self.serves_both_budgets else self.budget, shared_init=shared_init)

    @property
    def serves_both_budgets(self) -> bool:
        """With exactly n draws, equal epochs are equal steps."""
        return self.fraction == 1 or (self.scheme, self.fraction) == ("bootstrap", sampling.CLASSIC_FRACTION)

    @property
    def name(self) -> str:
        """The scheme and fraction, without the budget."""
        names = {"full": "deep ensemble", "bayesian": "Bayesian bootstrap"}
        return names.get(self.scheme, f"{self.scheme} {self.fraction:g}")

    def __str__(self) -> str:
        budget = "" if self.serves_both_budgets else f", equal {self.budget}"
        return self.name + budget + (", one initialisation" if self.shared_init else "")


DEEP, CLASSIC = Arm(), Arm("bootstrap")


def paper_arms(without_replacement: bool) -> list[Arm]:
    """The paper's arms, and the bootstrap's again at equal steps."""
    arms = [DEEP, *(Arm("bootstrap", fraction, budget) for budget in BUDGETS for fraction in FRACTIONS)]
    arms += [Arm("subsample", fraction) for fraction in FRACTIONS if without_replacement]
    return list(dict.fromkeys(arms))


@dataclass(frozen=True)
class Member:
    """Everything that decides one trained network."""

    recipe: Recipe
    data: str  # the data's fingerprint
    n: int  # training images
    arm: Arm
    seed: int
    index: int

    def stream(self, purpose: str) -> int:
        """The seed for `sample`, `init`, `order` or `augment`."""
        index = 0 if purpose == "init" and self.arm.shared_init else self.index
        return int(_digest({"seed": self.seed, **asdict(self.arm), "index": index, "purpose": purpose})[:15], 16)

    def sample(self) -> sampling.Sample:
        return sampling.draw(self.n, self.arm.scheme, self.arm.fraction, self.stream("sample"))

    @cached_property
    def steps(self) -> int:
        points = len(self.sample().indices) if self.arm.budget == "epochs" else self.n
        return math.ceil(self.recipe.epochs * points / self.recipe.batch_size)

    @cached_property
    def key(self) -> str:
        resolved = asdict(self.recipe) | asdict(self.arm) | {"data": self.data, "steps": self.steps}
        for name in ("epochs", "budget", "train_size", "test_size"):  # steps and data say what they came to
            del resolved[name]
        if self.recipe.precision != "bf16":
            del resolved["precision"]
        resolved["streams"] = [self.stream(purpose) for purpose in ("sample", "init", "order", "augment")]
        return _digest(resolved | {"trainer": TRAINER_VERSION})[:20]

    def __str__(self) -> str:
        return f"member {self.index} of {self.arm}"


def _digest(values: dict[str, Any]) -> str:
    kept = {name: value for name, value in values.items() if name not in NEUTRAL or value != NEUTRAL[name]}
    return hashlib.sha256(json.dumps(kept, sort_keys=True).encode()).hexdigest()
