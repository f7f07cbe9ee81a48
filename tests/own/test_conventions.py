"""The estimators among scikit-learn's tools, and in another process."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from helpers import houses
from mapie.classification import SplitConformalClassifier
from mapie.regression import CrossConformalRegressor, SplitConformalRegressor
from sklearn.datasets import load_diabetes, load_wine
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from bootlib.own.estimators import EnsembleClassifier, EnsembleRegressor

TABLE = houses(200)
X, Y = TABLE.drop(columns="price"), TABLE.price


def by_chance(ensemble):
    """As in scikit-learn's own bagging."""
    reason = "a row of weight 2 is drawn once, and two rows are drawn apart"
    return {"check_sample_weight_equivalence_on_dense_data": reason} if ensemble.scheme else {}


@parametrize_with_checks(
    [
        EnsembleClassifier(members=2, epochs=10),
        EnsembleRegressor(scheme="bootstrap", members=2, epochs=10),
        EnsembleClassifier("tree", "bootstrap", members=3),
        EnsembleRegressor(DecisionTreeRegressor(), members=2),
    ],
    expected_failed_checks=by_chance,
)
@pytest.mark.slow
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
def test_importing_bootlib_loads_neither_scikit_learn_nor_torch():
    program = """
import sys, bootlib
assert not {"sklearn", "torch"} & set(sys.modules)
from bootlib.estimators import EnsembleClassifier
EnsembleClassifier("tree").fit([[0], [1]], [0, 1])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_cross_validation_of_a_table_with_text_and_gaps():
    assert cross_val_score(EnsembleRegressor(members=2), X, Y, cv=3).min() > 0.95


def test_the_last_step_of_a_pipeline():
    pipeline = make_pipeline(SelectKBest(k=6), EnsembleClassifier(fraction=0.8, members=2))
    scores = cross_val_score(pipeline, *load_wine(return_X_y=True), cv=3, scoring="roc_auc_ovr")
    assert scores.min() > 0.95


def test_a_search_reaches_the_models_own_settings():
    ensemble = EnsembleRegressor(DecisionTreeRegressor(), "bootstrap", members=3)
    search = GridSearchCV(ensemble, {"model__max_depth": [1, 6]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"model__max_depth": 6}
    assert ensemble.model.max_depth is None


@pytest.mark.parametrize("is_cross", [False, True])
def test_mapie_calibrates_a_regressor(is_cross):
    x, x_test, y, y_test = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
    ensemble = EnsembleRegressor(members=2)
    if is_cross:
        wrapped = CrossConformalRegressor(ensemble, 0.9, cv=3, random_state=0)
        wrapped.fit_conformalize(x, y)
    else:
        wrapped = SplitConformalRegressor(ensemble, 0.9, prefit=False).fit(x[:200], y[:200])
        wrapped.conformalize(x[200:], y[200:])
    lower, upper = wrapped.predict_interval(x_test)[1][..., 0].T
    assert 0.8 < np.mean((lower <= y_test) & (y_test <= upper)) < 0.99


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # MAPIE drops them
def test_mapie_calibrates_a_classifier_of_a_dataframe():
    x, y = TABLE.drop(columns="town"), TABLE.town
    ensemble = EnsembleClassifier(members=2).fit(x[:80], y[:80])
    wrapped = SplitConformalClassifier(ensemble, 0.9).conformalize(x[80:140], y[80:140])
    sets = wrapped.predict_set(x[140:])[1][..., 0]
    assert sets[ensemble.classes_ == y[140:].to_numpy()[:, None]].mean() > 0.75
    assert sets.sum(1).mean() < 2.5


def linear(in_features, out_features):
    from torch import nn

    return nn.Linear(in_features, out_features)


@pytest.mark.parametrize("model", ["mlp-8", "ridge", Ridge(), linear])
def test_a_pickle_holds_no_training_rows(model):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 300, 3))
    pickles = [
        pickle.dumps(EnsembleRegressor(model, members=2).fit(x[:rows], y[:rows, 0]))
        for rows in (30, 300)
    ]
    assert len(pickles[1]) - len(pickles[0]) < 100  # a byte for each row would show


MODELS = """
from sklearn.linear_model import Ridge
from torch import nn

class Net(nn.Sequential):
    def __init__(self, in_features, out_features):
        super().__init__(nn.Linear(in_features, 4), nn.Tanh(), nn.Linear(4, out_features))

class Own(Ridge):
    pass
"""
FIT = """
import joblib, pandas as pd
from bootlib.estimators import EnsembleRegressor

table = pd.read_csv("houses.csv")
x = table.drop(columns="price")
models = ["mlp-8", "tree", Net, Own(), "models.py:Net", "models.py:Own"]
fitted = [EnsembleRegressor(model, "bootstrap", members=2).fit(x, table.price) for model in models]
joblib.dump(fitted, "../elsewhere/fitted.joblib")
answers = [(each.predict(x[:5]), each.predict_interval(x[:5])) for each in fitted]
joblib.dump((x[:5], answers), "../elsewhere/answers.joblib")
"""
PREDICT = """
import joblib, numpy as np

x, answers = joblib.load("answers.joblib")
found = [(each.predict(x), each.predict_interval(x)) for each in joblib.load("fitted.joblib")]
np.testing.assert_equal(found, answers)
"""


@pytest.mark.slow
def test_a_dump_predicts_in_a_new_process_without_the_data_or_the_code(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # other tests share the cores
    here, elsewhere = tmp_path / "here", tmp_path / "elsewhere"
    here.mkdir()
    elsewhere.mkdir()
    TABLE.to_csv(here / "houses.csv", index=False)
    (here / "models.py").write_text(MODELS)
    subprocess.run([sys.executable, "-c", MODELS + FIT], cwd=here, check=True)
    here.rename(tmp_path / "gone")
    subprocess.run([sys.executable, "-c", PREDICT], cwd=elsewhere, check=True)
    assert not (tmp_path / "store").exists()
