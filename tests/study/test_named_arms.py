"""A researcher's own idea as an arm, beside a baseline that is not trained again."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, houses, toy_arrays, trained_here
from sklearn.linear_model import Ridge

from bootlib import Arm, BootlibError, Results, Study, report
from bootlib.results import join
from bootlib.study import launch, worker
from bootlib.study.hardware import Hardware

NETWORK = {"target": "price", "model": "mlp-4", "epochs": 2, "members": 3}
TREE = {"target": "price", "model": "extra-tree", "members": 3}
RIDGE = Arm(name="NA", model="ridge")  # which pandas would read as a gap


@pytest.fixture(autouse=True)
def without_workers(request, monkeypatch):
    def run_here(jobs, hardware):
        worker.work(jobs, Hardware("cpu", 1, 1), lambda event: None)

    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(launch, "run", run_here)


def keys(study, arm):
    return [member.key for member in study.plan(arm).all_members()]


@pytest.mark.parametrize(
    "options",
    [{}, {"lr": "0,2", "epochs": 3}, {"model": "mlp-8"}, {"model": "tree"}, {"optimizer": "adam"}],
    ids=str,
)
def test_its_members_are_those_of_a_study_with_its_options(options):
    study = partial(Study, toy_arrays(), "smoke")
    named = Arm("bootstrap", name="mine", **options)
    assert keys(study(), named) == keys(study(**options), Arm("bootstrap"))


def test_each_member_trains_and_predicts_with_its_own_options(tmp_path):
    models, rates = ["mlp-4", "mlp-8-8", "mlp-4"], np.array([0.01, 0.1, 0.01])
    arm = Arm(name="mixed", model=models, lr=rates)
    study = trained_here(houses(), arms=[arm], **NETWORK)
    found, _ = study.predictions(arm)
    for index, (model, lr) in enumerate(zip(models, rates, strict=True)):
        options = NETWORK | {"model": model, "lr": lr, "store": tmp_path / "other"}
        expected, _ = trained_here(houses(), arms=[Arm()], **options).predictions(Arm())
        np.testing.assert_allclose(found[index], expected[index], rtol=1e-4)
    ensemble = pickle.loads(pickle.dumps(study.ensemble(arm)))
    tested = houses().loc[study.data.test.ids]
    np.testing.assert_allclose(ensemble.predict_members(tested), found, rtol=1e-4)


@pytest.mark.slow
def test_estimators_and_networks_reach_the_workers_with_folds():
    study = Study(houses(), **TREE, folds=2, workers=1)
    arm = Arm(name="mixed", model=[Ridge(), Ridge(1e6), "mlp-4"])
    members = study.run(arm).rows("members", arm)
    assert list(members.steps > 0) == [False, False, True]
    assert members.rmse[0] < members.rmse[1] / 2


def test_a_name_that_is_used_again_means_the_new_options():
    study = Study(houses(), **NETWORK)
    first, second = (keys(study, Arm(name="mine", lr=lr)) for lr in (0.1, 0.2))
    assert not set(first) & set(second)


@pytest.mark.parametrize(
    ("arms", "cause"),
    [
        (lambda: [Arm(lr=0.1)], "needs a name"),
        (lambda: [Arm(name="=1+1")], "letter or digit"),
        (lambda: [Arm(name="a", epoch=1)], "Did you mean epochs"),
        (lambda: [Arm(name="a", train_size=10)], "Unknown option 'train_size'"),
        (lambda: [Arm(name="a", lr=[0.1, -1, 0.1])], "lr must be"),
        (lambda: [Arm(name="a", lr=[0.1, 0.2])], "2 values of lr, for 3 members"),
        (lambda: [Arm(name="a", model="tree")], "arm “a”: epochs applies to networks"),
        (lambda: [Arm(name="a", lr=0.1), Arm(name="a", lr=0.2)], "Two arms are called a"),
        (lambda: [Arm(name="a"), Arm("bootstrap", name="a")], "Two arms are called a"),
    ],
)
def test_a_bad_arm_is_refused(arms, cause):
    with pytest.raises(BootlibError, match=cause):
        Study(houses(), **NETWORK).train(*arms())


def test_its_tables_save_load_and_join(tmp_path):
    study = Study(houses(), **TREE)
    arms = [Arm("bootstrap"), RIDGE, Arm(name="deep ensemble", model="tree")]
    study.run(*arms).save(tmp_path / "together")
    study.results(*arms[:2]).save(tmp_path / "first")
    first = Results.load(tmp_path / "first")
    join.join(first, study.tabulate(arms[2:]), list).save(tmp_path / "joined")
    together, joined = (Results.load(tmp_path / name) for name in ("together", "joined"))
    assert together.arms == joined.arms == [Arm(), *arms]
    for name, table in together.tables.items():
        pd.testing.assert_frame_equal(joined[name], table, rtol=1e-4)
    assert joined.manifest["arms"][str(RIDGE)]["options"] == [{"model": "ridge"}] * 3
    assert "name" not in study.results(Arm("bootstrap"))["differences"]
    with pytest.raises(BootlibError, match="Tables only name"):
        study.train(joined.arms[2])


def test_the_report_does_not_put_its_gain_down_to_bagging(tmp_path):
    results = Study(houses(1000), **TREE).run(RIDGE)
    page = report.write(results, tmp_path).read_text()
    assert "<b>Switch:</b> “NA” lowers RMSE" in page and "model ridge" in page
    assert "bagged" not in page and "Should I bag" not in page


def test_a_baseline_gives_the_same_tables_and_trains_only_the_new_arm(tmp_path):
    first = Study(houses(), **TREE)
    first.run(Arm("bootstrap")).save(tmp_path / "theirs")
    second = Study(houses(), **TREE, store=tmp_path / "mine")
    found, expected = second.run(RIDGE, baseline=tmp_path / "theirs"), first.run(RIDGE)
    assert len(list(tmp_path.glob("mine/members/*"))) == 3
    for name in ("ensembles", "differences"):
        pd.testing.assert_frame_equal(found[name], expected[name], rtol=1e-4, check_dtype=False)
    assert list(found.manifest["arms"]) == [str(Arm()), str(RIDGE)]
    assert report.write(found, tmp_path / "report").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"seed": 1}, "its seed is 0, not 1"), ({"model": "tree"}, "its model is extra-tree")],
)
def test_another_studys_baseline_is_refused_before_training(options, cause, tmp_path):
    Study(houses(), **TREE).run(Arm()).save(tmp_path / "theirs")
    study = Study(houses(), **TREE | options, store=tmp_path / "mine")
    with pytest.raises(BootlibError, match=cause):
        study.run(RIDGE, baseline=tmp_path / "theirs")
    with pytest.raises(BootlibError, match="no summary"):
        study.run(RIDGE, baseline=ROOT / "book/results/gpu/cifar100")
    assert not list(tmp_path.glob("mine/members/*"))
