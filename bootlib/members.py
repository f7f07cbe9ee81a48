"""An arm of the study, one member of it, and the key that the member is stored under."""

import hashlib
import json
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bootlib import sampling
from bootlib.recipes import Recipe
from bootlib.sampling import CLASSIC_FRACTION
from bootlib.support import inputs
from bootlib.support.messages import BootlibError

VERSION = "0.4.0"  # bootlib's
TRAINER_VERSION = 1  # raise it with any change to training that moves a result beyond rounding
BUDGETS = ("epochs", "steps")
FRACTIONS = (CLASSIC_FRACTION, 0.7, 0.8, 0.9, 0.99)
STREAMS = ("sample", "init", "order", "augment")
LEFT_OUT_OF_KEYS = (("shared_init", False), ("model_fingerprint", ""))  # at these values


@dataclass(frozen=True, init=False)
class Arm:
    """One way to build an ensemble.

    Parameters
    ----------
    scheme : str or callable, optional
        How each member's training set is drawn: see :func:`bootlib.sampling.draw`. The default is
        ``full``, the deep ensemble, or ``bootstrap`` if a fraction is given. A function of your own
        goes from ``(n, fraction, rng)`` to a :class:`~bootlib.sampling.Sample`, whose indices count
        the training examples, or their groups, in the order that you gave them. It also gets
        any of ``member``, ``members``, ``y`` and ``shared_rng`` that it names.
    fraction : float, optional
        The share of unique training points. The default, 0.632, is the classic bootstrap's.
    budget : str
        At ``epochs``, a member's steps grow with its draws. At ``steps``, every arm takes the
        deep ensemble's.
    shared_init : bool
        Start all members from the same weights.
    name : str, optional
        What tables and figures call it. It decides nothing about the members.
    **options
        In place of the study's, for an arm with a name: ``model``, ``epochs``, ``lr``,
        ``batch_size``, ``optimizer``, ``weight_decay``, ``schedule``, ``flip``, ``shift`` or
        ``precision``. Each is one value, or a list with one for each member: ``lr=[0.1, 0.2]``.

    Examples
    --------
    >>> print(Arm(), Arm("bootstrap"), Arm("subsample", 0.8, "steps"), sep="; ")
    deep ensemble; bootstrap 0.632; subsample 0.8, equal steps
    """

    scheme: str
    fraction: float
    budget: str
    shared_init: bool
    name: str = ""

    def __init__(
        self,
        scheme: str | sampling.Draw | None = None,
        fraction: float | None = None,
        budget: str = "epochs",
        shared_init: bool = False,
        name: str = "",
        **options: Any,
    ) -> None:
        if scheme is None:
            scheme = "full" if fraction is None else "bootstrap"
        if fraction is None:
            fraction = CLASSIC_FRACTION
        function = scheme if callable(scheme) else None
        scheme, fraction = sampling.canonical(scheme, fraction)
        budget = inputs.choice("budget", budget, BUDGETS)
        if _draws_n_times(scheme, fraction):
            budget = "epochs"  # the two budgets are then one arm
        name = " ".join(str(name or "").split())
        if (name or options) and not name[:1].isalnum():  # a spreadsheet would run =, + or -
            raise BootlibError('The arm needs a name that starts with a letter or digit: name="a".')
        # The class is frozen, so that arms can be keys.
        vars(self).update(scheme=scheme, fraction=fraction, budget=budget, shared_init=shared_init)
        vars(self).update(name=name, _function=function, _options=options)  # tables keep the name

    def to_dict(self) -> dict[str, Any]:
        """As tables and records hold it."""
        return {column: value for column, value in asdict(self).items() if value != ""}

    @property
    def options(self) -> dict[str, Any]:
        return self.__dict__.get("_options", {})

    @property
    def function(self) -> sampling.Draw | None:
        """The user's scheme, unless the arm was read from tables."""
        return self.__dict__.get("_function")

    @property
    def is_own(self) -> bool:
        return sampling.is_own(self.scheme)

    @property
    def serves_both_budgets(self) -> bool:
        """With exactly n draws, equal epochs are equal steps."""
        return _draws_n_times(self.scheme, self.fraction)

    @property
    def title(self) -> str:
        """Its name or else its scheme and fraction, without the budget."""
        if self.name:
            return self.name
        fraction = str(self.fraction).removesuffix(".0")  # every digit, since tables go by names
        if self.is_own:
            return f"{self.scheme} {fraction}"
        scheme = sampling.SCHEMES[self.scheme]
        if scheme.has_fraction:
            return f"{scheme.title} {fraction}"
        return scheme.title

    def __str__(self) -> str:
        if self.name:
            return f"arm “{self.name}”"  # which no other arm can be called
        parts = [self.title]
        if not self.serves_both_budgets:
            parts.append(f"equal {self.budget}")
        if self.shared_init:
            parts.append("one initialisation")
        return ", ".join(parts)


def _draws_n_times(scheme: str, fraction: float) -> bool:
    if sampling.is_own(scheme):
        return False
    return fraction == 1 or (scheme, fraction) == ("bootstrap", CLASSIC_FRACTION)


DEEP = Arm()
CLASSIC = Arm("bootstrap")


def family(scheme: str, budget: str = "epochs") -> list[Arm]:
    """The scheme at each of the paper's fractions."""
    return [Arm(scheme, fraction, budget) for fraction in FRACTIONS]


EQUAL_STEPS = family("bootstrap", "steps")


def paper_arms(without_replacement: bool) -> list[Arm]:
    """The paper's arms, and the bootstrap's again at equal steps."""
    arms = [DEEP, *family("bootstrap", "epochs"), *EQUAL_STEPS]
    if without_replacement:
        arms += family("subsample")
    return list(dict.fromkeys(arms))


@dataclass(frozen=True)
class Member:
    """Everything that decides one trained model, but for the device and its rounding.

    `data` is any name for the `n` training points, and `index` counts the arm's members from 0.
    """

    recipe: Recipe
    data: str  # the data's fingerprint
    n: int  # training points
    arm: Arm
    seed: int
    index: int
    # Each training point's group, from 0, if whole groups are drawn. The fingerprint covers it.
    groups: np.ndarray | None = field(default=None, compare=False, repr=False)
    # The training points in the user's order, which a scheme of theirs may depend on.
    order: np.ndarray | None = field(default=None, compare=False, repr=False)
    # What else such a scheme may ask for: `members`, and `y` in that order.
    known: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def stream(self, purpose: str) -> int:
        """The seed of one of `STREAMS`, or of the one that is `shared` by the arm's members."""
        index = self.index
        if purpose == "shared" or (purpose == "init" and self.arm.shared_init):
            index = 0
        # Scheme, fraction and budget enter it, so that the paper's arms are independent. A name and
        # options do not: an arm that only changes the recipe has the deep ensemble's seeds.
        source = self._arm_fields() | {"seed": self.seed, "index": index, "purpose": purpose}
        return int(_digest(source)[:15], 16)

    @cached_property
    def steps(self) -> int:
        """At equal epochs they pass over its own draws; at equal steps, over n points."""
        points = self.n
        if self.arm.budget == "epochs" and not self.arm.serves_both_budgets:
            points = len(self.sample().indices)
        return math.ceil(self.recipe.epochs * points / self.recipe.batch_size)

    def sample(self) -> sampling.Sample:
        """The training points that it draws. For the paper's arms, that is just `sampling.draw`."""
        arm, groups = self.arm, self.groups
        n = self.n if groups is None else int(groups.max()) + 1
        shared = np.random.default_rng(self.stream("shared"))
        known = self.known | {"member": self.index, "shared_rng": shared}
        scheme = arm.function or arm.scheme
        drawn = sampling.draw(n, scheme, arm.fraction, self.stream("sample"), **known)
        if arm.is_own and self.order is not None:
            in_order = self.order
            if groups is not None:  # each by its first point
                in_order = np.argsort(np.unique(groups[self.order], return_index=True)[1])
            drawn = sampling.Sample(in_order[drawn.indices], drawn.weights)
        return drawn if groups is None else sampling.by_group(drawn, groups)

    def passes(self, multiple: int) -> Iterator[sampling.Sample]:
        """Endless shuffled passes over the sample, in pieces whose lengths are multiples of this.

        What is left of one pass starts the next piece, so that every batch is full.
        """
        sample = self.sample()
        order = np.random.default_rng(self.stream("order"))
        waiting = np.empty(0, np.int64)
        while True:
            waiting = np.concatenate([waiting, order.permutation(len(sample.indices))])
            if ready := len(waiting) // multiple * multiple:
                draws, waiting = waiting[:ready], waiting[ready:]
                yield sampling.Sample(sample.indices[draws], sample.weights[draws])

    @cached_property
    def key(self) -> str:
        resolved = self.recipe.to_dict() | self._arm_fields()
        for name in ("epochs", "budget", "train_size", "test_size"):
            del resolved[name]  # the steps and the data say what these came to
        resolved["steps"] = self.steps
        resolved["data"] = self.data
        resolved["streams"] = [self.stream(purpose) for purpose in STREAMS]
        resolved["trainer"] = TRAINER_VERSION
        if self.arm.is_own:
            sample = self.sample()
            resolved["sample"] = [sample.indices.tolist(), sample.weights.tolist()]
        return _digest(resolved)[:20]

    def _arm_fields(self) -> dict[str, Any]:
        """An arm is known by its members' recipes and what they draw, and not by any name."""
        fields = asdict(self.arm) | ({"scheme": "own"} if self.arm.is_own else {})
        del fields["name"]
        return fields

    def __str__(self) -> str:
        return f"member {self.index} of {self.arm}"


def _digest(values: dict[str, Any]) -> str:
    kept = {name: value for name, value in values.items() if (name, value) not in LEFT_OUT_OF_KEYS}
    return hashlib.sha256(json.dumps(kept, sort_keys=True).encode()).hexdigest()
