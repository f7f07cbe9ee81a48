import pickle
import random

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_friedman1
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from bootlib import sampling
from bootlib.own.models import clones

X, Y = make_friedman1(120, random_state=0, noise=1)
EVERY_ROW = sampling.Sample(np.arange(120), np.ones(120))
CAT = {"iterations": 8, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
LIGHT = {"n_estimators": 8, "verbose": -1, "n_jobs": 1, "min_child_samples": 5}
XGB = {"n_estimators": 8, "n_jobs": 1}
HALF = {"subsample": 0.5, "subsample_freq": 1}


class Guess(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        self.guess_ = self.draw()
        return self

    def draw(self):
        return random.random()

    def predict(self, x):
        return np.full(len(x), self.guess_)


class OfSeed(Guess):
    def __init__(self, seed=0, use_seed=True):
        self.seed, self.use_seed = seed, use_seed

    def draw(self):
        assert self.use_seed is True
        return np.random.default_rng(self.seed).random()


class OfGenerator(Guess):
    def __init__(self, rng):
        self.rng = rng

    def draw(self):
        return self.rng.random()


RANDOM = {
    "catboost": CatBoostRegressor(**CAT),
    "catboost, random_seed": CatBoostRegressor(random_seed=1, **CAT),
    "catboost, random_state": CatBoostRegressor(random_state=1, **CAT),
    "catboost in a pipeline": make_pipeline(StandardScaler(), CatBoostRegressor(**CAT)),
    "lightgbm": LGBMRegressor(**HALF, **LIGHT),
    "lightgbm, seed": LGBMRegressor(seed=1, **HALF, **LIGHT),
    "lightgbm, bagging_seed": LGBMRegressor(bagging_seed=1, **HALF, **LIGHT),
    "xgboost": XGBRegressor(subsample=0.5, **XGB),
    "xgboost, seed": XGBRegressor(subsample=0.5, seed=1, **XGB),
    "seed": OfSeed(),
    "a generator": OfGenerator(np.random.default_rng(0)),
    "Python's generator": Guess(),
}


@pytest.mark.parametrize("name", RANDOM)
def test_the_members_seed_decides_whatever_the_parameter_is_called(name):
    settings, state = repr(RANDOM[name].get_params()), random.getstate()
    first, again, other = (
        clones.fit(RANDOM[name], X, Y, (), EVERY_ROW, seed).predict(X) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert (repr(RANDOM[name].get_params()), random.getstate()) == (settings, state)


CLASSIFIERS = {
    "xgboost": XGBClassifier(**XGB),
    "xgboost, softprob": XGBClassifier(objective="multi:softprob", num_class=3, **XGB),
    "xgboost in a search": GridSearchCV(XGBClassifier(**XGB), {"max_depth": [2]}, cv=2),
    "lightgbm": LGBMClassifier(**LIGHT),
    "catboost": CatBoostClassifier(**CAT),
}


@pytest.mark.parametrize("classes", [("no", "maybe", "yes"), (2, 10, 11)])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_any_labels_will_do_and_a_class_that_the_bag_lacks_gets_nothing(name, classes):
    y = np.arange(120) % 3
    x, rows = np.eye(3)[y], np.flatnonzero(y != 1)
    fitted = clones.fit(CLASSIFIERS[name], x, y, classes, sampling.Sample(rows, np.ones(80)), 0)
    probs = pickle.loads(pickle.dumps(fitted)).predict(x)
    assert (probs.argmax(1) == y)[rows].all()
    assert not probs[:, 1].any()
    np.testing.assert_allclose(probs.sum(1), 1, rtol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        LGBMClassifier(class_weight={"yes": 100, "no": 1}, **LIGHT),
        CatBoostClassifier(class_weights={"yes": 100, "no": 1}, cat_features=["c"], **CAT),
    ],
)
def test_a_boosters_setting_may_name_the_labels(model):
    x = pd.DataFrame({"a": X[:, 0], "c": np.arange(120) // 60})
    probs = clones.fit(model, x, np.arange(120) % 2, ("no", "yes"), EVERY_ROW, 0).predict(x)
    assert (probs[:, 1] > 0.8).all()


PAIR = [("plain", LinearRegression()), ("ridge", Ridge())]
SCALED = make_pipeline(StandardScaler(), Ridge())


@pytest.mark.parametrize(
    ("model", "parameter"),
    [
        (VotingRegressor([*PAIR, ("none", "drop")]), "sample_weight"),
        (StackingRegressor(PAIR), "sample_weight"),
        (GridSearchCV(Ridge(), {"alpha": [1, 10]}), "sample_weight"),
        (GridSearchCV(SCALED, {"ridge__alpha": [1]}), "ridge__sample_weight"),
        (TransformedTargetRegressor(SCALED), "ridge__sample_weight"),
    ],
)
def test_weights_reach_an_estimator_within_another(model, parameter):
    weights = np.random.default_rng(0).exponential(size=120)
    fitted = clones.fit(model, X, Y, (), sampling.Sample(np.arange(120), weights), 0)
    by_hand = clone(model).fit(X, Y, **{parameter: weights})
    np.testing.assert_allclose(fitted.predict(X)[:, 0], by_hand.predict(X))
    assert not np.allclose(by_hand.predict(X), clone(model).fit(X, Y).predict(X))


@pytest.mark.parametrize(
    "model",
    [
        VotingRegressor([*PAIR, ("near", KNeighborsRegressor())]),
        StackingRegressor(PAIR, final_estimator=KNeighborsRegressor()),
        GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1]}),
        CalibratedClassifierCV(KNeighborsClassifier()),
    ],
)
def test_weights_that_a_part_could_not_take_are_not_offered(model):
    assert clones.weight_parameter(model) is None
    with pytest.raises(TypeError, match="takes no sample_weight"):
        clones.fit(model, X, Y, (), sampling.Sample(np.arange(2), np.array([0.5, 1.5])), 0)


@pytest.mark.parametrize("scheme", sampling.SCHEMES)
@pytest.mark.parametrize("model", [Ridge(), KNeighborsRegressor()])
def test_the_users_order_keeps_each_rows_whole_weight(model, scheme):
    order = np.random.default_rng(0).permutation(120)
    drawn = sampling.draw(120, scheme, 0.9, seed=1)
    given = clones.as_given(drawn, order, model)
    totals = [np.bincount(each.indices, each.weights, 120) for each in (drawn, given)]
    np.testing.assert_allclose(*totals)
    assert (np.diff(np.argsort(order)[given.indices]) >= 0).all()
    rows = np.unique(drawn.indices) if isinstance(model, Ridge) else drawn.indices
    assert len(given.indices) == len(rows)
