"""Rows that agree by chance are independent, and real copies stay on one side."""

import numpy as np
import pandas as pd
import pytest
from helpers import houses
from sklearn.tree import DecisionTreeRegressor

from bootlib import BootlibError
from bootlib.study import given


def load(table, task=None, **options):
    return given.data(table, task=task, table={"target": "y"} | options)


def independent(data):
    return len(np.union1d(data.train.units, data.test.units))


def ratings(rng, rows=1000):
    table = pd.DataFrame(rng.integers(1, 7, (rows, 3)), columns=list("abc"))
    return table.assign(y=0.3 * table.sum(axis=1) + rng.normal(0, 0.5, rows))


def smokers(rng, rows=400):
    table = pd.DataFrame({"sex": rng.choice(["f", "m"], rows), "smoker": rng.random(rows) < 0.3})
    return table.assign(y=rng.random(rows) < 0.2 + 0.4 * table.smoker)


def dummies(rng):
    answers = pd.DataFrame(rng.integers(3, size=(1000, 5)))
    return pd.get_dummies(answers.astype(str)).assign(y=answers.sum(axis=1) > 5)


def countries(rng):
    table = pd.DataFrame(rng.normal(size=(30, 8))[rng.integers(30, size=600)])
    return table.assign(y=table[0] + rng.normal(size=600) > 0)


def customers(rng):
    table = pd.DataFrame(rng.integers((62, 2, 4, 5), size=(1000, 4)))
    return table.assign(y=rng.random(1000) < 0.08)


def incomes(rng):
    return pd.DataFrame({"income": rng.lognormal(size=300), "y": rng.random(300) < 0.15})


def survey(rng):
    mood = rng.normal(size=(2000, 1))
    table = pd.DataFrame((3 + mood + 0.5 * rng.normal(size=(2000, 8))).round().clip(1, 5))
    return table.assign(y=mood[:, 0] + 0.3 * rng.normal(size=2000) > 0)


BY_CHANCE = {
    "ratings that go together": survey,
    "ratings": ratings,
    "a rounded target": lambda rng: ratings(rng).round(1),
    "a target without noise": lambda rng: ratings(rng).eval("y = a + b / 7 + c / 49"),
    "sex by smoker": smokers,
    "a class without noise": lambda rng: smokers(rng).eval("y = smoker & (sex == 'f')"),
    "dummies": dummies,
    "a country's figures": countries,
    "age and three categories": customers,
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("case", BY_CHANCE)
def test_rows_that_agree_by_chance_are_independent(case, seed):
    table = BY_CHANCE[case](np.random.default_rng(seed))
    data = load(table)
    assert independent(data) == len(table)
    assert len(data.test) == pytest.approx(len(table) / 5, abs=1)
    assert "all count as independent" in data.note and not list(data.doubts())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "make", [ratings, customers, incomes, lambda rng: houses().eval("y=price")]
)
def test_an_oversampled_tables_copies_stay_on_one_side(make, seed):
    rng = np.random.default_rng(seed)
    table = make(rng)
    drawn_from = table[table.y] if table.y.dtype == bool else table
    table = pd.concat([table, drawn_from.sample(len(table), replace=True, random_state=seed)])
    data = load(table)
    for each in (data, *data.folds(3)):
        assert not set(table.index[each.train.positions]) & set(table.index[each.test.positions])
    assert "copies kept together" in data.note


def test_the_test_rows_score_as_fresh_rows_do():
    rng = np.random.default_rng(0)
    data, fresh = load(ratings(rng, 5000)), ratings(rng, 5000)
    tree = DecisionTreeRegressor(random_state=0).fit(data.train.x, data.train.y)
    on_fresh = np.std(tree.predict(fresh[list("abc")]) - fresh.y)
    assert np.std(tree.predict(data.test.x) - data.test.y) == pytest.approx(on_fresh, abs=0.03)


@pytest.mark.parametrize("has_classes", [False, True])
def test_a_great_many_equal_rows_among_single_ones_are_no_copies(has_classes):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.gamma(2, 50, (500, 3)), columns=list("aby"))
    table[:200] = 0
    table = pd.concat([table, table[-5:]], ignore_index=True)
    data = load(table.eval("y = y > 80") if has_classes else table)
    assert independent(data) == 500 and "200 rows agree" in data.note
    assert (data.test.x.a == 0).mean() == pytest.approx(0.4, abs=0.1)
    assert [len(fold.test) for fold in data.folds(5)] == pytest.approx([101] * 5, abs=6)


def test_one_huge_group_is_a_doubt():
    table = houses().eval("y = price").assign(street=np.maximum(np.arange(120), 50))
    assert any("51 rows stay together" in doubt for doubt in load(table, group="street").doubts())


def test_groups_alone_decide():
    table = smokers(np.random.default_rng(0), 600).assign(patient=np.arange(600) // 3)
    assert independent(load(table, group="patient")) == 200
    twice = pd.concat([houses()] * 2).eval("y = price").assign(patient=np.arange(240))
    data = load(twice, group="patient")
    assert independent(data) == 240
    assert any("are copies of a training input" in doubt for doubt in data.doubts())


def test_a_few_equal_rows_stay_together_whatever_they_are():
    table = houses().rename(columns={"price": "y"})
    assert independent(load(pd.concat([table, table[:4].assign(y=0.5)]))) == 120


def test_chance_agreement_in_a_users_own_split_is_no_overlap():
    rng = np.random.default_rng(0)
    assert not list(load(ratings(rng), test=ratings(rng, 200)).doubts())


def test_the_split_depends_on_neither_row_order_nor_class_names():
    table = smokers(np.random.default_rng(0))
    named = table.assign(y=np.where(table.y, "ill", "well"))
    first, second = load(table), load(named)
    assert set(first.test.ids) == set(second.test.ids)
    assert first.fingerprint == load(table.sample(frac=1, random_state=0)).fingerprint


def few_categories(rng, rows, levels=4):
    table = pd.DataFrame(rng.choice(list("abcdef")[:levels], (rows, 4)))
    return table.assign(y=rng.random(rows) < 0.5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("levels", "times"), [(3, 3), (4, 3), (4, 2), (4, [2, 3, 4] * 100)])
def test_multiplied_rows_of_a_few_categories_need_a_group(levels, times, seed):
    table = few_categories(np.random.default_rng(seed), 300, levels)
    table = table.loc[table.index.repeat(times)]
    with pytest.raises(BootlibError, match=r"come in sets of .*--group"):
        load(table)
    assert independent(load(table.reset_index(), group="index")) == 300


@pytest.mark.parametrize("rows", [50, 300, 1000, 3000])
def test_chance_never_needs_a_group(rows):
    for seed in range(5):
        table = few_categories(np.random.default_rng(seed), rows, levels=2 + seed)
        assert len(load(table).test) == pytest.approx(rows / 5, abs=3)
