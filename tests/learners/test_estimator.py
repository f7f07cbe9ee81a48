import numpy as np
import pytest
from helpers import houses, train_here, trained_here
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from bootlib import Arm, BootlibError, Study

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
