"""Members that are scikit-learn estimators. Each is a clone with seeds of its own."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

from bootlib import sampling
from bootlib.data.dataset import Dataset
from bootlib.data.targets import CLASSIFICATION, REGRESSION
from bootlib.members import Member
from bootlib.own.models import clones, forms, user_code
from bootlib.own.models.features import dense, is_vast
from bootlib.own.models.weighted import Weighted
from bootlib.own.tables.table import Table
from bootlib.study.learners import Arrays, Fit, Tell
from bootlib.support.messages import BootlibError

SCALER = StandardScaler().set_output(transform="default")  # whatever the user has configured
# For each task. Ridge regression gives no probabilities, so its penalty goes on a logistic model.
NAMED = {
    "tree": {CLASSIFICATION: DecisionTreeClassifier(), REGRESSION: DecisionTreeRegressor()},
    "extra-tree": {CLASSIFICATION: ExtraTreeClassifier(), REGRESSION: ExtraTreeRegressor()},
    "ridge": {
        CLASSIFICATION: make_pipeline(SCALER, LogisticRegression(max_iter=1000)),
        REGRESSION: make_pipeline(SCALER, Ridge()),
    },
}
# The same regression: its intercept makes up for the means, which would fill a sparse matrix.
SPARSE_RIDGE = make_pipeline(
    StandardScaler(with_mean=False).set_output(transform="default"), Ridge(tol=1e-10)
)


def _vast_logistic(x: Any, sample: sampling.Sample) -> tuple[Any, sampling.Sample]:
    """The same model as in `NAMED`, for which each drawn row is written out only once.

    It cannot stay sparse: without the means taken off, its solver would stop elsewhere.
    """
    scaler = clone(SPARSE_RIDGE[0]).fit(x[sample.indices])
    step = FunctionTransformer(partial(_standardised, scaler)).set_output(transform="default")
    model = make_pipeline(step, NAMED["ridge"][CLASSIFICATION][-1])
    return model, clones.as_given(sample, np.arange(x.shape[0]), model)


def _standardised(scaler: StandardScaler, x: Any) -> np.ndarray:
    matrix = dense(scaler.transform(x))
    matrix -= scaler.mean_ / scaler.scale_
    return matrix


def task_of(estimator: Any) -> str | None:
    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    if is_classifier(estimator):
        return CLASSIFICATION
    return REGRESSION if is_regressor(estimator) else None


def check_weights(name: str, estimator: Any, member: Member) -> None:
    if (member.sample().weights == 1).all() or clones.weight_parameter(estimator):
        return
    if isinstance(member, Weighted):
        raise BootlibError(f"model {name} takes no sample_weight. Fit without it.")
    raise BootlibError(
        f"{member.arm} weights the rows, and model {name} takes no sample_weight. "
        "Use the scheme bootstrap or subsample."
    )


@dataclass(frozen=True)
class Fitted:
    """A trained member. It pickles, and holds no rows but those that the estimator keeps."""

    name: str
    form: forms.Form
    clone: clones.Clone

    def predict_encoded(self, encoded: Any) -> np.ndarray:
        """Probabilities [examples, classes], or means [examples, 1]."""
        with user_code.blamed(f"model {self.name} failed to predict"):
            try:
                return self.clone.predict(encoded)
            except ValueError:
                if self.form.medians is None or not pd.isna(np.asarray(encoded)).any():
                    raise
                return self.clone.predict(self.form.filled(encoded))

    def predict_unseen(self, encoded: Any) -> np.ndarray:
        """For training rows: NaN where it refuses one, as for a category that its bag lacks."""
        try:
            return self.predict_encoded(encoded)
        except user_code.Fault:
            rows = np.arange(encoded.shape[0])
        if len(rows) == 1:
            return np.full((1, self.clone.width), np.nan)
        halves = [clones.take(encoded, half) for half in np.array_split(rows, 2)]
        return np.concatenate([self.predict_unseen(half) for half in halves])


@dataclass(frozen=True)
class Clones:
    fitted: list[Fitted]

    def predict(self, rows: Any) -> np.ndarray:
        encoded = self.fitted[0].form.of(rows)
        return np.array([each.predict_encoded(encoded) for each in self.fitted])

    def predict_unseen(self, rows: Any) -> np.ndarray:
        encoded = self.fitted[0].form.of(rows)
        return np.array([each.predict_unseen(encoded) for each in self.fitted])


class Estimators:
    """The inputs' form is the first in which the estimator can take all the rows, whatever the bag.

    `tell` hears of it, if that is not the user's own columns.
    """

    together = 1
    device_name = ""
    precision = "float64"

    def __init__(self, data: Dataset, name: str, estimator: Any, tell: Tell) -> None:
        self.data = data
        self.name = name
        self.estimator = estimator
        self.tell = tell
        self.output_kind = "probs" if data.classes else "moments"
        self._form: forms.Form | None = None
        self._x: dict[str, Any] = {}  # in that form, by split

    def start(self, members: list[Member]) -> "Fitting":
        return Fitting(self, members)

    def revive(self, members: list[Member], weights: list[Arrays]) -> Clones:
        """By fitting again: a stored estimator would be a pickle, which runs code when read."""
        return self.fit_here(members)

    def fit_here(self, members: list[Member]) -> Clones:
        return Clones([self.fit(member) for member in members])

    def fit(self, member: Member) -> Fitted:
        sample, seed = member.sample(), member.stream("init")
        trial = None if self._form else self._choose_form(seed)
        assert self._form
        if trial and member.arm.scheme == "full" and (sample.weights == 1).all():
            return Fitted(self.name, self._form, trial)
        with user_code.blamed(f"model {self.name} failed on {member}"):
            return Fitted(self.name, self._form, self._clone(self._x["train"], sample, seed))

    def outputs_of(self, member: Member) -> Arrays:
        """By split."""
        fitted = self.fit(member)
        outputs = {}
        for split, x in self._x.items():
            predict = fitted.predict_unseen if split == "train" else fitted.predict_encoded
            outputs[split] = predict(x)
        return outputs

    @cached_property
    def _order(self) -> np.ndarray:
        return self.data.train.given_order()

    def _clone(self, x: Any, sample: sampling.Sample, seed: int) -> clones.Clone:
        estimator, y, classes = self.estimator, self.data.train.y, self.data.classes
        if self.name == "ridge" and is_vast(x):
            estimator, sample = _vast_logistic(x, sample) if classes else (SPARSE_RIDGE, sample)
            return clones.fit(estimator, x, y, classes, sample, seed, takes_sparse=True)
        if self.name not in NAMED:
            sample = clones.as_given(sample, self._order, estimator)
        return clones.fit(estimator, x, y, classes, sample, seed)

    def _choose_form(self, seed: int) -> clones.Clone | None:
        """Returns the fit on every row, if it took one."""
        if self.name in NAMED or not isinstance(self.data, Table):
            dtype = np.float32 if self.name in ("tree", "extra-tree") else None  # as they hold it
            self._form = forms.matrix(self.data.train.x, dtype)
            self._x = self._form.by_split(self.data)
            return None
        faults: dict[str, str] = {}  # the title of the first form with each error
        for form in forms.offered(self.data, self.estimator):
            x = form.by_split(self.data)
            try:
                with user_code.blamed(""):
                    trial = self._trial(self.data, form, x, seed)
            except user_code.Fault as fault:
                faults.setdefault(fault.cause, form.title)
                continue
            if faults:
                cause, title = next(iter(faults.items()))
                reason = textwrap.shorten(cause.splitlines()[0], 120, placeholder=" …")
                self.tell(f"model {self.name} gets {form.title}, since {title} gave {reason}")
            self._form, self._x = form, x
            return trial
        first, *others = faults
        lines = [first, *(f"And on {faults[cause]}: {cause}" for cause in others)]
        raise BootlibError(f"model {self.name} failed on the training rows: " + "\n".join(lines))

    def _trial(self, table: Table, form: forms.Form, x: dict[str, Any], seed: int) -> clones.Clone:
        every_row = sampling.draw(len(table.train), "full", 1, seed=0)
        if form.title != forms.MATRIX and not forms.takes_columns(self.estimator):
            worded = forms.with_codes_as_text(table, x["train"])
            if worded is not None:
                self._clone(worded, every_row, seed)
        trial = self._clone(x["train"], every_row, seed)
        for rows in x.values():
            trial.predict(rows)
        return trial


class Fitting:
    """An estimator fits in one go, so there are no steps to keep."""

    step = 0

    def __init__(self, learner: Estimators, members: list[Member]) -> None:
        self.learner = learner
        self.members = members

    def steps(self) -> Iterator[int]:
        return iter(())

    def states(self) -> list[Arrays]:
        return [{} for _ in self.members]

    def restore(self, states: list[Arrays]) -> None:
        pass

    def fits(self) -> list[Fit]:
        return [Fit(self.learner.outputs_of(member), weights={}) for member in self.members]
