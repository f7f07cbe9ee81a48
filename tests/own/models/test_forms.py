import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from helpers import houses, trained_here
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from torch import nn
from xgboost import XGBClassifier, XGBRegressor

from bootlib import Arm, BootlibError, EnsembleClassifier, EnsembleRegressor, Study
from bootlib.own.models import features, forms

TABLE = houses().astype({"town": "category"})
COMPLETE = houses()[["area", "rooms", "price"]]
BY_TYPE = make_column_transformer(
    (OneHotEncoder(), make_column_selector(dtype_include="int64")), ("passthrough", ["area"])
)
OWN_COLUMNS = {
    "by type": make_pipeline(BY_TYPE, LinearRegression()),
    "by name": HistGradientBoostingRegressor(categorical_features=["town"], max_iter=5),
    "lightgbm": LGBMRegressor(n_estimators=5, verbose=-1, n_jobs=1),
    "xgboost": XGBRegressor(n_estimators=5, enable_categorical=True, n_jobs=1),
    "catboost": CatBoostRegressor(
        iterations=5, cat_features=["town"], verbose=0, allow_writing_files=False, thread_count=1
    ),
}


def one_member(table, model, **options):
    return trained_here(table, members=1, target="price", model=model, arms=[Arm()], **options)


@pytest.mark.parametrize("name", OWN_COLUMNS)
def test_a_member_is_what_scikit_learn_makes_of_the_users_table(name):
    study = one_member(TABLE, OWN_COLUMNS[name])
    plan = study.plan(Arm())
    seeded = plan.learner("cpu").fit(plan.all_members()[0]).clone.estimator
    by_hand = type(seeded)(**seeded.get_params()) if name == "catboost" else clone(seeded)
    x, train, test = TABLE.drop(columns="price"), np.sort(study.data.train.ids), study.data.test.ids
    by_hand.fit(x.loc[train], TABLE.price[train])
    np.testing.assert_allclose(study.predictions(Arm())[0].ravel(), by_hand.predict(x.loc[test]))
    np.testing.assert_allclose(study.ensemble(Arm()).predict(TABLE), by_hand.predict(x))


def test_an_estimator_that_cannot_take_the_table_gets_the_matrix_and_the_user_hears_why():
    plan, heard = Study(houses(), target="price", model=LinearRegression()).plan(), []
    learner = plan.learner("cpu", heard.append)
    first, _ = map(learner.fit, plan.all_members()[:2])
    assert first.clone.estimator.n_features_in_ == 7  # 3 numbers, 1 for a gap, and 3 towns
    (note,) = heard
    assert "gets the encoded matrix" in note and "could not convert string" in note


def test_code_that_indexes_an_array_gets_one():
    model = make_pipeline(FunctionTransformer(lambda x: x[:, :1]), LinearRegression())
    assert one_member(COMPLETE, model).ensemble(Arm()).predict(COMPLETE).shape == (120,)


@pytest.mark.parametrize("codes", [[1, 2, 3], ["1", "2", "3"]])
def test_categories_that_look_like_numbers_are_never_taken_for_them(codes):
    which = np.arange(90) % 3
    table = pd.DataFrame({"code": np.take(codes, which), "x": np.arange(90) % 29 / 7})
    table["price"] = 10.5 * (which == 1)
    assert one_member(table, LinearRegression(), categorical="code").score(Arm())["rmse"] < 1e-6
    plan = one_member(table, OWN_COLUMNS["lightgbm"], categorical="code").plan()
    assert plan.learner("cpu").fit(plan.all_members()[0]).form.takes_own


def test_a_pipeline_that_scales_a_date_gets_days():
    table = pd.DataFrame({"sold": pd.date_range("2020-01-01", periods=60).strftime("%Y-%m-%d")})
    table["price"] = np.arange(60) / 7
    model = make_pipeline(make_column_transformer((StandardScaler(), ["sold"])), LinearRegression())
    assert one_member(table, model, time="none").score(Arm())["rmse"] < 1e-6


def test_a_gap_in_new_rows_gets_the_median_if_the_estimator_refuses_it():
    study = one_member(COMPLETE, LinearRegression())
    median = COMPLETE.rooms[study.data.train.ids].median()
    new = pd.DataFrame({"area": 80, "rooms": [np.nan, median]})
    with_a_gap, filled = study.ensemble(Arm()).predict(new)
    assert with_a_gap == pytest.approx(filled)


def test_a_wrong_setting_is_reported_as_scikit_learn_would():
    with pytest.raises(BootlibError, match="'twon' which is not a valid"):
        one_member(TABLE, HistGradientBoostingRegressor(categorical_features=["twon"]))


def test_a_first_bag_of_one_class_does_not_decide_the_form():
    table = houses(40).assign(price=["dear"] * 2 + ["cheap"] * 38)
    plan = Study(table, members=40, target="price", model=LogisticRegression()).plan()
    members, y = plan.members_of(Arm("bootstrap")), plan.data.train.y
    lacking = next(member for member in members if not np.ptp(y[member.sample().indices]))
    learner = plan.learner("cpu")
    fitted = pickle.loads(pickle.dumps(learner.fit(lacking)))
    assert not fitted.form.takes_own
    assert (fitted.predict_encoded(fitted.form.of(plan.data.test)) == [1, 0]).all()


@pytest.mark.parametrize("labels", [["no", "yes"], ["0", "1"], [False, True], [3, 7]])
def test_xgboost_answers_with_the_labels_as_given(labels):
    table = COMPLETE.assign(price=np.take(labels, COMPLETE.area > 110))
    found = one_member(table, XGBClassifier(n_estimators=3, n_jobs=1)).ensemble(Arm())
    assert (found.predict(table) == table.price).mean() > 0.95


@pytest.mark.parametrize("takes_categories", [True, False])
def test_a_setting_that_goes_by_position_meets_the_users_column(takes_categories):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"town": rng.choice(list("abc"), 600), "empty": np.nan})
    table[["down", "up"]] = rng.random((600, 2))
    table["price"] = 3 * table.up - 3 * table.down + (table.town == "b")
    model = XGBRegressor(
        monotone_constraints=(0, 0, -1, 1), enable_categorical=takes_categories, n_jobs=1
    )
    study = one_member(table, model)
    assert study.score(Arm())["rmse"] < 0.15 * table.price.std()  # an R² of 0.98
    form = study.ensemble(Arm()).trained.parts[0].fitted[0].form
    assert (form.title == forms.MATRIX) != takes_categories


@pytest.mark.parametrize("seed", range(6))
def test_the_matrix_keeps_each_column_in_its_place_and_loses_none(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(index=range(300))
    for name, kind in enumerate(rng.permutation(["number", "number", "few", "many", "empty"])):
        words = np.char.add("w", rng.integers({"few": 3}.get(kind, 70), size=300).astype(str))
        column = pd.Series(rng.random(300) if kind in ("number", "empty") else words)
        table[f"{kind} {name}"] = column.mask(rng.random(300) < (kind == "empty" or seed % 2 / 9))
    table = table.drop(columns=table.filter(like="many") if seed < 2 else [])
    data = Study(table.assign(y=rng.random(300)), target="y", model="ridge").data
    x = data.train.x
    *_, form = forms.offered(data, LinearRegression())
    found, ours = features.dense(form.encode(x)), features.Features(x, standardise=False)(x)
    for place, name in enumerate(table):
        if name.startswith("number"):
            np.testing.assert_array_equal(found[:, place], x[name].fillna(x[name].median()))
        elif name.startswith("empty"):
            assert not found[:, place].any()
        else:
            assert x[name][found[:, place] == 1].nunique() == 1
    assert sorted(map(tuple, found.T))[1:] == sorted(map(tuple, ours.T))


def test_text_reaches_a_booster_as_categories_with_the_training_codes():
    table, model = houses(), OWN_COLUMNS["xgboost"]
    as_text = EnsembleRegressor(model, members=1).fit(table.drop(columns="price"), table.price)
    expected = clone(model).fit(TABLE.drop(columns="price"), TABLE.price)
    rows = table.town == "Saint, Paul"
    found = as_text.predict(table[rows])
    np.testing.assert_allclose(found, expected.predict(TABLE[rows].drop(columns="price")))
    assert np.isfinite(as_text.predict(table.assign(town="Bath"))).all()


def test_the_form_does_not_depend_on_the_first_bag():
    table = houses(1000).assign(town=[f"town {row % 260}" for row in range(1000)])
    model = HistGradientBoostingRegressor(max_iter=1)  # which takes 255 categories
    plan = Study(table, target="price", model=model, test=table).plan()
    learner = plan.learner("cpu")
    learner.fit(plan.members_of(Arm("subsample", 0.2))[0])
    assert learner.fit(plan.members_of(Arm())[0]).form.title == forms.MATRIX


def many_categories(rows, columns):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(np.char.add("w", rng.integers(49, size=(rows, columns)).astype(str)))
    table["age"] = rng.choice([0, 1.5, 2020, np.nan], rows)
    return table.assign(price=rng.normal(size=rows) + (table[0] == "w1"))


@pytest.mark.parametrize("model", ["mlp-8", "ridge", lambda in_features: nn.Linear(in_features, 1)])
def test_many_categories_give_the_same_members_when_kept_sparse(model, monkeypatch, tmp_path):
    table = many_categories(700, 4)
    expected = one_member(table, model).predictions(Arm(), "train")[0]
    monkeypatch.setattr(features, "VAST_CELLS", 0)
    monkeypatch.setattr(features, "BLOCK_CELLS", 20_000)
    study = one_member(table, model, store=tmp_path / "other")
    np.testing.assert_allclose(study.predictions(Arm(), "train")[0], expected, atol=1e-6)


@pytest.mark.parametrize("model", ["mlp-8", "ridge"])
def test_many_categories_are_never_written_out_whole(model, monkeypatch):
    monkeypatch.setattr(features, "VAST_CELLS", 0)
    monkeypatch.setattr(features, "BLOCK_CELLS", 20_000)
    plan = Study(many_categories(2500, 20), target="price", model=model).plan()
    plan.learner("cpu")  # for its imports
    tracemalloc.start()
    plan.learner("cpu").start(plan.all_members()[:1]).fits()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2000 * 20 * 49 * 4  # the matrix, in single precision


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("scheme", ["full", "bootstrap", "bayesian"])
def test_ridge_gives_the_same_probabilities_on_vast_columns(classes, scheme, monkeypatch):
    x = many_categories(700, 4).rename(columns=str)
    y = pd.qcut(x.pop("price"), classes, labels=False)
    ensemble = EnsembleClassifier("ridge", scheme, members=1)
    expected = ensemble.fit(x, y).predict_proba(x)
    monkeypatch.setattr(features, "VAST_CELLS", 0)
    found = pickle.loads(pickle.dumps(ensemble.fit(x, y))).predict_proba(x)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_ridge_for_classes_writes_each_row_out_once(monkeypatch):
    monkeypatch.setattr(features, "VAST_CELLS", 0)
    x = many_categories(2000, 20).rename(columns=str)
    y = x.pop("price") > 0
    tracemalloc.start()
    EnsembleClassifier("ridge", "bootstrap", 0.99, members=1).fit(x, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.6 * 2000 * 20 * 49 * 8  # the matrix
