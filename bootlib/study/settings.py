"""From a scale's recipe and a user's options to the recipe that a study trains with."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from bootlib import recipes
from bootlib.data.dataset import Dataset
from bootlib.recipes import OPTIMIZERS, PRECISIONS, SCHEDULES, Recipe
from bootlib.support import inputs
from bootlib.support.messages import BootlibError

ADAM_LR = 1e-3  # where a user picks Adam in place of the recipe's optimiser
SELF_TUNING = "mlp"  # the default for a user's table; the book's tables have the recipe below
TABLE = Recipe(
    model="mlp-64-64", epochs=40, lr=0.01, batch_size=32, optimizer="adam", weight_decay=0
)
SMOKE_TABLE = replace(TABLE, epochs=4, train_size=300, test_size=300)
# The fields that a user may override, and how each is read.
READERS: dict[str, Callable[[str, Any], Any]] = {
    "epochs": inputs.positive,
    "lr": inputs.positive,
    "batch_size": partial(inputs.count, least=2),  # BatchNorm needs two
    "train_size": inputs.count,
    "flip": inputs.flag,
    "shift": partial(inputs.count, least=0),
    "optimizer": partial(inputs.choice, options=OPTIMIZERS),
    "weight_decay": inputs.not_negative,
    "schedule": partial(inputs.choice, options=SCHEDULES),
    "variance": inputs.flag,
    "precision": partial(inputs.choice, options=PRECISIONS),
}


def usual(scale: str, dataset: str, is_table: bool) -> Recipe:
    if is_table:
        return SMOKE_TABLE if scale == "smoke" else TABLE
    return recipes.recipe(scale, dataset)


def network_recipe(
    name: str, data: Dataset, usual: Recipe, overrides: dict[str, Any], sees_images: bool = True
) -> Recipe:
    recipe = replace(usual, model=name, **overrides)
    if recipe.variance and data.classes:
        raise BootlibError("variance applies to regression, and this target has classes.")
    if not sees_images:
        if overrides.get("flip") or overrides.get("shift"):
            raise BootlibError("flip and shift apply to images, in a network that is not an mlp.")
        recipe = replace(recipe, flip=False, shift=0)
    # Our Muon fixes each filter's length, which suits only a convolution before a BatchNorm.
    if recipe.optimizer == "muon" and not re.fullmatch(r"fastnet|cnn[-\d]+", name):
        if "optimizer" in overrides:
            raise BootlibError("muon suits only fastnet and the cnn. Use sgd, adam or adamw.")
        recipe = replace(recipe, optimizer="sgd")
    is_newly_adam = recipe.optimizer in ("adam", "adamw") and usual.optimizer != "adam"
    if is_newly_adam and "lr" not in overrides:
        recipe = replace(recipe, lr=ADAM_LR)  # SGD's is a hundred times too large for it
    return recipe
