import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import houses, train_here
from mapie.regression import JackknifeAfterBootstrapRegressor
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bootlib import Arm, BootlibError, Study
from bootlib.own import conformal, estimators
from bootlib.own.estimators import EnsembleClassifier, EnsembleRegressor
from bootlib.own.models import mlp
from bootlib.sampling import Sample

TABLE = houses(150).assign(sold=pd.date_range("2024-01-01", periods=150))
TRAIN, TEST = TABLE[:110], TABLE[110:]
X, Y = TRAIN.drop(columns="price"), TRAIN.price
PICKING = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["area"])),
    LinearRegression(),
)


def with_dropout(in_features, out_features):
    return torch.nn.Sequential(torch.nn.Dropout(0.1), torch.nn.Linear(in_features, out_features))


def one_block(n, fraction, rng):
    length = round(fraction * n)
    return Sample(rng.integers(n - length) + np.arange(length), np.ones(length))


@pytest.mark.parametrize(
    ("target", "model", "scheme", "fraction"),
    [
        ("price", "mlp-64-64", "bootstrap", 0.9),
        ("town", "mlp-8", "bayesian", None),
        ("town", "tree", "subsample", 0.5),
        ("price", PICKING, None, 0.7),
        ("price", "tree", one_block, 0.5),
        ("town", with_dropout, None, None),
    ],
)
def test_it_is_the_ensemble_that_a_study_trains_at_equal_steps(target, model, scheme, fraction):
    arm = Arm(scheme, fraction, "steps")
    study = Study(TRAIN, "laptop", 3, 7, device="cpu", model=model, target=target, test=TEST)
    train_here(study, arm)
    expected = study.predictions(arm)[0].mean(0)[np.argsort(study.data.test.ids)]

    kind = EnsembleRegressor if target == "price" else EnsembleClassifier
    ensemble = kind(model, scheme, fraction, members=3, random_state=7)
    ensemble.fit(TRAIN.drop(columns=target), TRAIN[target])
    found = ensemble.predict(TEST)[:, None] if target == "price" else ensemble.predict_proba(TEST)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def test_every_row_is_trained_on():
    ensemble = EnsembleRegressor(KNeighborsRegressor(1), members=1).fit(X[["area"]], Y)
    np.testing.assert_array_equal(ensemble.predict(X), Y)


@pytest.mark.parametrize(
    "labels",
    [["10", "9", "2"], [" a", "NA", "nan"], [-1.0, 2.0, 10.0], [True, False, True], [3, -20, 7]],
)
def test_labels_come_back_as_they_were_given(labels):
    y = np.repeat(labels, 10)
    x = np.eye(3).repeat(10, axis=0)
    for ensemble in (EnsembleClassifier("tree", members=1), EnsembleClassifier(members=1)):
        np.testing.assert_array_equal(ensemble.fit(x, y).predict(x), y, strict=True)
        np.testing.assert_array_equal(ensemble.classes_[ensemble.predict_proba(x).argmax(1)], y)


def test_a_models_settings_may_name_the_labels():
    model = LogisticRegression(class_weight={"Ely": 1000})
    ensemble = EnsembleClassifier(model, members=1).fit(X[["rooms"]], X.town)
    assert set(ensemble.predict(X)) == {"Ely"}


def test_columns_are_found_by_name_and_a_new_category_gets_a_warning(capsys):
    ensemble = EnsembleRegressor("ridge", members=1).fit(X, Y)
    np.testing.assert_array_equal(ensemble.predict(TEST.iloc[:, ::-1]), ensemble.predict(TEST))
    with pytest.raises(BootlibError, match="no column 'area'"):
        ensemble.predict(TEST.drop(columns="area"))
    assert not capsys.readouterr().err
    ensemble.predict(TEST.assign(town="Bath"))
    assert "Bath" in capsys.readouterr().err


def test_a_doubtful_column_gets_a_remedy_that_works():
    x = X.assign(postcode=["10115", "SW1", "20095", "80331", "50667"] * 22)
    ensemble = EnsembleRegressor("tree", members=1)
    with pytest.raises(BootlibError, match=r'(?s)postcode.*astype\("category"\)'):
        ensemble.fit(x, Y)
    assert ensemble.fit(x.astype({"postcode": "category"}), Y).score(x, Y) > 0.99


def test_the_seed_decides_and_the_callers_generators_are_left_alone():
    def predicted(seed):
        return EnsembleRegressor(with_dropout, members=1, random_state=seed).fit(X, Y).predict(X)

    before = torch.get_rng_state(), np.random.get_state()
    assert (predicted(1) == predicted(1)).all()
    assert torch.equal(before[0], torch.get_rng_state())
    np.testing.assert_equal(before[1], np.random.get_state())
    assert (predicted(1) != predicted(2)).any()
    assert (predicted(None) != predicted(None)).any()


@pytest.fixture
def three_threads(monkeypatch):
    monkeypatch.setattr(mlp, "WORTH_A_THREAD", 2)
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def test_threads_change_nothing(request):
    ensemble = EnsembleRegressor("mlp-8", "bootstrap", members=7)
    alone = ensemble.fit(X, Y).predict_interval(X)
    request.getfixturevalue("three_threads")
    np.testing.assert_allclose(ensemble.fit(X, Y).predict_interval(X), alone, rtol=1e-4)
    assert torch.get_num_threads() == 3


def test_an_interruption_stops_every_thread(three_threads, monkeypatch):
    started = threading.Barrier(3)

    def steps(training):
        started.wait(60)
        if training.members[0].index == 0:
            raise KeyboardInterrupt
        yield from range(10**8)
        finished.append(training)

    finished = []
    monkeypatch.setattr(mlp.Together, "steps", steps)
    with pytest.raises(KeyboardInterrupt):
        EnsembleRegressor("mlp-8", members=6).fit(X, Y)
    assert not finished


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fraction": 70}, "Did you mean 0.7"),
        ({"scheme": "bootstrp"}, "Did you mean bootstrap"),
        ({"members": 0}, "members must be"),
        ({"random_state": -1}, "random_state must be"),
        ({"model": "lenet"}, "Unknown model 'lenet' for a table"),
        ({"model": LogisticRegression()}, "is for classification"),
        ({"model": KNeighborsRegressor(), "scheme": "bayesian"}, "takes no sample_weight"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(BootlibError, match=message):
        EnsembleRegressor(**settings).fit(X, Y)


@pytest.mark.parametrize("kind", [EnsembleClassifier, EnsembleRegressor])
def test_a_gap_in_the_target_is_refused(kind):
    with pytest.raises(BootlibError, match="missing"):
        kind().fit(X, X.rooms.astype("Int64").mask(X.index == 3))


@pytest.mark.parametrize("model", ["mlp-64-64", "tree"])
def test_intervals_hold_nine_targets_in_ten(model):
    x, y = load_diabetes(return_X_y=True)
    held = []
    for train, test in KFold(4, shuffle=True, random_state=0).split(x):
        ensemble = EnsembleRegressor(model, "bootstrap").fit(x[train], y[train])
        lower, upper = ensemble.predict_interval(x[test]).T
        held.extend((lower <= y[test]) & (y[test] <= upper))
    assert 0.88 <= np.mean(held) <= 0.95


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_equal_mapies_on_the_same_bags(level, monkeypatch):
    x, y = load_diabetes(return_X_y=True)
    row_of = {row.tobytes(): number for number, row in enumerate(x[:400])}
    bags = []

    class Noting(RegressorMixin, BaseEstimator):
        def fit(self, x, y):
            bags.append([row_of[row.tobytes()] for row in x])
            self.inner_ = LinearRegression().fit(x, y)
            return self

        def predict(self, x):
            return self.inner_.predict(x)

    monkeypatch.setattr(conformal, "BLOCK_CELLS", 3000)  # several pieces
    ours = EnsembleRegressor(Noting(), "bootstrap", members=30).fit(x[:400], y[:400])

    splits = [(np.array(bag), np.setdiff1d(range(400), bag)) for bag in bags[1:]]  # after the trial
    monkeypatch.setattr("mapie.subsample.Subsample.split", lambda *args, **options: iter(splits))
    theirs = JackknifeAfterBootstrapRegressor(LinearRegression(), level, resampling=30)
    _, expected = theirs.fit_conformalize(x[:400], y[:400]).predict_interval(x[400:])
    np.testing.assert_allclose(ours.predict_interval(x[400:], level), expected[..., 0])


@pytest.mark.parametrize(
    ("settings", "level", "message"),
    [
        ({}, 0.9, 'scheme="bootstrap".*SplitConformalRegressor'),
        ({"scheme": "bayesian"}, 0.9, "no row is out of bag"),
        ({"scheme": "subsample", "fraction": 0.92}, 0.9, "needs 9 rows .* there are 8"),
        ({"scheme": "bootstrap"}, 90, "level must be"),
        ({"scheme": "bootstrap"}, 1, "level must be"),
    ],
)
def test_an_interval_that_cannot_be_given_says_what_to_use(settings, level, message):
    ensemble = EnsembleRegressor("ridge", members=1, **settings).fit(X, Y)
    with pytest.raises(BootlibError, match=message):
        ensemble.predict_interval(X, level)


def test_just_enough_rows_give_finite_intervals():
    ensemble = EnsembleRegressor("ridge", "subsample", 0.91, members=1).fit(X, Y)  # 9 are left out
    assert np.isfinite(ensemble.predict_interval(X, 0.9)).all()


def test_intervals_of_many_rows_take_little_memory_and_equal_those_of_every_voter(monkeypatch):
    x, noise = np.random.default_rng(0).normal(size=(2, 30_000))
    ensemble = EnsembleRegressor("ridge", "bootstrap").fit(x[:, None], x + noise)
    tracemalloc.start()
    found = ensemble.predict_interval(x[:1000, None])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6
    monkeypatch.setattr(estimators, "VOTERS", 30_000)
    np.testing.assert_allclose(found[:50], ensemble.predict_interval(x[:50, None]), atol=0.03)


def test_fits_of_a_torch_model_in_threads_equal_those_alone():
    def predicted(seed):
        return EnsembleRegressor(with_dropout, members=1, random_state=seed).fit(X, Y).predict(X)

    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(
            list(pool.map(predicted, range(3))), [*map(predicted, range(3))]
        )


def test_a_member_may_search_over_ensembles_in_threads():
    search = GridSearchCV(EnsembleRegressor("ridge", members=1), {}, cv=2, n_jobs=2)
    outer, x = EnsembleRegressor(search, members=1), X[["area"]]

    def fit():
        with joblib.parallel_config("threading"):
            outer.fit(x, Y)

    thread = threading.Thread(target=fit, daemon=True)  # so that a deadlock fails, and ends
    thread.start()
    thread.join(120)
    np.testing.assert_allclose(outer.predict(x), search.estimator.fit(x, Y).predict(x))


@pytest.mark.parametrize(
    "config", [{"transform_output": "pandas"}, {"enable_metadata_routing": True}]
)
@pytest.mark.parametrize("model", ["mlp-8", "tree", "ridge", make_pipeline(LinearRegression())])
@pytest.mark.parametrize("scheme", ["bootstrap", "bayesian"])
def test_scikit_learns_configuration_changes_nothing(config, model, scheme):
    ensemble = EnsembleRegressor(model, scheme, members=1)
    expected = ensemble.fit(X, Y).predict(TEST)
    with config_context(**config):
        np.testing.assert_allclose(ensemble.predict(TEST), expected)
        np.testing.assert_allclose(ensemble.fit(X, Y).predict(TEST), expected)
    np.testing.assert_allclose(ensemble.predict(TEST), expected)


def test_with_routing_an_ensemble_can_be_a_step_in_a_search():
    x = X[["area", "rooms"]]
    pipeline = make_pipeline(StandardScaler(), EnsembleClassifier("ridge", "bootstrap", members=2))
    search = GridSearchCV(pipeline, {}, cv=2, error_score="raise")
    expected = search.fit(x, Y > 250).best_score_
    with config_context(enable_metadata_routing=True, transform_output="pandas"):
        assert search.fit(x, Y > 250).best_score_ == expected


def test_a_network_that_squeezes_its_output_predicts_one_row():
    class Squeezed(torch.nn.Linear):
        def forward(self, x):
            return super().forward(x).squeeze()

    numbers = EnsembleRegressor(Squeezed, members=1).fit(X, Y)
    np.testing.assert_allclose(numbers.predict(TEST[:1]), numbers.predict(TEST)[:1], rtol=1e-5)
    labels = EnsembleClassifier(Squeezed, members=1).fit(X, Y > 250)
    alone, together = labels.predict_proba(TEST[:1]), labels.predict_proba(TEST)
    np.testing.assert_allclose(alone, together[:1], atol=1e-6)


@pytest.mark.parametrize("scheme", ["full", "subsample"])
@pytest.mark.parametrize("model", ["mlp", "mlp-8", LinearRegression()])
@pytest.mark.parametrize("weights", [(3, 1), (0.003, 0.001)])
def test_weights_give_the_weighted_mean(model, scheme, weights):
    x = np.random.default_rng(0).normal(size=(100, 1)).repeat(2, 0)
    y = np.tile([0.0, 1.0], 100)
    ensemble = EnsembleRegressor(model, scheme, members=3, epochs=None if model != "mlp" else 10)
    ensemble.fit(x, y, sample_weight=np.tile(weights, 100))
    assert ensemble.predict(x).mean() == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize("weights", [[-1] * 110, [0] * 110, [1, 2]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(BootlibError, match="sample_weight must be 110 numbers"):
        EnsembleRegressor("tree").fit(X, Y, sample_weight=weights)


@pytest.mark.parametrize("kind", [EnsembleRegressor, EnsembleClassifier])
def test_the_out_of_bag_score_is_that_of_the_rows_left_out(kind):
    def first_hundred(n, fraction, rng):
        return Sample(rng.permutation(100)[:100], rng.uniform(1, 2, 100))

    x, y = TABLE[["area"]], TABLE.price if kind is EnsembleRegressor else TABLE.price > 200
    ensemble = kind("ridge", first_hundred, members=1).fit(x, y)
    assert ensemble.oob_score_ == pytest.approx(ensemble.score(x[100:], y[100:]))
    assert not hasattr(ensemble.set_params(scheme="full").fit(x, y), "oob_score_")


@pytest.mark.parametrize("model", ["mlp-8", pytest.param("tree", marks=pytest.mark.slow)])
def test_n_jobs_changes_no_member(model):
    one, two = (EnsembleRegressor(model, "bootstrap", members=3, n_jobs=n) for n in (1, 2))
    members = one.fit(X, Y).predict_members(TEST)
    np.testing.assert_allclose(two.fit(X, Y).predict_members(TEST), members)
    np.testing.assert_allclose(members.mean(0), one.predict(TEST))
    assert members.shape == (3, 40) and two.oob_score_ == pytest.approx(one.oob_score_)
