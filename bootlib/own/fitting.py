"""Train one arm on all of a table's rows, without a store, as the estimators do."""

from dataclasses import replace
from typing import Any, NamedTuple

import cloudpickle
import joblib
import numpy as np
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_array

from bootlib import recipes
from bootlib.data import targets
from bootlib.members import Arm, Member
from bootlib.messages import BootlibError
from bootlib.own.models.choice import Perceptron
from bootlib.own.models.tuning import SelfTuning
from bootlib.own.models.weighted import Weighted
from bootlib.own.tables import sources
from bootlib.own.tables.table import Table
from bootlib.recipes import Recipe
from bootlib.study.ensemble import pickled
from bootlib.study.ideas import refuse_one_sample
from bootlib.study.learners import Mixed, Model, Trained

MOST_REPEATS = 5  # of the average row


class OutOfBag(NamedTuple):
    """The training rows that some member never drew."""

    drawn: np.ndarray  # [members, rows]
    predictions: np.ndarray  # [members, rows, outputs]
    y: np.ndarray
    weights: np.ndarray

    def score(self) -> float:
        voted = (self.predictions * ~self.drawn[..., None]).sum(0)
        if self.y.dtype.kind != "f":
            return accuracy_score(self.y, voted.argmax(1), sample_weight=self.weights)
        return r2_score(self.y, voted[:, 0] / (~self.drawn).sum(0), sample_weight=self.weights)


class Fitted(NamedTuple):
    trained: Trained
    classes: tuple[Any, ...]
    recipe: Recipe
    out_of_bag: OutOfBag
    held_out_errors: np.ndarray  # the search's, if there was one


def weighted_rows(given: Any, count: int, may_repeat: bool) -> tuple[np.ndarray, np.ndarray]:
    """The rows to train on, and their weights. scikit-learn wants whole weights to be repeats."""
    weights = np.ones(count)
    if given is not None:
        weights = check_array(given, dtype=float, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (count,) or weights.min() < 0 or not weights.any():
        raise BootlibError(
            f"sample_weight must be {count:,} numbers, one a row: none negative, and not all zero."
        )
    if may_repeat and not (weights % 1).any() and weights.mean() <= MOST_REPEATS:
        rows = np.arange(count).repeat(weights.astype(int))
        return rows, np.ones(len(rows))
    return np.flatnonzero(weights), weights[weights > 0]


def table(x: Any, y: np.ndarray, task: str) -> Table:
    if task == targets.REGRESSION:
        return sources.of_rows(x, y, task)
    classes, numbers = np.unique(y, return_inverse=True)
    if len(classes) == 1:
        raise BootlibError(f"y has only one class, {str(classes[0])!r}. It needs at least two.")
    return replace(sources.of_rows(x, numbers, task), classes=tuple(classes.tolist()))


def fit(
    chosen: Model,
    data: Table,
    overrides: dict[str, Any],
    arm: Arm,
    count: int,
    seed: int,
    weights: np.ndarray,
    n_jobs: int | None,
) -> Fitted:
    train = data.train
    model, recipe = chosen.settle(data, recipes.TABLE, overrides)
    if recipe.has_steps:  # or their scale would act as a learning rate
        weights = weights / weights.mean()
    errors = np.empty(0)
    if isinstance(model, SelfTuning):
        recipe, _, errors = model.search(data, recipe, seed, weights)

    order = train.given_order()
    known = {"members": count, "y": train.y[order]}
    first = Member(recipe, data.fingerprint, len(train), arm, seed, 0, order=order, known=known)
    if (weights != 1).any():
        first = Weighted(**vars(first), weights=weights)
    members = [replace(first, index=index) for index in range(count)]
    refuse_one_sample(members)
    model.check(members[0])

    jobs = None if n_jobs is None else min(joblib.effective_n_jobs(n_jobs), count)
    if isinstance(model, Perceptron):
        parts = [_train(model, data, members, threads=jobs)]
    elif jobs in (None, 1):
        parts = [_train(model, data, members)]
    else:
        shares = np.array_split(np.array(members), jobs)
        orders = (pickled((model, data, list(share))) for share in shares)
        answers = joblib.Parallel(jobs)(map(joblib.delayed(_train_elsewhere), orders))
        parts = [cloudpickle.loads(answer) for answer in answers]
    return Fitted(
        Mixed(parts), data.classes, recipe, _out_of_bag(parts, members, data, weights), errors
    )


def _train(model: Model, data: Table, members: list[Member], **options: Any) -> Trained:
    learner: Any = model.learner(data, members[0].recipe, "cpu", lambda message: None)
    with model.blamed():
        return learner.fit_here(members, **options)


def _train_elsewhere(order: bytes) -> bytes:
    return pickled(_train(*cloudpickle.loads(order)))


def _out_of_bag(
    parts: list[Trained], members: list[Member], data: Table, weights: np.ndarray
) -> OutOfBag:
    drawn = np.array([member.sample().counts(len(data.train)) > 0 for member in members])
    rows = np.flatnonzero(~drawn.all(0))
    predictions = np.empty((len(members), 0, 1))
    if len(rows):
        ways = [getattr(part, "predict_unseen", part.predict) for part in parts]
        predictions = np.concatenate([predict(data.train[rows]) for predict in ways])
    # A member has no say on a row that it cannot predict.
    drawn = drawn[:, rows] | np.isnan(predictions[..., 0])
    has_voter = ~drawn.all(0)
    predictions, rows = np.nan_to_num(predictions[:, has_voter]), rows[has_voter]
    return OutOfBag(drawn[:, has_voter], predictions, data.train.y[rows], weights[rows])
