"""What an estimator is handed: the user's columns and labels, as they have them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import houses
from pandas.testing import assert_frame_equal

from bootlib.own.tables import sources
from bootlib.study import given

TABLE = houses().assign(
    new=lambda table: table.rooms > 3,
    sold=pd.date_range("2020-01-01", periods=120, freq="7h", unit="us"),
    whole=np.arange(120.0) % 7,
)
TYPED = TABLE.assign(
    floor=pd.Categorical(np.arange(120) % 3, categories=[2, 0, 1, 9]),
    kind=TABLE.town.astype("category"),
    small=TABLE.area.astype("float32"),
    gaps=TABLE.rooms.astype("Int64").mask(TABLE.rooms == 2),
    local=TABLE.sold.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
)


def load(source, task=None, **options):
    return given.data(source, task=task, table={"target": "price"} | options)


def assert_own(data, table):
    for split in data.subset(50, 10, validation=8).splits.values():
        expected = table.drop(columns="price").iloc[split.ids].reset_index(drop=True)
        assert_frame_equal(split.own, expected)


def test_a_dataframe_keeps_its_names_and_types_in_every_split():
    table = TYPED.rename(columns={"rooms": 7}).assign(price=TYPED.price.mask(TYPED.index == 3))
    assert_own(load(table), table)
    assert_own(load(table).folds(3)[1], table)


def test_a_csv_has_the_types_that_pandas_gives_it(tmp_path):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    expected = pd.read_csv(tmp_path / "a.csv").astype({"sold": "datetime64[us]"})
    assert_own(load(tmp_path / "a.csv"), expected)


@pytest.mark.parametrize("as_file", [False, True])
def test_new_rows_get_the_training_types(as_file, tmp_path):
    new = TYPED[:9].iloc[:, ::-1].astype({"rooms": float, "floor": int, "kind": object})
    new.to_csv(tmp_path / "new.csv", index=False)
    own = load(TYPED).reader().read(tmp_path / "new.csv" if as_file else new).own
    assert_frame_equal(own, TYPED[:9].drop(columns="price"))


def test_new_values_that_the_training_type_cannot_hold_are_kept():
    new = TYPED[:2].assign(rooms=[2.5, np.nan], kind=["Ely", "Aachen"])
    own = load(TYPED).reader().read(new).own
    np.testing.assert_array_equal(own.rooms, [2.5, np.nan])
    assert own.kind.tolist() == ["Ely", "Aachen"] and own.kind.cat.codes.tolist() == [0, 3]


def test_an_array_stays_one_and_its_empty_column_is_left_out_of_the_features():
    x = np.random.default_rng(0).random((40, 4))
    x[:, 1] = np.nan
    data = given.data({"x_train": x, "y_train": x[:, 0]})
    without = given.data({"x_train": x[:, [0, 2, 3]], "y_train": x[:, 0]})
    assert data.fingerprint == without.fingerprint and "Not used: column '1'" in data.note
    np.testing.assert_array_equal(data.test.own, x[data.test.ids])
    np.testing.assert_array_equal(data.reader().read(x).x, x[:, [0, 2, 3]])


@pytest.mark.parametrize(
    "labels", [("0", "1", "2"), ("1.0", "2.0"), ("01", "02"), (0, 1, 2), (False, True)], ids=str
)
def test_labels_come_back_as_given(labels):
    y = np.array(labels, object)[TABLE.rooms % len(labels)]
    for data in (
        load(TABLE.assign(price=y), "classification"),
        given.data({"x_train": TABLE, "y_train": y}, task="classification"),
    ):
        assert repr(data.classes) == repr(labels)
        assert [data.classes[number] for number in data.test.y] == list(y[data.test.ids])


def test_every_row_can_be_for_training_and_the_users_order_is_known():
    data = sources.of_rows(TYPED[:3], [1, 0, 1], "classification")
    assert len(data.test) == 0
    assert_frame_equal(data.train[data.train.given_order()].own, TYPED[:3])
    schema = pickle.loads(pickle.dumps(data.schema))
    assert_frame_equal(schema.rows(TYPED).own, TYPED)
