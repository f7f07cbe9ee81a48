"""Members that are scikit-learn estimators. Each is a clone with seeds of its own."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from sklearn.utils.validation import has_fit_parameter

from bootlib.data import targets
from bootlib.data.dataset import Dataset
from bootlib.data.targets import CLASSIFICATION, REGRESSION
from bootlib.learners import user_code
from bootlib.learners.features import Features
from bootlib.learners.interface import Arrays, Fit
from bootlib.members import Member
from bootlib.messages import BootlibError

# For each task. Ridge regression gives no probabilities, so its penalty goes on a logistic model.
NAMED = {
    "tree": {CLASSIFICATION: DecisionTreeClassifier(), REGRESSION: DecisionTreeRegressor()},
    "extra-tree": {CLASSIFICATION: ExtraTreeClassifier(), REGRESSION: ExtraTreeRegressor()},
    "ridge": {
        CLASSIFICATION: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        REGRESSION: make_pipeline(StandardScaler(), Ridge()),
    },
}
OWN_PREPROCESSING = ("ColumnTransformer", "Encoder", "Imputer")  # how such steps' names end


def task_of(estimator: Any) -> str | None:
    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    if is_classifier(estimator):
        return CLASSIFICATION
    return REGRESSION if is_regressor(estimator) else None


def takes_columns(estimator: Any) -> bool:
    """One that selects, encodes or fills columns itself gets the table as it is."""
    steps = [estimator, *estimator.get_params().values()]
    return any(type(step).__name__.endswith(OWN_PREPROCESSING) for step in steps)


def weight_parameter(estimator: Any) -> str | None:
    """The argument of `fit` that takes each row's weight, if there is one."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def check_weights(name: str, estimator: Any, member: Member) -> None:
    if (member.sample().weights != 1).any() and not weight_parameter(estimator):
        raise BootlibError(
            f"{member.arm} weights the rows, and model {name} takes no sample_weight. "
            "Use the scheme bootstrap or subsample."
        )


class Estimators:
    together = 1
    device_name = ""
    precision = "float64"

    def __init__(self, data: Dataset, name: str, estimator: Any) -> None:
        self.data = data
        self.name = name
        self.estimator = estimator
        self.outputs = "probs" if data.classes else "moments"
        self.encode: Callable[[Any], Any] = Features(data.train.x, standardise=False)
        if data.is_table and takes_columns(estimator):
            dtypes = dict.fromkeys(data.schema.declared_categories, "category")
            self.encode = lambda x: x.astype(dtypes)
        self.x = {name: self.encode(split.x) for name, split in data.splits.items()}

    def start(self, members: list[Member]) -> "Fitting":
        return Fitting(self, members)

    def revive(self, member: Member, weights: Arrays) -> Callable[[Any], np.ndarray]:
        """By fitting it again: a stored estimator would be a pickle, which runs code when read."""
        fitted = self.fit(member)
        return lambda x: self.predict(fitted, self.encode(x))

    def fit(self, member: Member) -> Any:
        sample = member.sample()
        x = self.x["train"].take(sample.indices, axis=0)
        y = self.data.train.y[sample.indices]
        if self.data.classes:
            y = np.array(self.data.classes)[y]  # a setting such as class_weight names the labels
        if self.data.classes and (y == y[0]).all():
            from sklearn.dummy import DummyClassifier

            return DummyClassifier().fit(x, y)  # many classifiers refuse a bag of one class
        weights = {}
        if (sample.weights != 1).any():
            weights[str(weight_parameter(self.estimator))] = sample.weights
        callers_state = np.random.get_state()
        try:
            with user_code.blamed(f"model {self.name} failed on {member}"):
                estimator = self._seeded_clone(member)
                estimator.fit(x, y, **weights)
        finally:
            np.random.set_state(callers_state)
        return estimator

    def _seeded_clone(self, member: Member) -> Any:
        estimator = clone(self.estimator)
        seeds = np.random.default_rng(member.stream("init"))
        np.random.seed(seeds.integers(2**31))  # for any part that has no random_state
        for name in sorted(estimator.get_params()):
            if name.rpartition("__")[2] == "random_state":
                estimator.set_params(**{name: int(seeds.integers(2**31))})
        return estimator

    def predict(self, fitted: Any, x: Any) -> np.ndarray:
        """Probabilities [examples, classes], or means [examples, 1]."""
        outputs = np.zeros((len(x), len(self.data.classes) or 1))
        if not len(x):
            return outputs
        with user_code.blamed(f"model {self.name} failed to predict"):
            if not self.data.classes:
                outputs[:, 0] = np.ravel(fitted.predict(x))
            elif hasattr(fitted, "predict_proba"):
                # A bag may lack a class.
                outputs[:, self._columns(fitted.classes_)] = fitted.predict_proba(x)
            else:
                outputs[np.arange(len(x)), self._columns(fitted.predict(x))] = 1  # a vote
            if not np.isfinite(outputs).all():
                raise ValueError("it returned NaN or infinite values")
        return outputs

    def _columns(self, labels: np.ndarray) -> np.ndarray:
        return targets.class_numbers("its prediction", np.ravel(labels), self.data.classes)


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
        fits = []
        for member in self.members:
            fitted = self.learner.fit(member)
            outputs = {
                split: self.learner.predict(fitted, x) for split, x in self.learner.x.items()
            }
            fits.append(Fit(outputs, weights={}))
        return fits
