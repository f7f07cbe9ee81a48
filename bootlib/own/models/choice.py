"""What `model=` means, beyond our networks for images: an mlp, a named estimator, or a user's."""

import re
from dataclasses import dataclass, replace
from typing import Any

from bootlib.data.dataset import Dataset
from bootlib.members import Member
from bootlib.recipes import Recipe
from bootlib.study import settings
from bootlib.study.learners import Learner, Model, Tell
from bootlib.support import inputs
from bootlib.support.messages import BootlibError

ESTIMATORS = ("tree", "extra-tree", "ridge")  # those of `estimator.NAMED`
AS_FLOATS = 13  # copies of the images' bytes in a worker
NO_STEPS = Recipe(model="", epochs=0, lr=0, batch_size=1, optimizer="none", weight_decay=0)
Settled = tuple[Model, Recipe]


def read(given: Any) -> Model:
    """As much as can be said before the data is loaded."""
    if not isinstance(given, str) or ":" in given:
        from bootlib.own.models import users

        return users.read(given)
    name = given.strip()
    if name == settings.SELF_TUNING:
        from bootlib.own.models.tuning import SelfTuning

        return SelfTuning(name)
    if inputs.plain(name) in map(inputs.plain, ESTIMATORS):
        return Estimator(inputs.choice("model", name, ESTIMATORS))
    return Perceptron(name) if re.fullmatch(r"mlp(-[1-9]\d*)+", name) else Model(name)


class Perceptron(Model):
    stacks = True

    def settle(self, data: Dataset, usual: Recipe, overrides: dict[str, Any]) -> Settled:
        return self, settings.network_recipe(self.name, data, usual, overrides, sees_images=False)

    def learner(self, data: Dataset, recipe: Recipe, device: str, tell: Tell) -> Learner:
        from bootlib.own.models.mlp import Perceptrons

        return Perceptrons(data, recipe, device)

    def copies(self, recipe: Recipe) -> int:
        return AS_FLOATS


@dataclass(frozen=True, eq=False)
class Estimator(Model):
    """One of `ESTIMATORS`."""

    estimator: Any = None

    library = "sklearn"

    def settle(self, data: Dataset, usual: Recipe, overrides: dict[str, Any]) -> Settled:
        from bootlib.own.models.estimator import NAMED

        named = replace(self, estimator=NAMED[self.name][data.task])
        return named, self._recipe(self.name, usual, overrides)

    def _recipe(self, name: str, usual: Recipe, overrides: dict[str, Any]) -> Recipe:
        for option in overrides.keys() - {"train_size"}:
            raise BootlibError(
                f"{option} applies to networks, and model {self.name} trains itself."
            )
        train_size = overrides.get("train_size", usual.train_size)
        return replace(NO_STEPS, model=name, train_size=train_size, test_size=usual.test_size)

    def learner(self, data: Dataset, recipe: Recipe, device: str, tell: Tell) -> Learner:
        from bootlib.own.models.estimator import Estimators

        return Estimators(data, self.name, self.estimator, tell)

    def copies(self, recipe: Recipe) -> int:
        return AS_FLOATS

    def facts(self) -> dict[str, Any]:
        return {"estimator": " ".join(repr(self.estimator).split())}

    def check(self, member: Member) -> None:
        from bootlib.own.models.estimator import check_weights

        check_weights(self.name, self.estimator, member)
