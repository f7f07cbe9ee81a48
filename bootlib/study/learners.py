"""What a study needs of any learner, and of the model that says how to make one."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np

from bootlib.data.dataset import Dataset
from bootlib.members import Member
from bootlib.recipes import Recipe
from bootlib.study.settings import network_recipe
from bootlib.support import randomness
from bootlib.support.messages import BootlibError

if TYPE_CHECKING:
    from bootlib.results.results import Results
    from bootlib.study.plan import Plan
    from bootlib.study.store import Store, Stored

USER_MODULE = "bootlib_user_model"  # what a model file is run as
Arrays = dict[str, np.ndarray]
Tell = Callable[[str], None]  # hears what the user should know


class Fit(NamedTuple):
    """A trained member."""

    outputs: Arrays  # [examples, outputs], by split
    weights: Arrays


class Training(Protocol):
    """Some members in training. Each list has an item for each of them."""

    step: int

    def steps(self) -> Iterator[int]:
        """Take the remaining steps, and yield after each."""

    def states(self) -> list[Arrays]: ...

    def restore(self, states: list[Arrays]) -> None: ...

    def fits(self) -> list[Fit]: ...


class Trained(Protocol):
    """Members that hold all that they need to predict, and no training targets. They pickle."""

    def predict(self, examples: Any) -> np.ndarray:
        """Probabilities or moments, [members, examples, outputs], from their `x` or `own`."""


@dataclass(frozen=True)
class Mixed:
    """Trained members of several recipes."""

    parts: list[Trained]

    def predict(self, examples: Any) -> np.ndarray:
        return np.concatenate([part.predict(examples) for part in self.parts])


class Learner(Protocol):
    together: int  # the most members that it trains at once
    output_kind: str  # `logits`, `probs` or `moments`: a mean and perhaps a variance
    device_name: str  # empty for the CPU
    precision: str

    def start(self, members: list[Member]) -> Training: ...

    def revive(self, members: list[Member], weights: list[Arrays]) -> Trained:
        """Stored members, to predict with."""


@dataclass(frozen=True, eq=False)
class Model:
    """One of our networks for images. The other kinds are in `own.models.choice`."""

    name: str  # as the user typed it
    doubts: tuple[str, ...] = ()  # warnings, for the study to give

    library: ClassVar[str] = "torch"
    searches: ClassVar[bool] = False  # for its own recipe, on each training set
    stacks: ClassVar[bool] = False  # its members side by side, so that threads share them out

    def settle(
        self, data: Dataset, usual: Recipe, overrides: dict[str, Any]
    ) -> tuple["Model", Recipe]:
        """Check the model against the data, and fit the scale's usual recipe to it."""
        if len(data.shape) != 3:
            raise BootlibError(
                f"Unknown model {self.name!r} for a table. Use mlp, mlp-64-64 or other widths, "
                "tree, extra-tree, ridge, or file.py:function."
            )
        recipe = network_recipe(self.name, data, usual, overrides)
        if self.name != usual.model:
            from bootlib import models

            with randomness.preserved():
                models.build(self.name, data.shape, len(data.classes) or 1)
        return self, recipe

    def learner(self, data: Dataset, recipe: Recipe, device: str, tell: Tell) -> Learner:
        from bootlib.study.networks import NetworkLearner

        return NetworkLearner(data, recipe, device)

    def copies(self, recipe: Recipe) -> int:
        """Of the images' bytes, in a worker: as sent, padded, and in both directions."""
        return 4 if recipe.flip else 2

    # The rest matters only for what a user brings.

    @property
    def task(self) -> str | None:
        """The one that the model implies, if it does."""
        return None

    def title(self, recipe: Recipe) -> str:
        return recipe.model

    def facts(self) -> dict[str, Any]:
        """What a report says of it."""
        return {}

    def tuned(self, plan: "Plan") -> Recipe:
        """The recipe that it chooses for the plan's training set."""
        return plan.recipe

    def search(
        self, data: Dataset, recipe: Recipe, seed: int, weights: np.ndarray
    ) -> tuple[Recipe, np.ndarray]:
        """That choice without a store, and its errors on any rows that were held out for it."""
        return recipe, np.empty(0)

    def keyed(self, data: Dataset, recipe: Recipe) -> tuple["Model", Recipe]:
        """The model as it is now, whatever becomes of it later, and the recipe that says so."""
        return self, recipe

    def check(self, member: Member) -> None:
        """Refuse an arm that it cannot train."""

    def refuse_edits(self) -> None:
        """Refuse to train if it has changed since it was keyed."""

    def blamed(self) -> AbstractContextManager[None]:
        """Within this, an error is the model's."""
        return nullcontext()

    def trust(self, run: str) -> None:
        """The members of this run need no check."""

    def as_stored(self, member: Member, data: Dataset, store: "Store") -> Member:
        """The member with the key under which the store has it, or is to have it."""
        return member

    def doubts_about(self, trained: "Stored") -> Iterator[str]:
        return iter(())

    def differs_from(self, held: "Results", plans: list["Plan"]) -> str:
        """How these tables show another model, though their recipe is its own. Empty if not."""
        return ""
