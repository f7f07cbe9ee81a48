"""The model `mlp`, which chooses its length, its inputs' form or a linear model on held-out rows.

The search sees only training rows, and judges by the deep ensemble: every arm gets its choice.
"""

import json
import math
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from bootlib.data import files, splitting
from bootlib.data.dataset import Dataset, Split
from bootlib.members import DEEP, Member
from bootlib.own.models.choice import Perceptron, Settled
from bootlib.own.models.weighted import Weighted
from bootlib.recipes import Recipe
from bootlib.study.plan import Plan
from bootlib.support.messages import BootlibError, say

# benchmarks/defaults.py says on which tables these were chosen.
WIDE = {"optimizer": "adamw", "weight_decay": 0.05, "lr": 0.02, "width": 64}
NARROW = WIDE | {"lr": 0.04, "width": 32}  # as good on a small table, at half the cost
SMALL_ROWS, SMALL_COLUMNS = 2000, 32
LINEAR: dict[str, Any] = {"optimizer": "adam", "lr": 0.1, "width": 0}
LINEAR_STEPS = 40  # for each of the scale's usual epochs
PENALTIES = (1, 0.01)  # as ridge regression's alpha
AVERAGING = 0.03  # of the error: networks gain about this in an ensemble, and linear models nothing
LENGTHS = (0.04, 0.1, 0.25, 0.625, 1.6, 4)  # times the scale's usual epochs
ALWAYS_TRIED = 3  # of those, since a network can be slow to find any signal
FEW_STEPS = 75  # up to here a score is too erratic to stop by
MOST_STEPS = 40_000
BINS = 12
MOST_BINNED = 40  # columns; bins multiply the first layer's cost
FOLDS = 5
ENOUGH_HELD_OUT = 2000  # rows; a large table does not need all its folds
CLEAR_GAIN = 1.5  # nats over all the held-out rows, for a trial to displace a cheaper one
HEAD_START = 4  # more for guessing, since on pure noise the luckiest trial gains a little
BEHIND = 0.02  # nats a row


@dataclass(frozen=True, eq=False)
class SelfTuning(Perceptron):
    given: dict[str, Any] = field(default_factory=dict)  # the user's settings, which stand

    searches = True

    def settle(self, data: Dataset, usual: Recipe, overrides: dict[str, Any]) -> Settled:
        if not data.is_table:
            raise BootlibError("mlp is for tables. For images, give its widths, as in mlp-64-64.")
        rows, columns = data.train.x.shape
        size = NARROW if rows < SMALL_ROWS and columns <= SMALL_COLUMNS else WIDE
        batch_size = 2 ** round(math.log2(2 * math.sqrt(rows)))
        settings = size | {"batch_size": min(batch_size, 256)} | overrides
        _, recipe = super().settle(data, usual, settings)
        return replace(self, given=overrides), recipe

    def tuned(self, plan: Plan) -> Recipe:
        """The store keeps the choice, so that another processor's rounding cannot move the keys."""
        untuned = plan.member(DEEP, 0)
        key = replace(untuned, data=f"{untuned.data} {sorted(self.given)}").key
        path = plan.store.root / "searches" / f"{key}.json"
        with suppress(OSError, ValueError, TypeError):  # it is missing or damaged
            return replace(plan.recipe, **json.loads(path.read_bytes()))
        plan.store.prepare()
        say(f"Choosing how long to train on {len(plan.data.train):,} rows.")
        recipe, _ = self.search(plan.data, plan.recipe, plan.seed, np.ones(len(plan.data.train)))
        chosen = dict(asdict(recipe).items() - asdict(plan.recipe).items())
        path.parent.mkdir(exist_ok=True)
        files.write(path, json.dumps(chosen).encode())
        return recipe

    def search(
        self, data: Dataset, recipe: Recipe, seed: int, weights: np.ndarray
    ) -> tuple[Recipe, np.ndarray]:
        """Train longer, with and without bins, until each falls behind. Then try linear models."""
        trials = _Trials(data, seed, weights)
        most = MOST_STEPS * recipe.batch_size / trials.n
        ladder = {round(min(factor * recipe.epochs, most), 2) for factor in LENGTHS}
        lengths = [recipe.epochs] if "epochs" in self.given else sorted(ladder)
        if not trials.held:
            return replace(recipe, epochs=lengths[0]), np.empty(0)
        if not self.given.keys() & {"epochs", "lr"}:  # hardly to leave its start is to guess
            trials.run(replace(recipe, epochs=lengths[0], lr=recipe.lr / 100), HEAD_START)

        numeric = data.train.x.select_dtypes("number").shape[1]
        forms = [0, BINS] if 0 < numeric <= MOST_BINNED else [0]
        for number, epochs in enumerate(lengths, start=1):
            losses = {bins: trials.run(replace(recipe, epochs=epochs, bins=bins)) for bins in forms}
            if number >= ALWAYS_TRIED and epochs * trials.n > FEW_STEPS * recipe.batch_size:
                forms = [bins for bins in forms if losses[bins] < trials.least + BEHIND]

        if not self.given.keys() & {"epochs", "lr", "optimizer", "weight_decay"}:
            epochs = round(LINEAR_STEPS * recipe.epochs * recipe.batch_size / trials.n, 2)
            linear = replace(recipe, epochs=epochs, **LINEAR)
            for penalty in PENALTIES:
                trials.run(replace(linear, weight_decay=penalty / trials.n))
        return trials.chosen


class _Trials:
    """Each is a member for each set of held-out rows. Losses are in nats a held-out row."""

    def __init__(self, data: Dataset, seed: int, weights: np.ndarray) -> None:
        self.data = replace(data, validation=data.train[:0], test=data.train[:0])
        self.seed, self.weights, self.n = seed, weights, len(data.train)
        self.held = _held_out(data.train)
        self.rows = sum(held.sum() for held in self.held)
        self.learners: dict[tuple[int, int], Any] = {}  # so that each form is encoded once
        self.least = self.to_beat = math.inf
        self.chosen: tuple[Recipe, np.ndarray]  # with its errors, in regression

    def run(self, recipe: Recipe, head_start: float = 0) -> float:
        loss, errors = self._score(recipe)
        if not recipe.width:
            loss += AVERAGING * (loss if self.data.classes else 1)
        if loss < self.to_beat:
            self.chosen = recipe, errors
            self.to_beat = loss - (CLEAR_GAIN + head_start) / self.rows
        self.least = min(self.least, loss)
        return loss

    def _score(self, recipe: Recipe) -> tuple[float, np.ndarray]:
        from bootlib import heads
        from bootlib.own.models.mlp import Perceptrons

        form = recipe.bins, recipe.width
        if form not in self.learners:
            self.learners[form] = Perceptrons(self.data, recipe, "cpu")
        learner = self.learners[form]
        learner.recipe = shorter = replace(recipe, epochs=recipe.epochs * (1 - 1 / FOLDS))
        members: list[Member] = [
            Weighted(shorter, "", self.n, DEEP, self.seed, index, weights=self.weights * ~held)
            for index, held in enumerate(self.held, start=-FOLDS)  # no real member's seeds
        ]
        rows = [np.flatnonzero(held) for held in self.held]
        outputs = learner.outputs_on(members, rows)
        tested = np.concatenate(rows)
        losses = heads.losses(outputs, learner.y[tested]).numpy()
        loss = float(np.average(losses, weights=self.weights[tested]))
        if self.data.classes:
            return loss, np.empty(0)
        if not recipe.variance:  # a Gaussian's, at the variance that suits it best
            loss = math.log(loss + heads.LEAST_VARIANCE) / 2
        return loss, learner.head.read(outputs)[:, 0] - self.data.train.y[tested]


def _held_out(train: Split) -> list[np.ndarray]:
    """Masks of the latest rows, given times, or else of folds that keep groups and copies whole."""
    if train.times is not None and np.ptp(train.times):
        return [splitting.latest(train.times, 1 / FOLDS)] * 2  # two seeds, to steady the score
    units = train.units
    if train.groups is None:  # new rows will repeat a likely input too, such as a lone town
        x = train.x
        shares = [x.groupby(name, dropna=False)[name].transform("size") / len(x) for name in x]
        is_likely = len(x) * np.prod(shares, axis=0) >= 1.5  # a single row's own share gives 1
        units = np.where(is_likely, units.max() + 1 + np.arange(len(x)), units)
    count = min(FOLDS, len(np.unique(units)))
    if count < 2:
        return []
    fold_of = splitting.folds(units, train.y, count)
    needed = min(count, math.ceil(count * ENOUGH_HELD_OUT / len(train)))
    return [fold_of == fold for fold in range(needed)]
