"""Fit a seeded clone of an estimator on one sample. Nothing here knows of studies or stores."""

import copy
import inspect
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, sparse, special
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from bootlib.own.models.features import blocks, dense
from bootlib.sampling import Sample
from bootlib.support import randomness

SEED_NAMES = ("random_state", "seed", "rng")  # how such parameters' names end
ENSEMBLES = "bootlib.own.estimators"  # where ours are, which a member may hold in its turn
STOPS_EARLY_ABOVE = 10_000  # rows, in scikit-learn's histogram boosters


@dataclass(frozen=True)
class Clone:
    """A fitted estimator. It pickles, if the estimator does."""

    estimator: Any
    columns: dict[Any, int]  # the class number of each label that it saw; none in regression
    width: int  # the number of classes, or 1
    slope: float | None = None  # from its decision function to logits, if it has no probabilities

    def predict(self, x: Any) -> np.ndarray:
        """Probabilities [examples, classes], or means [examples, 1]."""
        outputs = np.zeros((x.shape[0], self.width))
        if not len(outputs):
            return outputs
        if sparse.issparse(x):
            return np.concatenate([self.predict(dense(x[rows])) for rows in blocks(*x.shape)])
        if not self.columns:
            outputs[:, 0] = np.ravel(self.estimator.predict(x))
        elif hasattr(self.estimator, "predict_proba"):
            # A bag may lack a class.
            outputs[:, self._numbers(self.estimator.classes_)] = self.estimator.predict_proba(x)
        elif self.slope:
            logits = self.slope * _scores(self.estimator, x)
            outputs[:, self._numbers(self.estimator.classes_)] = special.softmax(logits, axis=1)
        else:
            outputs[np.arange(len(x)), self._numbers(self.estimator.predict(x))] = 1  # a vote
        if not np.isfinite(outputs).all():
            raise ValueError("it returned NaN or infinite values")
        return outputs

    def _numbers(self, labels: np.ndarray) -> list[int]:
        return [self.columns[label] for label in np.ravel(labels).tolist()]


def as_given(sample: Sample, order: np.ndarray, estimator: Any) -> Sample:
    """The draws in the user's order, with each row once if weights can stand for its repeats.

    A repeated row would show its label to its twin, in a target encoding or a validation split.
    """
    counts = sample.counts(len(order))
    weights = np.bincount(sample.indices, sample.weights, len(order))
    times = counts.clip(max=1) if weight_parameter(estimator) else counts
    rows = order.repeat(times[order])
    return Sample(rows, weights[rows] / times[rows])


def take(x: Any, rows: np.ndarray) -> Any:
    return x[rows] if sparse.issparse(x) else x.take(rows, axis=0)


def fit(
    estimator: Any,
    x: Any,
    y: np.ndarray,
    classes: tuple[Any, ...],
    sample: Sample,
    seed: int,
    takes_sparse: bool = False,
) -> Clone:
    """`y` holds positions in `classes`, the user's own labels; or, with no classes, numbers."""
    is_many = len(y) > STOPS_EARLY_ABOVE >= len(sample.indices)
    x, y = take(x, sample.indices), y[sample.indices]
    x = x if takes_sparse else dense(x)
    columns = {label: number for number, label in enumerate(classes)}
    if classes:
        y = np.array(classes)[y]  # a setting such as class_weight names the labels
    if classes and (y == y[0]).all():  # many classifiers refuse a bag of one class
        return Clone(DummyClassifier().fit(x, y), columns, len(classes))
    weights = {}
    if (sample.weights != 1).any():
        if not (parameter := weight_parameter(estimator)):
            raise TypeError("the sample weights its rows, and the estimator takes no sample_weight")
        weights[parameter] = sample.weights

    seeds = np.random.default_rng(seed)
    with randomness.preserved():
        randomness.seed(int(seeds.integers(2**31)))  # for any part that has no seed of its own
        estimator = _seeded(estimator, seeds)
        for part in parts(estimator):
            _adapt(part, stops_early=is_many)
        if classes and (boosters := _xgboost_classifiers(estimator)):
            # They take only the labels 0 to k - 1, with none left out.
            present, y = np.unique(y, return_inverse=True)
            columns = {number: columns[label] for number, label in enumerate(present.tolist())}
            for booster in boosters:
                if str(booster.objective).startswith("multi:"):
                    booster.set_params(num_class=len(present))
        # With routing on, each part would have to ask for the weights.
        with config_context(enable_metadata_routing=False if weights else None):
            estimator.fit(x, y, **weights)
    slope = None
    has_scores = hasattr(estimator, "decision_function") and hasattr(estimator, "classes_")
    if classes and has_scores and not hasattr(estimator, "predict_proba"):
        slope = _slope(_scores(estimator, x), y[:, None] == estimator.classes_)
    return Clone(estimator, columns, len(classes) or 1, slope)


def _adapt(part: Any, stops_early: bool) -> None:
    """Settings that would mean something else for a member than for the estimator alone."""
    settings = part.get_params(deep=False)
    if stops_early and settings.get("early_stopping") == "auto":  # which goes by the rows' number
        part.set_params(early_stopping=True)
    if settings.get("decision_function_shape") == "ovo":  # a score for each pair of classes
        part.set_params(decision_function_shape="ovr")
    if "n_jobs" in settings and any(type(each).__module__ == ENSEMBLES for each in parts(part)):
        part.set_params(n_jobs=1)  # other threads would wait for ever for the generators we hold
    can_write = "allow_writing_files" in inspect.signature(type(part)).parameters
    if can_write and not settings.keys() & {"allow_writing_files", "train_dir"}:
        part.set_params(allow_writing_files=False)  # or CatBoost overwrites ./catboost_info


def _scores(estimator: Any, x: Any) -> np.ndarray:
    """[examples, classes]. For two classes, a decision function gives only the second's."""
    scores = np.asarray(estimator.decision_function(x), np.float64).reshape(len(x), -1)
    return np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores


def _slope(scores: np.ndarray, is_label: np.ndarray) -> float:
    """The factor under which the scores fit best as logits. It changes no rank and no answer."""
    rows, classes = scores.shape
    targets = (rows * is_label + 1) / (rows + classes)  # softened, or separable rows give infinity
    unit = np.abs(scores).mean() or 1.0

    def loss(log_slope: float) -> float:
        logits = np.exp(log_slope) / unit * scores
        return -(targets * special.log_softmax(logits, axis=1)).sum()

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-5, 5)).x) / unit)


def parts(estimator: Any) -> list[Any]:
    """The estimator, and all those within it."""
    values = [estimator, *estimator.get_params().values()]
    return [value for value in values if hasattr(type(value), "get_params")]


def weight_parameter(estimator: Any) -> str | None:
    """The argument of `fit` that takes each row's weight, if there is one."""
    from sklearn import ensemble

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{name}__{inner}"
    committees = (
        ensemble.VotingClassifier,
        ensemble.VotingRegressor,
        ensemble.StackingClassifier,
        ensemble.StackingRegressor,
    )
    if isinstance(estimator, committees):  # which pass on no argument but this one
        inner_ones = [inner for _, inner in estimator.estimators if inner != "drop"]
        if (final := getattr(estimator, "final_estimator", None)) is not None:
            inner_ones.append(final)
        all_take_it = all(weight_parameter(inner) == "sample_weight" for inner in inner_ones)
        return "sample_weight" if all_take_it else None
    if has_fit_parameter(estimator, "sample_weight"):
        inner = getattr(estimator, "estimator", None)  # a wrapper may drop what that cannot take
        is_heeded = not hasattr(inner, "fit") or weight_parameter(inner) == "sample_weight"
        return "sample_weight" if is_heeded else None
    # These hand their arguments to the estimator within.
    if isinstance(estimator, TransformedTargetRegressor):
        inner = estimator.regressor
        return "sample_weight" if inner is None else weight_parameter(inner)
    is_search = hasattr(estimator, "refit") and hasattr(estimator, "estimator")
    return weight_parameter(estimator.estimator) if is_search else None


def _seeded(estimator: Any, seeds: np.random.Generator) -> Any:
    try:
        estimator = clone(estimator)
    except RuntimeError:  # as for CatBoost with a list or a dict among its settings
        estimator = copy.deepcopy(estimator)
    settings = estimator.get_params()
    usual = [name for name in sorted(settings) if name.rpartition("__")[2] == "random_state"]
    others = [name for name in sorted(settings.keys() - usual) if _is_seed(name, settings[name])]
    for name in usual + others:  # the order in which stored members drew them
        number = int(seeds.integers(2**31))
        is_generator = isinstance(settings[name], np.random.Generator)
        estimator.set_params(**{name: np.random.default_rng(number) if is_generator else number})
    for part in parts(estimator):
        # CatBoost lists only the settings that it was given, and refuses two names for its seed.
        accepted = [name for name in inspect.signature(type(part)).parameters if _is_seed(name)]
        if accepted and not set(accepted) & set(part.get_params()):
            part.set_params(**{accepted[0]: int(seeds.integers(2**31))})
    return estimator


def _is_seed(name: str, value: object = None) -> bool:
    kinds = (type(None), int, np.integer, np.random.RandomState, np.random.Generator)
    is_seed_like = isinstance(value, kinds) and not isinstance(value, bool)
    return is_seed_like and name.lower().endswith(SEED_NAMES)


def _xgboost_classifiers(estimator: Any) -> list[Any]:
    xgboost = sys.modules.get("xgboost")
    if xgboost is None:
        return []
    return [part for part in parts(estimator) if isinstance(part, xgboost.XGBClassifier)]
