import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from helpers import houses, train_here, trained_here
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import BaggingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from bootlib import Arm, BootlibError, EnsembleClassifier, EnsembleRegressor, Study

CLASSIC = Arm("bootstrap")
X, Y = make_friedman1(700, random_state=0, noise=1)
ARRAYS = {"x_train": X[:200], "y_train": Y[:200], "x_test": X[200:], "y_test": Y[200:]}


def test_bagged_trees_agree_with_scikit_learn():
    study = trained_here(ARRAYS, members=20, model=DecisionTreeRegressor())
    results = study.results(CLASSIC)
    ours = results.row("ensembles", CLASSIC, metric="rmse", size=20)
    theirs = BaggingRegressor(n_estimators=20, random_state=0).fit(X[:200], Y[:200])
    assert ours.low < root_mean_squared_error(Y[200:], theirs.predict(X[200:])) < ours.high
    assert ours.high < results.value(Arm(), "rmse")


@pytest.mark.parametrize("arm", [CLASSIC, Arm("bayesian")])
def test_a_member_is_the_estimator_on_its_sample(arm):
    study = trained_here(ARRAYS, members=1, model=make_pipeline(LinearRegression()), arms=[arm])
    sample, data = study.plan().members_of(arm)[0].sample(), study.data
    weights = np.bincount(sample.indices, sample.weights, 200)
    by_hand = LinearRegression().fit(X[data.train.ids], Y[data.train.ids], weights)
    expected = by_hand.predict(X[200:][data.test.ids])
    np.testing.assert_allclose(study.predictions(arm)[0][0, :, 0], expected)


def test_nested_seeds_differ_between_members():
    model = make_pipeline(ExtraTreeRegressor(random_state=1))
    first, second = trained_here(ARRAYS, members=2, model=model).predictions(Arm())[0]
    assert not np.allclose(first, second)
    assert model[0].random_state == 1


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
def test_a_class_that_a_bag_lacks_keeps_its_column(model):
    y = np.array(["a", *["b", "c"] * 20])
    x = (y[:, None] == ["a", "b", "c"]) + np.random.default_rng(0).normal(0, 0.01, (41, 3))
    study = trained_here({"x_train": x, "y_train": y}, members=8, model=model)
    probs, _ = study.predictions(CLASSIC)
    assert (probs[..., 0].max(1) == 0).any()
    assert (probs.argmax(2) == study.data.test.y).all()


def test_what_an_estimator_cannot_honour_is_refused():
    with pytest.raises(BootlibError, match="takes no sample_weight"):
        Study(ARRAYS, model=KNeighborsRegressor()).train(Arm("bayesian"))
    with pytest.raises(BootlibError, match="epochs applies to networks"):
        Study(ARRAYS, model="tree", epochs=3)
    with pytest.raises(BootlibError, match="is for regression"):
        Study(houses(), target="town", model=LinearRegression(), task="classification")


def test_a_pipeline_with_its_own_preprocessing_gets_the_columns():
    columns = make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["area"]))
    model = make_pipeline(columns, LinearRegression())
    study = trained_here(houses(), members=2, target="price", model=model)
    assert study.score(Arm())["rmse"] < 14  # the noise is 10


def test_every_setting_is_in_the_key():
    def key(power=1, **settings):
        step = FunctionTransformer(lambda x: x**power)
        model = make_pipeline(step, DecisionTreeRegressor(**settings))
        return Study(ARRAYS, device="cpu", model=model).plan().all_members()[0].key

    assert key() == key()
    assert len({key(), key(power=2), key(max_depth=3)}) == 3


def test_a_function_in_a_file_may_return_an_estimator(tmp_path):
    (tmp_path / "svr.py").write_text("from sklearn.svm import SVR\ndef make(): return SVR(C=10)")
    study = Study(houses(), members=1, target="rooms", model=f"{tmp_path}/svr.py:make")
    train_here(study, Arm())
    assert study.data.task == "regression"
    assert study.predictions(Arm())[0].shape == (1, 24, 1)


def test_preprocessing_sees_only_the_training_rows():
    test = houses(30, seed=1)
    odd = test.assign(age=test.age.mask(test.index > 0, 1e6), town=["Ely"] + ["Oslo"] * 29)
    found = []
    for table in (test.assign(town="Ely"), odd):
        study = trained_here(houses(), members=1, target="price", test=table, model="ridge")
        found.append(study.predictions(Arm())[0][0, study.data.test.ids == 0])
    np.testing.assert_allclose(*found)


def test_a_setting_that_names_a_class_means_the_users_label():
    arrays = {"x_train": X[:200], "y_train": np.arange(200) % 2 + 1}
    study = trained_here(arrays, members=1, model=LogisticRegression(class_weight={1: 20}))
    before = np.random.get_state()[1].copy()
    assert set(study.ensemble(Arm()).predict(X[200:])) == {1}
    np.testing.assert_array_equal(np.random.get_state()[1], before)


def test_a_pipeline_can_select_columns_by_their_type():
    columns = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include="category")), ("passthrough", ["area"])
    )
    model, table = make_pipeline(columns, LinearRegression()), houses().astype({"town": "category"})
    assert trained_here(table, members=1, target="price", model=model).score(Arm())["rmse"] < 14


def fitted(study, arm):
    plan = study.plan(arm)
    return plan.learner("cpu").fit(plan.all_members()[0]).clone.estimator


def test_a_drawn_row_comes_once_with_its_count_so_catboost_never_sees_a_twin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=1500), "shop": rng.integers(1000, size=1500)})
    table = table.assign(shop="s" + table.shop.astype(str), y=table.x + rng.normal(size=1500))
    model = CatBoostRegressor(60, 0.1, cat_features=["shop"], verbose=0, thread_count=1)
    arms = [Arm(), Arm("bootstrap", 0.99)]
    study = trained_here(table, members=2, target="y", model=model, arms=arms)
    plain, bagged = (study.score(arm)["rmse"] for arm in arms)
    assert bagged == pytest.approx(plain, rel=0.02)
    assert not list(tmp_path.glob("catboost*"))


def test_a_booster_that_stops_early_alone_does_so_in_a_bag():
    x = np.random.default_rng(0).normal(size=(12_000, 4))
    arrays = {"x_train": x[:, :3], "y_train": x[:, 0] + 3 * x[:, 3]}
    arrays |= {"x_test": x[:9, :3], "y_test": x[:9, 0]}
    study = Study(arrays, model=HistGradientBoostingRegressor(max_iter=300))
    assert fitted(study, CLASSIC).n_iter_ < 100
    few = Study(ARRAYS, model=HistGradientBoostingRegressor(max_iter=30))
    assert not fitted(few, CLASSIC).do_early_stopping_


@pytest.mark.parametrize("time", [None, "day"])
def test_a_search_gets_the_rows_in_the_users_order_or_by_time(time):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": np.arange(600) / 2, "y": rng.normal(size=600).cumsum()})
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [3, 50]}, cv=TimeSeriesSplit(3))
    given = table.sample(frac=1, random_state=0) if time else table
    study = Study(given, target="y", model=search, time=time)
    for arm in (Arm(), CLASSIC):
        drawn = study.plan(arm).all_members()[0].sample().indices
        rows = table.loc[np.sort(study.data.train.ids[drawn])]
        expected = search.fit(rows[["day"]], rows.y).cv_results_["mean_test_score"]
        np.testing.assert_allclose(fitted(study, arm).cv_results_["mean_test_score"], expected)


def test_a_category_of_one_training_row_costs_only_that_rows_out_of_bag_predictions():
    table = houses()
    table.loc[5, "town"] = "Bath"
    columns = make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["area"]))
    model = make_pipeline(columns, LinearRegression())
    study = trained_here(table, members=6, target="price", test=houses(50, seed=1), model=model)
    assert study.results(CLASSIC).value(CLASSIC, "rmse") < 14
    is_rare = study.data.train.ids == 5
    lacks_it = np.array([(each.counts == 0) & is_rare for each in study.plan().stored(CLASSIC)])
    assert lacks_it.any()
    np.testing.assert_array_equal(
        np.isnan(study.predictions(CLASSIC, "train")[0][..., 0]), lacks_it
    )

    ensemble = EnsembleRegressor(model, "bootstrap").fit(table.drop(columns="price"), table.price)
    width = np.diff(ensemble.predict_interval(houses(50, seed=1)))
    assert width == pytest.approx(2 * 1.645 * 10, rel=0.25)


@pytest.mark.parametrize("model", [LinearSVC(), SVC(), SGDClassifier(average=True)])
@pytest.mark.parametrize("scale", [1, 1000])
def test_a_classifier_without_probabilities_is_ranked_by_its_decision_function(model, scale):
    x, y = make_classification(600, 5, flip_y=0.3, weights=[0.8], random_state=0)
    arrays = {"x_train": scale * x[:300], "y_train": y[:300]}
    arrays |= {"x_test": scale * x[300:], "y_test": y[300:]}
    study = trained_here(arrays, members=1, model=model)
    test = study.data.test
    for arm in (Arm(), CLASSIC):
        alone, (probs,) = fitted(study, arm), study.predictions(arm)[0]
        expected = roc_auc_score(test.y, alone.decision_function(test.own))
        assert roc_auc_score(test.y, probs[:, 1]) == pytest.approx(expected)
        np.testing.assert_array_equal(probs.argmax(1), alone.predict(test.own))


def test_scores_of_pairs_of_classes_are_not_taken_for_the_classes():
    y = np.arange(60) % 3
    ensemble = EnsembleClassifier(SVC(decision_function_shape="ovo"), members=1)
    assert ensemble.fit(np.eye(3)[y], y).score(np.eye(3)[y], y) == 1
