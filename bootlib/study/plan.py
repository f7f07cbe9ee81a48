"""Which members to train on one data set with one recipe, and their predictions once trained."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import groupby
from typing import Any, TypeVar

import cloudpickle
import numpy as np

from bootlib.data.dataset import Dataset
from bootlib.members import Arm, Member
from bootlib.recipes import Recipe
from bootlib.results.manifests import Record
from bootlib.study import given
from bootlib.study.learners import Learner, Mixed, Model, Tell, Trained
from bootlib.study.store import ACROSS_DEVICES, DamagedFile, Store, Stored
from bootlib.support.messages import BootlibError, say

Found = TypeVar("Found")
Variant = tuple[Model, Recipe]
CHECKED_EXAMPLES = 32


@dataclass(frozen=True, eq=False)
class Plan:
    """A value, so `dataclasses.replace` gives the plan for other data, arms or seeds."""

    data: Dataset
    recipe: Recipe
    model: Model
    arms: tuple[Arm, ...]
    members: int  # an arm
    seed: int
    store: Store
    setting: Mapping[str, Any] = field(default_factory=dict)  # its columns in a chapter's table
    # For each member of an arm with options, what it has in place of the plan's model and recipe.
    variants: Mapping[Arm, Sequence[Variant]] = field(default_factory=dict)

    def variant(self, arm: Arm, index: int) -> Variant:
        return self.variants[arm][index] if arm in self.variants else (self.model, self.recipe)

    def with_variants(self, variants: Mapping[Arm, Sequence[Variant]]) -> "Plan":
        """Each with the recipe that its model chooses for this training set."""
        tuned = {
            (model, recipe): (model, model.tuned(replace(self, model=model, recipe=recipe)))
            for model, recipe in set().union(*variants.values())
        }
        by_arm = {arm: [tuned[each] for each in own] for arm, own in variants.items()}
        return replace(self, variants=by_arm)

    def with_model(self, chosen: Any, **overrides: Any) -> "Plan":
        """The same plan for what `Study` would make of this model and these settings."""
        model, recipe = given.model(chosen).settle(self.data, self.recipe, overrides)
        model, recipe = model.keyed(self.data, recipe)
        return replace(self, model=model, recipe=recipe)

    def learner(self, device: str, tell: Tell = lambda message: None) -> Learner:
        return self.model.learner(self.data, self.recipe, device, tell)

    @property
    def steps(self) -> Fraction:
        """Those of the deep ensemble, before they are rounded up."""
        return Fraction(str(self.recipe.epochs)) * len(self.data.train) / self.recipe.batch_size

    def with_steps(self, steps: Fraction | int) -> "Plan":
        epochs: Any = Fraction(steps) * self.recipe.batch_size / len(self.data.train)
        return replace(self, recipe=replace(self.recipe, epochs=epochs))

    def on(self, data: Dataset) -> "Plan":
        """The same plan on other data, with as many steps as it takes here."""
        return replace(self, data=data).with_steps(self.steps)

    def members_of(self, arm: Arm) -> list[Member]:
        """With the keys that the store has them under, kept since each takes a draw to compute."""
        if arm not in self._members:
            self._members[arm] = [self._as_stored(arm, index) for index in range(self.members)]
        return list(self._members[arm])

    def _as_stored(self, arm: Arm, index: int) -> Member:
        model, _ = self.variant(arm, index)
        return model.as_stored(self.member(arm, index), self.data, self.store)

    @cached_property
    def _members(self) -> dict[Arm, list[Member]]:
        return {}

    def member(self, arm: Arm, index: int) -> Member:
        """Whatever the store holds."""
        data = self.data
        n, groups = len(data.train), data.train.group_numbers
        _, recipe = self.variant(arm, index)
        member = Member(recipe, data.fingerprint, n, arm, self.seed, index, groups)
        if not arm.is_own:
            return member
        order = data.train.given_order()
        known = {"members": self.members, "y": data.train.y[order] if groups is None else None}
        return replace(member, order=order, known=known)

    def all_members(self) -> list[Member]:
        return [member for arm in self.arms for member in self.members_of(arm)]

    def missing(self) -> list[Member]:
        """The members that are yet to be trained."""
        missing = []
        for member in self.all_members():
            state = self.store.state(member.key)
            if state == "damaged":
                say(f"{self.store.path(member.key)} is damaged, so {member} needs training again.")
            if state != "done":
                missing.append(member)
        return missing

    def stored(self, arm: Arm) -> Iterator[Stored]:
        return (self._found(member, self.store.read) for member in self.members_of(arm))

    def stored_tests(self, arm: Arm) -> Iterator[Stored]:
        """With the test outputs alone, which the store remembers."""
        return (self._found(member, self.store.tested) for member in self.members_of(arm))

    def predictions(self, arm: Arm, split: str = "test") -> np.ndarray:
        """[members, examples, outputs]"""
        stored = self.stored_tests(arm) if split == "test" else self.stored(arm)
        return np.array([member.predictions(split) for member in stored])

    def tested(self) -> dict[Arm, np.ndarray]:
        """Each arm's predictions on the test set."""
        return {arm: self.predictions(arm) for arm in self.arms}

    def revived(self, arm: Arm, device: str) -> Trained:
        """The arm's stored members, once they are seen to predict as they did."""
        members, stored = self.members_of(arm), list(self.stored(arm))
        parts = []
        for _, neighbours in groupby(members, lambda member: self.variant(arm, member.index)):
            (job,) = Job(self, list(neighbours)).by_recipe()
            weights = [stored[member.index].arrays for member in job.members]
            parts.append(job.plan.learner(device).revive(job.members, weights))
        trained = Mixed(parts)
        found = trained.predict(self.data.test[:CHECKED_EXAMPLES])
        for member, before, now in zip(members, stored, found, strict=True):
            if not before.agrees_with(now, ACROSS_DEVICES):
                raise BootlibError(
                    f"{member} no longer gives its stored predictions. The model or a library has "
                    f"changed since it was trained (with {before.record['versions']}), or it "
                    "draws unseeded random numbers. Train it again in another store."
                )
        return trained

    def records(self, arm: Arm | None = None) -> list[Record]:
        """Of one arm's members or of all, without reading their arrays."""
        members = self.members_of(arm) if arm else self.all_members()
        return [self._found(member, self.store.record) for member in members]

    def _found(self, member: Member, read: Callable[[str], Found | None]) -> Found:
        try:
            found = read(member.key)
        except DamagedFile as error:
            raise NotTrained(f"{error} Train again to replace it") from None
        if found is None:
            raise NotTrained(f"{self.store.root} lacks {member}. Train it first")
        return found


class NotTrained(BootlibError):
    """Whoever knows the command that would train the member adds it to the message."""


@dataclass(frozen=True, eq=False)
class Job:
    """The members of a plan that workers are to train."""

    plan: Plan
    members: list[Member]

    def by_recipe(self) -> list["Job"]:
        """Jobs whose members all have their plan's model and recipe, as a learner needs."""
        alike: dict[Variant, list[Member]] = {}
        for member in self.members:
            alike.setdefault(self.plan.variant(member.arm, member.index), []).append(member)
        return [
            Job(replace(self.plan, model=model, recipe=recipe, variants={}), members)
            for (model, recipe), members in alike.items()
        ]


def pack(orders: object) -> bytes:
    """For another process. A model from a notebook travels whole, since it cannot be imported."""
    try:
        return cloudpickle.dumps(orders)
    except (pickle.PicklingError, TypeError) as error:
        raise BootlibError(
            f"The model cannot be sent to a worker ({error}). Keep such objects out of its code, "
            "or save it in a file, and give model as file.py:function."
        ) from None
