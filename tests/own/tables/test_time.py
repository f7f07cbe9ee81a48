"""Dates, and testing on the latest rows."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from helpers import houses

from bootlib import BootlibError
from bootlib.own.tables import sources
from bootlib.study import given

DAYS = pd.Series(pd.date_range("2020-01-04", periods=120)).sample(frac=1, random_state=0)
TABLE = houses().assign(sold=DAYS.to_numpy())


def load(table, **options):
    return given.data(table, table={"target": "price"} | options)


@pytest.mark.parametrize(
    "form",
    [
        "%b %d, %Y",
        "%A, %B %d, %Y",
        "%d %b %Y",
        "%d-%b-%y",
        "%d%b%Y",
        "%d/%m/%Y",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%Y",
        "%Y/%m/%d",
    ],
)
def test_a_date_in_another_form_needs_its_format(form):
    table = TABLE.assign(sold=TABLE.sold.dt.strftime(form))
    with pytest.raises(BootlibError, match=r"'sold', row 1: .*--date-format"):
        load(table)
    assert load(table, date_format=form).fingerprint == load(TABLE).fingerprint
    with pytest.raises(BootlibError, match="is not a date in --date-format"):
        load(table, date_format="%Y_%j")


def test_dates_in_digits_alone_are_told_from_numbers(tmp_path):
    TABLE.assign(code=123411).to_csv(tmp_path / "a.csv", index=False, date_format="%Y%m%d")
    data = load(tmp_path / "a.csv", date_format="%Y%m%d")
    assert data.fingerprint == load(TABLE.assign(code=123411)).fingerprint


def test_words_that_are_also_months_are_categories():
    words = np.array(["May", "March", "Marston 12", "SEPT2"])[TABLE.rooms % 4]
    assert set(load(houses().assign(name=words)).train.x.name) == set(words)


@pytest.mark.parametrize("written", ["9999-12-31", "0001-01-01", "2024-02"])
def test_far_dates_and_months(written):
    table = TABLE.assign(sold=[written, *TABLE.sold[1:].dt.strftime("%Y-%m-%d")])
    expected = date.fromisoformat(f"{written}-01"[:10])
    for data in (load(table), load(TABLE)):
        assert data.reader().read(table).x.sold[0] == (expected - date(1970, 1, 1)).days
    assert load(TABLE).reader().read(table).own.sold[0].date() == expected


def walk(seed, rows=300, shops=1):
    rng = np.random.default_rng(seed)
    price = rng.normal(size=(rows, shops)).cumsum(axis=0) + 1000 * np.arange(shops)
    table = pd.DataFrame({"price": price.ravel(), "noise": rng.normal(size=price.size)})
    table["sold"] = pd.date_range("2020-01-01", periods=rows).repeat(shops)
    table["shop"] = np.tile(list("abcdefghij")[:shops], rows)
    return table.sample(frac=1, random_state=0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("make", "options"),
    [
        (walk, {}),
        (lambda seed: walk(seed, rows=60), {"drop": "sold"}),
        (lambda seed: walk(seed, shops=10), {}),
        (lambda seed: walk(seed).eval("price = price > price.median()"), {}),
        (lambda seed: walk(seed).set_index("sold"), {}),
    ],
    ids=["numbers", "few rows", "a walk for each shop", "classes", "an index"],
)
def test_a_dated_random_walk_needs_a_word_on_time(make, options, seed):
    table = make(seed)
    with pytest.raises(BootlibError, match=r"--time=sold.*--time none"):
        load(table, **options)
    assert load(table, time="none", **options).folds(2)[0].test.times is None
    later = load(table, time="sold", **options)
    assert later.train.times.max() < later.test.times.min()


def test_dates_of_an_unknown_form_are_taken_in_the_files_order():
    table = walk(0).sort_values("sold")
    with pytest.raises(BootlibError, match="--time=sold"):
        load(table.assign(sold=table.sold.dt.strftime("%d/%m/%Y")), drop="sold")


def test_dated_arrays_need_it_too_but_not_an_estimators_rows():
    table = walk(0)
    arrays = {"x_train": table.drop(columns="price"), "y_train": table.price}
    with pytest.raises(BootlibError, match="--time none"):
        given.data(arrays)
    assert len(given.data(arrays, table={"time": "none"}).test) == 60
    assert len(sources.of_rows(*arrays.values(), None).train) == 300


@pytest.mark.parametrize("seed", range(5))
def test_dates_that_say_nothing_of_the_target_get_no_word(seed):
    table = houses(seed=seed).assign(sold=DAYS.to_numpy())
    by_class = table.assign(sold=table.sold.dt.to_period("M").astype(str)).sort_values("town")
    for data in (load(table), load(by_class, target="town")):
        assert not list(data.doubts())
    assert len(load(pd.concat([table] * 3)).test) == 72


@pytest.mark.parametrize("drop", [(), "sold"])
def test_the_latest_rows_are_tested(drop):
    data = load(TABLE, time="Sold", drop=drop)
    assert set(data.test.ids) == set(TABLE.nlargest(24, "sold").index)
    assert ("sold" in data.train.x) == (not drop) and not list(data.doubts())
    assert "The latest 24 rows, with 'sold' from 2020-04-09 on" in data.note
    assert TABLE.sold[data.train.ids[data.train.given_order()]].is_monotonic_increasing
    assert load(TABLE[::-1], time="sold", drop=drop).fingerprint == data.fingerprint


def test_equal_times_stay_together_and_groups_do_not_move_the_cut():
    table = houses().assign(year=2000 + np.arange(120) // 17, shop=np.arange(120) % 12)
    data = load(table, time="year", group="shop")
    assert set(table.year[data.test.ids]) == {2006, 2007} and len(data.test) == 18
    assert "share 12 groups" in " ".join(data.doubts())


def test_a_class_that_comes_only_later_is_named():
    table = TABLE.assign(town=TABLE.town.mask(TABLE.sold == DAYS.max(), "Oslo"))
    assert "training set lacks the class Oslo" in next(
        load(table, target="town", time="sold").doubts()
    )


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.assign(sold=TABLE.sold.mask(TABLE.index == 6)), {}, "row 7: .* is missing"),
        (TABLE.assign(sold=2020), {}, "the same in every row"),
        (TABLE, {"time": "town"}, "time needs dates or numbers: Column 'town'"),
        (TABLE, {"time": "price"}, "cannot also be"),
        (TABLE, {"test": TABLE}, "Give only one"),
        (TABLE, {"date_format": "dd/mm/yyyy"}, "strptime's codes"),
    ],
)
def test_what_cannot_be_split_by_time_is_refused(table, options, message):
    with pytest.raises(BootlibError, match=message):
        load(table, **{"time": "sold"} | options)


def test_time_has_no_folds():
    with pytest.raises(BootlibError, match="Leave out --folds or --time"):
        load(TABLE, time="sold").folds(3)
