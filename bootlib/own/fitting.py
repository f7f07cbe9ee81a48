"""Train one arm on all of a table's rows, without a store, as the estimators do."""

from dataclasses import replace
from typing import Any, NamedTuple

import cloudpickle
import joblib
import numpy as np
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_array

from bootlib.data import targets
from bootlib.members import Arm, Member
from bootlib.own.models.weighted import Weighted
from bootlib.own.tables import sources
from bootlib.own.tables.table import Table
from bootlib.recipes import Recipe
from bootlib.study import settings
from bootlib.study.ensemble import pickled
from bootlib.study.ideas import refuse_one_sample
from bootlib.study.learners import Mixed, Model, Trained
from bootlib.support.messages import BootlibError

MOST_REPEATS = 5  # of the average row


class Fitted(NamedTuple):
    trained: Trained
    classes: tuple[Any, ...]
    recipe: Recipe
    held_out_errors: np.ndarray  # the search's, if there was one
    drawn: np.ndarray  # [members, rows], of the training rows that some member never drew
    errors: np.ndarray  # on those, in regression
    score: float | None  # accuracy or R² on those, given two or more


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
    model, recipe = chosen.settle(data, settings.TABLE, overrides)
    if recipe.has_steps:  # or their scale would act as a learning rate
        weights = weights / weights.mean()
    recipe, errors = model.search(data, recipe, seed, weights)

    order = train.given_order()
    known = {"members": count, "y": train.y[order]}
    first = Member(recipe, data.fingerprint, len(train), arm, seed, 0, order=order, known=known)
    if (weights != 1).any():
        first = Weighted(**vars(first), weights=weights)
    members = [replace(first, index=index) for index in range(count)]
    refuse_one_sample(members)
    model.check(members[0])

    jobs = None if n_jobs is None else min(joblib.effective_n_jobs(n_jobs), count)
    if model.stacks:
        parts = [_train(model, data, members, threads=jobs)]
    elif jobs in (None, 1):
        parts = [_train(model, data, members)]
    else:
        shares = np.array_split(np.array(members), jobs)
        orders = (pickled((model, data, list(share))) for share in shares)
        answers = joblib.Parallel(jobs)(map(joblib.delayed(_train_elsewhere), orders))
        parts = [cloudpickle.loads(answer) for answer in answers]
    out_of_bag = _out_of_bag(parts, members, data, weights)
    return Fitted(Mixed(parts), data.classes, recipe, errors, *out_of_bag)


def _train(model: Model, data: Table, members: list[Member], **options: Any) -> Trained:
    learner: Any = model.learner(data, members[0].recipe, "cpu", lambda message: None)
    with model.blamed():
        return learner.fit_here(members, **options)


def _train_elsewhere(order: bytes) -> bytes:
    return pickled(_train(*cloudpickle.loads(order)))


def _out_of_bag(
    parts: list[Trained], members: list[Member], data: Table, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float | None]:
    drawn = np.array([member.sample().counts(len(data.train)) > 0 for member in members])
    rows = np.flatnonzero(~drawn.all(0))
    if not len(rows):
        return drawn[:, :0], np.empty((len(members), 0)), None
    unseen = data.train[rows]
    ways = [getattr(part, "predict_unseen", part.predict) for part in parts]
    predictions = np.concatenate([predict(unseen) for predict in ways])
    # A member has no say on a row that it cannot predict.
    drawn = drawn[:, rows] | np.isnan(predictions[..., 0])
    kept = ~drawn.all(0)
    drawn, predictions, y = drawn[:, kept], np.nan_to_num(predictions[:, kept]), unseen.y[kept]
    voted = (predictions * ~drawn[..., None]).sum(0) / (~drawn).sum(0)[:, None]
    metric, guesses = (accuracy_score, voted.argmax(1)) if data.classes else (r2_score, voted)
    score = metric(y, guesses, sample_weight=weights[rows[kept]]) if len(y) > 1 else None
    return drawn, predictions[..., 0] - y, score
