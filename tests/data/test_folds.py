import numpy as np
import pytest
from helpers import houses, toy_arrays

from bootlib import BootlibError
from bootlib.study import given


def load(table, **options):
    return given.data(table, table=options)


def rows_tested(folds):
    return [set(fold.test.ids) for fold in folds]


@pytest.mark.parametrize("count", [2, 5, 7])
def test_each_row_is_tested_once_and_classes_are_shared_evenly(count):
    table = houses(203).assign(rare=np.arange(203) % 20 == 0)
    folds = load(table, target="rare").folds(count)
    assert sorted(np.concatenate([fold.test.ids for fold in folds])) == list(range(203))
    for fold in folds:
        assert sorted([*fold.train.ids, *fold.test.ids]) == list(range(203))
        np.testing.assert_array_equal(fold.test.x.area, table.area[fold.test.ids])
        np.testing.assert_array_equal(fold.train.y, table.rare[fold.train.ids])
        assert f"one of {count} folds" in fold.note and "held out" not in fold.note
    counts = np.array([np.bincount(fold.test.y) for fold in folds])
    assert np.ptp(counts, axis=0).max() <= 1 and np.ptp(counts.sum(1)) <= 1


def test_each_fold_has_its_share_of_the_largest_targets():
    table = houses(200)
    for fold in load(table, target="price").folds(5):
        assert (fold.test.y > table.price.quantile(0.9)).sum() == 4


@pytest.mark.parametrize("by", ["group", "copies"])
def test_groups_and_copies_stay_together(by):
    origins = np.random.default_rng(0).integers(40, size=200)
    if by == "group":
        data = load(houses(200).assign(street=origins), target="town", group="street")
    else:
        data = load(houses(40).iloc[origins].reset_index(drop=True), target="town")
    for fold in data.folds(4):
        assert not set(origins[fold.train.ids]) & set(origins[fold.test.ids])
        assert len(fold.test) == pytest.approx(50, abs=6)


@pytest.mark.parametrize("group", [None, "street"])
def test_folds_depend_on_neither_row_order_nor_class_names(group):
    table = houses().assign(street=np.arange(120) // 3)
    other = table.sample(frac=1, random_state=0).replace({"town": {"Ely": "Zug"}})
    first, second = (load(each, target="town", group=group).folds(5) for each in (table, other))
    assert rows_tested(first) == rows_tested(second)


def test_images_have_folds_unless_they_have_a_test_split():
    arrays = toy_arrays()
    with pytest.raises(BootlibError, match="test split of its own"):
        given.data(arrays).folds(3)
    (first, *_) = given.data({name: arrays[name] for name in ("x_train", "y_train")}).folds(3)
    np.testing.assert_array_equal(first.test.x, arrays["x_train"][first.test.ids])


@pytest.mark.parametrize(("count", "message"), [(1, "at least 2"), (7, "need 14 .* there are 12")])
def test_impossible_folds_are_refused(count, message):
    data = load(houses().assign(street=np.arange(120) % 12), target="price", group="street")
    with pytest.raises(BootlibError, match=message):
        data.folds(count)
