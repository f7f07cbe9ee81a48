import multiprocessing
import pickle
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from helpers import houses
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

from bootlib import Arm, BootlibError, Study
from bootlib.own.models import clones, fingerprints
from bootlib.study import launch, worker
from bootlib.study.store import Store

CLASSIC = Arm("bootstrap")
TABLE = houses()[["area", "rooms", "price"]]


@pytest.fixture(autouse=True)
def workers_without_processes(monkeypatch, tmp_path):
    """They get their orders as real ones do."""

    def in_workers(orders, hardware, progress):
        jobs, hardware, run = pickle.loads(orders)
        worker.work(jobs, hardware, progress.update, run)

    monkeypatch.setattr(launch, "_in_workers", in_workers)
    monkeypatch.chdir(tmp_path)


def study_of(model, table=TABLE, **options):
    return Study(table, members=3, target="price", model=model, device="cpu", **options)


def trained(model, *arms, **options):
    return study_of(model, **options).train(*arms or (Arm(), CLASSIC))


class FromAFile(RegressorMixin, BaseEstimator):
    def __init__(self, noise=0):
        self.noise = noise

    def fit(self, x, y):
        with Path("fits.log").open("a") as log:
            log.write(".")
        self.value_ = float(Path("value.txt").read_text())
        return self

    def predict(self, x):
        return self.value_ + np.random.default_rng().normal(0, self.noise, len(x))


def fits():
    """Since the last call."""
    log = Path("fits.log")
    count = len(log.read_text())
    log.write_text("")
    return count


def test_one_refit_a_scheme_shows_that_a_file_has_changed_and_nothing_is_lost(capsys):
    Path("value.txt").write_text("1")
    assert (trained(FromAFile()), fits()) == (6, 6)
    assert (trained(FromAFile()), fits()) == (0, 2)

    Path("value.txt").write_text("2")
    with pytest.raises(BootlibError, match="lacks member 0"):
        study_of(FromAFile()).results(CLASSIC)
    assert "no longer fits as its stored members did" in capsys.readouterr().err
    assert trained(FromAFile()) == 6
    for value in (1, 2):
        Path("value.txt").write_text(str(value))
        assert (study_of(FromAFile()).predictions(CLASSIC)[0] == value).all()


def test_arms_from_before_and_after_a_change_are_never_mixed():
    study = study_of(FromAFile())
    for value, arm in ((1, CLASSIC), (2, Arm())):
        Path("value.txt").write_text(str(value))
        study.train(arm)
    assert trained(FromAFile()) == 3
    assert (study_of(FromAFile()).predictions(CLASSIC)[0] == 2).all()


def test_a_vote_of_other_voters_is_trained_anew():
    a, b = LinearRegression(), DecisionTreeRegressor(max_depth=1)
    first, second = (study_of(VotingRegressor([("x", a), ("y", b), ("z", z)])) for z in (a, b))
    assert second.plan().missing()  # looking before the other has trained must not fix its keys
    assert (first.train(Arm()), second.train(Arm())) == (3, 3)
    rows = second.data.train.own, second.data.train.y
    by_hand = VotingRegressor([("x", a), ("y", b), ("z", b)]).fit(*rows)
    found = second.predictions(Arm())[0][0, :, 0]
    np.testing.assert_allclose(found, by_hand.predict(second.data.test.own))


def test_an_estimator_that_never_repeats_itself_is_judged_by_its_own_scatter(capsys):
    table = houses(1000)[list(TABLE)]
    for value, expected in ((1, 6), (1, 0), (2, 6)):
        Path("value.txt").write_text(str(value))
        assert trained(FromAFile(noise=0.01), table=table) == expected
        assert ("fits differently each time" in capsys.readouterr().err) == (expected == 0)


def test_a_study_keeps_the_estimator_that_it_was_given():
    tree = DecisionTreeRegressor(max_depth=1)
    study = study_of(tree)
    tree.set_params(max_depth=8)
    assert len(np.unique(study.ensemble(Arm()).predict(TABLE))) == 2
    assert trained(DecisionTreeRegressor(max_depth=1), Arm()) == 0


def test_a_study_keeps_the_values_that_a_notebooks_code_names():
    names = {"__name__": "__main__", "SCALE": 1}
    exec("def scaled(x): return SCALE * x", names)
    study = study_of(make_pipeline(FunctionTransformer(names["scaled"]), LinearRegression()))
    names["SCALE"] = 0
    study.train(Arm())
    assert study.predictions(Arm())[0].std() > 50


@pytest.mark.parametrize("library", [threading, multiprocessing])
def test_a_model_with_no_fingerprint_is_trained_without_reuse(library, capsys):
    names = {"__name__": "__main__", "LOCK": library.Lock()}
    exec("def locked(x):\n    with LOCK: return x", names)
    model = make_pipeline(FunctionTransformer(names["locked"]), LinearRegression())
    study = study_of(model)
    assert (study.train(Arm()), study.train(Arm()), trained(model, Arm())) == (3, 0, 3)
    assert "cannot be fingerprinted" in capsys.readouterr().err


FILE = """
from sklearn.linear_model import Ridge
from torch import nn
def ridge(): return Ridge()
def network(in_features): return nn.Linear(in_features, 1)
"""


@pytest.mark.parametrize("function", ["ridge", "network"])
def test_every_path_to_a_file_is_one_model(function, tmp_path):
    Path("m.py").write_text(FILE)
    (tmp_path / "sub").mkdir()
    paths = ["m.py", "./m.py", "sub/../m.py", tmp_path / "m.py"]
    assert [trained(f"{path}:{function}", Arm()) for path in paths] == [3, 0, 0, 0]


def test_released_members_are_found_under_the_other_spelling(monkeypatch):
    if sys.version_info[:2] != (3, 11):
        pytest.skip("its key covers its bytecode, and Python 3.11 stored it")
    release = Path(__file__).parents[2] / "release" / "1fd3688"
    monkeypatch.chdir(shutil.copytree(release, Path("user").resolve()))
    exec(Path("program.py").read_text().partition("# An estimator")[0], {})  # it writes the table
    options = {"target": "level", "decimal": ",", "encoding": "cp1252", "drop": ["ill", "patient"]}
    study = Study("ward.csv", members=2, model="models.py:network", device="cpu", **options)
    assert not study.plan(CLASSIC).missing()


def test_of_members_that_got_repeated_rows_only_those_that_differ_are_trained_anew(monkeypatch):
    tree = DecisionTreeRegressor(min_samples_leaf=5)  # which counts rows, and not their weights
    with monkeypatch.context() as patch:
        patch.setattr(clones, "as_given", lambda sample, order, estimator: sample)
        assert trained(tree) == trained(LinearRegression()) == 6
    assert (trained(tree), trained(LinearRegression())) == (3, 0)
    trained(tree, store="new")
    found, expected = (study_of(tree, store=name).predictions(CLASSIC)[0] for name in (None, "new"))
    np.testing.assert_array_equal(found, expected)


NOTEBOOK = """
from torch import nn
ACTIVATIONS = [nn.Tanh, nn.Sigmoid, nn.{}]
def make(in_features):
    activations = [each() for each in ACTIVATIONS]
    return nn.Sequential(nn.Linear(in_features, 2), *activations, nn.Linear(2, 1))
"""


def ending_in(activation):
    names = {"__name__": "__main__"}
    exec(NOTEBOOK.format(activation), names)
    return study_of(names["make"], epochs=1)


def test_a_repeated_object_counts_by_which_one_it_is():
    assert [ending_in(last).train(Arm()) for last in ("Tanh", "Sigmoid", "Tanh")] == [3, 3, 0]


def test_members_keyed_without_their_repeats_serve_only_the_model_that_they_belong_to(monkeypatch):
    digest = fingerprints.Fingerprint.hex
    with monkeypatch.context() as patch:
        patch.setattr(fingerprints.Fingerprint, "hex", lambda self, exact=False: digest(self))
        assert [ending_in(last).train(Arm()) for last in ("Tanh", "Sigmoid")] == [3, 0]
    (Store().root / "format.json").write_text('{"format": 1}')  # as earlier releases wrote it
    assert [ending_in(last).train(Arm()) for last in ("Tanh", "Sigmoid")] == [0, 3]


def test_a_file_that_asks_the_environment_for_a_layer_is_keyed_by_the_answer(monkeypatch):
    Path("m.py").write_text("""
import os
from torch import nn
def make(in_features):
    chosen = getattr(nn, os.environ["LAST"])
    return nn.Sequential(nn.Tanh(), nn.Sigmoid(), chosen(), nn.Linear(in_features, 1))
""")
    recipes = set()
    for last in ("Tanh", "Sigmoid", "Tanh"):
        monkeypatch.setenv("LAST", last)
        recipes.add(study_of("m.py:make").recipe)
    assert len(recipes) == 2
