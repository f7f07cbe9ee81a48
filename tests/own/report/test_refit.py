"""The lines that end a report are run, and must fit the study's learner on the study's table."""

import shlex
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import houses, toy_arrays, trained_here
from sklearn.tree import DecisionTreeRegressor

from bootlib import Arm, cli
from bootlib.own.report import refit
from bootlib.sampling import subsample

WINNER = Arm("subsample", 0.8, "steps")
TREES = {"members": 2, "target": "price", "model": "tree"}


@pytest.fixture(autouse=True)
def in_the_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def lines_for(dataset, arm=WINNER, **options):
    study = trained_here(dataset, arms=[Arm(), arm], **options)
    return study, refit.lines(study.results(arm), arm)[0]


def executed(lines, **names):
    assert lines.language == "python"
    exec(lines.text, names)
    return names


def test_the_lines_read_a_file_as_the_study_did():
    table = houses().assign(number=range(120), day=pd.date_range("2020-01-01", periods=120))
    table.loc[5, "price"] = np.nan
    path = 'l\'été "20".csv'
    table.to_csv(path, sep=";", decimal=",", encoding="cp1252", index=False)
    reading = {"decimal": ",", "encoding": "cp1252", "drop": ["Number"], "categorical": ["rooms"]}
    _, lines = lines_for(path, seed=3, **reading, **TREES)
    names = executed(lines)
    assert list(names["x"]) == ["area", "rooms", "town", "age", "day"]
    assert names["x"].rooms.dtype == "category" and len(names["y"]) == 119
    settings = {"scheme": "subsample", "fraction": 0.8, "members": 2, "random_state": 3}
    assert names["ensemble"].get_params().items() > (settings | {"model": "tree"}).items()
    assert names["ensemble"].score(names["x"], names["y"]) > 0.9


@pytest.mark.parametrize("arm", [Arm(), Arm("bayesian")], ids=str)
def test_the_lines_fit_a_classifier_on_parquet(arm):
    houses().to_parquet("houses.parquet")
    names = executed(lines_for("houses.parquet", arm, **TREES | {"target": "town"})[1])
    assert names["ensemble"].scheme == arm.scheme
    assert names["ensemble"].predict(names["x"]).tolist() == houses().town.tolist()


def test_the_lines_name_the_users_own_objects():
    def mine(n, fraction, rng):
        return subsample(n, fraction, rng)

    model = DecisionTreeRegressor(max_depth=1)
    _, lines = lines_for(houses(), Arm(mine, 0.5, "steps"), **TREES | {"model": model})
    names = executed(lines, table=houses(), model=model, scheme=mine)
    assert all(f"# `{name}` is" in lines.text for name in ("table", "model", "scheme"))
    assert len(np.unique(names["ensemble"].predict(names["x"]))) <= 4  # two stumps


def test_the_lines_take_a_column_that_a_date_names():
    table = houses().rename(columns={"age": pd.Timestamp(2024, 1, 31), "price": date(2024, 2, 29)})
    named = {"target": date(2024, 2, 29), "drop": [pd.Timestamp(2024, 1, 31)]}
    names = executed(lines_for(table, **TREES | named)[1], table=table)
    assert list(names["x"]) == ["area", "rooms", "town"]
    assert names["y"].tolist() == houses().price.tolist()


@pytest.mark.parametrize(
    ("labels", "classes", "rows"),
    [
        (["yes", "no", " yes", "no "], ["no", "yes"], 120),
        ([True, False] * 59 + [True, None], ["False", "True"], 119),
    ],
)
def test_the_lines_fit_the_studys_classes(labels, classes, rows):
    table = houses().assign(price=labels * (120 // len(labels)))
    Path("houses.csv").write_text("Sales by house\n\n" + table.to_csv(index=False))
    study, lines = lines_for("houses.csv", **TREES)
    names = executed(lines)
    assert names["ensemble"].classes_.tolist() == list(study.data.classes)
    assert list(map(str, study.data.classes)) == classes and len(names["y"]) == rows


def test_the_plain_ensemble_of_a_grouped_table_does_not_learn_from_the_groups():
    houses().assign(street=np.arange(120) // 4).to_csv("houses.csv", index=False)
    names = executed(lines_for("houses.csv", Arm(), group="street", **TREES)[1])
    assert list(names["x"]) == ["area", "rooms", "town", "age"]


def test_printed_commands_run_whatever_the_names():
    names = {"price": "-log p", "age": "--fraction", "rooms": "&&"}
    houses().rename(columns=names).to_csv("-houses.csv", index=False)
    options = {"target": "-log p", "drop": ["town", "--fraction", "&&"]}
    study = trained_here("-houses.csv", arms=[Arm(), WINNER], **TREES | options)
    results = study.results(WINNER)
    _, lines = refit.lines(results, WINNER)
    stored = set(study.store.keys())
    assert cli.main(shlex.split(lines.text.replace("NEW", "./-houses.csv"))[1:]) == 0
    assert cli.main([*shlex.split(results.manifest["command"])[1:], "--out", "tables"]) == 0
    assert set(study.store.keys()) == stored


@pytest.mark.parametrize(
    "options",
    [
        {"group": "street"},
        {"train_size": 50},
        {"model": "mlp-4", "epochs": 1, "variance": True},
        {"model": "mlp", "time": "street"},
    ],
)
def test_the_command_is_given_where_an_estimator_would_fit_something_else(options):
    houses().assign(street=np.arange(120) // 4).to_csv("my houses.csv", index=False)
    study, lines = lines_for("my houses.csv", **TREES | options)
    assert lines.language == "sh"
    program, *words = shlex.split(lines.text.replace("NEW", "'my houses.csv'"))
    stored = set(study.store.keys())
    assert program == "bootlib" and cli.main(words) == 0
    assert set(study.store.keys()) == stored  # so these are the study's own members
    expected = study.ensemble(WINNER).predict("my houses.csv")
    np.testing.assert_allclose(pd.read_csv("predictions.csv").prediction, expected)


def test_arrays_in_memory_get_the_studys_own_ensemble():
    arrays = toy_arrays()
    study, lines = lines_for(arrays, members=2, model="tree")
    names = executed(lines, study=study)
    assert names["arm"] == WINNER
    assert (names["ensemble"].predict(arrays["x_test"]) == arrays["y_test"]).mean() > 0.5


def test_the_command_names_one_arm_and_no_folds():
    houses().to_csv("houses.csv", index=False)
    results = trained_here("houses.csv", train_size=50, **TREES).results(Arm("bootstrap"))
    export = "bootlib export --dataset houses.csv --folds 5 --drop a b --fraction 0.7 0.8"
    results.manifest["command"] = f"{export} && {export} --scheme subsample"
    assert refit.lines(results, Arm())[0].text == (
        "bootlib predict NEW --dataset houses.csv --drop a b --fraction 1 --out predictions.csv"
    )
