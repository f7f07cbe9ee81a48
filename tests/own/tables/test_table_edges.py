"""Rare forms of table, each of which could give a wrong answer without a word."""

import numpy as np
import pandas as pd
import pytest
from helpers import houses, trained_here
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from bootlib import Arm, BootlibError, EnsembleRegressor, Study
from bootlib.own.tables import columns


def test_codes_that_were_strings_stay_strings_when_they_come_from_a_file(tmp_path):
    table = pd.DataFrame({"zip": ["01001", "90210", "60601"] * 20, "a": np.arange(60.0)})
    table["y"] = table.a + 100 * (table.zip == "01001")
    encode = make_column_transformer((OneHotEncoder(), ["zip"]), remainder="passthrough")
    study = trained_here(
        table, members=1, target="y", model=make_pipeline(encode, LinearRegression())
    )
    table[:3].to_csv(tmp_path / "new.csv", index=False)
    assert study.ensemble(Arm()).predict(tmp_path / "new.csv") == pytest.approx([100, 1, 2])


def test_an_empty_column_keeps_its_place():
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    x = pd.DataFrame({"z": np.nan, "a": a, "b": b})
    model = make_pipeline(make_column_transformer(("passthrough", [1])), LinearRegression())
    assert EnsembleRegressor(model, members=1).fit(x, a).predict(x) == pytest.approx(a)


@pytest.mark.parametrize(
    ("values", "is_constant"),
    [
        ([0, 0.1 + 0.2 - 0.3, 0.3 - 0.2 - 0.1], True),
        ([0.3, float(np.float32(0.3)), np.nan], True),
        ([0, 1.6e-19, 3.2e-19], False),
        ([2**30, 2**30 + 1], False),
        ([0.3, 0.3000001], False),
        ([0, 0.5], False),
    ],
)
def test_rounding_is_told_from_small_differences(values, is_constant):
    assert columns.is_constant(np.array(values, float)) == is_constant


@pytest.mark.parametrize("label", ["Total", "Summe"])
@pytest.mark.parametrize("where", ["first", "above a count"])
def test_a_total_is_named_at_the_top_and_within_a_footer(label, where):
    table = houses()[["town", "area", "price"]]
    total = pd.DataFrame([[label, table.area.sum(), table.price.sum()]], columns=table.columns)
    parts = (
        [total, table]
        if where == "first"
        else [table, total, total.assign(town="n", price=120, area=120)]
    )
    with pytest.raises(BootlibError, match=f"Row {1 if where == 'first' else 121} looks like"):
        Study(pd.concat(parts), target="price")


def test_rows_with_another_separator_are_not_taken_for_titles(tmp_path):
    lines = houses().drop(columns="town").to_csv(index=False).splitlines()
    lines[50] = lines[50].replace(",", ";")
    (tmp_path / "t.csv").write_text("\n".join(lines))
    with pytest.raises(BootlibError, match="Row 50 under the header has fewer cells"):
        Study(tmp_path / "t.csv", target="price")


def sorted_noise():
    return pd.DataFrame({"a": np.random.default_rng(0).random(200), "y": ["u"] * 100 + ["v"] * 100})


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_written_index_is_no_feature(name, tmp_path):
    table = sorted_noise()
    (table.to_csv if name == "a.csv" else table.to_excel)(tmp_path / name)
    assert list(Study(tmp_path / name, target="y").data.train.x) == ["a"]


def test_a_column_may_be_called_column_1():
    table = sorted_noise().rename(columns={"a": "column 1"})
    assert list(Study(table, target="y").data.train.x) == ["column 1"]


@pytest.mark.parametrize("name", ["Id", "index", "patient_id", "PassengerId"])
def test_row_numbers_that_give_the_target_away_are_refused(name):
    with pytest.raises(BootlibError, match=f"--drop={name}"):
        Study(sorted_noise().reset_index(names=name), target="y")
    shuffled = sorted_noise().sample(frac=1, random_state=0, ignore_index=True)
    assert name in Study(shuffled.reset_index(names=name), target="y").data.train.x
