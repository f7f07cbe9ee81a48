import re

import numpy as np
import pandas as pd
import pytest
from helpers import houses, train_plan
from scipy import special, stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from bootlib import Arm, BootlibError, Results, Study, cli
from bootlib.book import chapters
from bootlib.study import exports

TABLE = houses(90).dropna().drop(columns="town").reset_index(drop=True)


def trained(*arms, **options):
    options = {"target": "price", "model": "tree", "members": 3, "folds": 4} | options
    study = Study(TABLE, device="cpu", **options)
    for plan in study.plans(Arm(), *arms):
        train_plan(plan)
    return study


def test_out_of_fold_predictions_and_their_interval_are_scikit_learns_and_scipys():
    study = trained(model=LinearRegression())
    rows = study.data.test.ids
    assert sorted(rows) == list(TABLE.index)
    splits = [(plan.data.train.ids, plan.data.test.ids) for plan in study.plans()]
    expected = cross_val_predict(
        LinearRegression(), TABLE.drop(columns="price"), TABLE.price, cv=splits
    )
    predictions, records = study.predictions(Arm())
    np.testing.assert_allclose(predictions[0, :, 0], expected[rows])
    assert len(records) == 3 and len(records[0]["key"].split()) == 4

    squares = (expected - TABLE.price) ** 2
    found = study.results(Arm()).row("ensembles", Arm(), size=3, metric="rmse")
    assert found.value == pytest.approx(np.sqrt(squares.mean()))
    assert found.se == pytest.approx(1.1**0.5 * stats.sem(squares) / (2 * found.value))


def test_the_tables_say_that_they_are_of_folds_and_never_join_one_splits(tmp_path):
    results = trained(Arm("bootstrap")).results(Arm("bootstrap"))
    about = results.manifest
    assert (about["folds"], about["test_images"], about["can_fold"]) == (4, len(TABLE), False)
    assert "--folds 4" in about["command"]
    assert not [warning for warning in about["warnings"] if "copies" in warning]
    single = trained(folds=None).results(Arm())
    assert single.manifest["can_fold"] and "folds" not in single.manifest
    single.save(tmp_path)
    results.save(tmp_path)
    assert "folds" not in Results.load(tmp_path / "replaced-1").manifest


@pytest.fixture
def clinics():
    """Their rates differ, so a fold with many ill rows to test has few to learn from."""
    rng, clinic = np.random.default_rng(0), np.arange(1200) % 12
    sign = rng.normal(size=1200)
    ill = rng.random(1200) < special.expit(0.4 * sign + np.linspace(-3, 3, 12)[clinic])
    table = pd.DataFrame({"clinic": clinic, "sign": sign, "ill": ill})
    options = {"target": "ill", "group": "clinic", "folds": 5, "members": 2}
    study = Study(table, model=LogisticRegression(), device="cpu", **options)
    for plan in study.plans(Arm(), Arm("bootstrap")):
        train_plan(plan)
    return study


def test_auc_ranks_within_each_fold(clinics):
    each = [(plan.data.test.y, plan.predictions(Arm())[0, :, 1]) for plan in clinics.plans()]
    pairs = [np.bincount(y).prod() for y, _ in each]
    expected = np.average([roc_auc_score(*fold) for fold in each], weights=pairs)
    across = roc_auc_score(*np.concatenate(each, axis=1))
    results = clinics.results(Arm())
    assert results.value(Arm(), "auc") == pytest.approx(expected)
    assert expected > across + 0.03
    assert "auc" in results.manifest["facts"]["arms"][str(Arm())]["beats_guessing"]


def test_tables_that_ranked_across_folds_are_not_joined(clinics, tmp_path):
    old = clinics.results(Arm())
    del old.manifest["auc"]
    old.save(tmp_path)
    with pytest.raises(BootlibError, match="different folds together"):
        exports.add(clinics, clinics.tabulate([Arm("bootstrap")]), tmp_path)


def test_what_needs_one_training_set_says_so():
    study = trained(model="mlp-4", epochs=1)
    for call in (
        lambda: study.ensemble(Arm()),
        lambda: study.predictions(Arm(), "train"),
        lambda: chapters.plans(study, "outlook"),
    ):
        with pytest.raises(BootlibError, match="Leave out --folds"):
            call()


@pytest.mark.parametrize("folds", [1, 0, "five", 2.5, 1000])
def test_a_bad_number_of_folds(folds):
    with pytest.raises(BootlibError, match="folds"):
        Study(TABLE, target="price", folds=folds)


def test_status_counts_every_folds_members(tmp_path, capsys):
    trained()
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    words = ["--dataset", str(tmp_path / "t.csv"), "--target", "price", "--model", "tree"]
    assert cli.main(["status", *words, "--members", "3", "--folds", "4", "--fraction", "0.7"]) == 0
    assert "12 done, 12 left." in capsys.readouterr().out


def test_doubts_cover_every_fold_and_take_the_test_rows_together():
    table = TABLE.assign(price=["rare", *["a", "b"] * 100][: len(TABLE)], street=TABLE.index % 12)
    warnings = Study(
        table, target="price", model="tree", folds=4, group="street"
    )._doubts_in_advance()
    (warning,) = warnings
    assert re.fullmatch(r"In fold \d: The training set lacks the class rare\.", warning)
