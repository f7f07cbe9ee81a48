"""A researcher's own scheme, from the function to the report."""

from functools import partial

import numpy as np
import pytest
from helpers import houses, trained_here

from bootlib import Arm, BootlibError, EnsembleRegressor, Results, Study, figures, report
from bootlib.sampling import Sample, draw

OPTIONS = {"target": "price", "model": "tree", "members": 3}


def first_rows(n, fraction, rng):
    rows = np.arange(round(fraction * n))
    return Sample(rows, rng.uniform(1, 2, len(rows)))


def blocks(n, fraction, rng, length=5):
    starts = rng.integers(n - length + 1, size=round(fraction * n / length))
    rows = (starts[:, None] + np.arange(length)).ravel()
    return Sample(rows, np.ones(len(rows)))


def keys(scheme, **options):
    study = Study(houses(), **OPTIONS | options)
    return [member.key for member in study.plan(Arm(scheme, 0.8)).all_members()]


def test_it_counts_the_rows_in_the_users_order():
    table = houses().set_axis(np.arange(120)[::-1] * 7)
    study = Study(table, **OPTIONS)
    (member, *_) = study.plan(Arm(first_rows, 0.5)).all_members()
    training_rows = [label for label in table.index if label in study.data.train.ids]
    assert list(study.data.train.ids[member.sample().indices]) == training_rows[:48]


def test_it_draws_whole_groups_in_the_users_order():
    table = houses().assign(street=[f"s{99 - row // 4}" for row in range(120)])
    study = Study(table, group="street", **OPTIONS)
    (member, *_) = study.plan(Arm(first_rows, 0.5)).all_members()
    streets = table.street[np.sort(study.data.train.ids)].unique()
    drawn = table.street[study.data.train.ids[member.sample().indices]]
    assert drawn.value_counts().to_dict() == dict.fromkeys(streets[:12], 4)


def test_members_are_keyed_by_what_is_drawn_and_not_by_the_name():
    def renamed(n, fraction, rng):
        return blocks(n, fraction, rng)

    assert keys(renamed) == keys(blocks) == keys(partial(blocks, length=5))
    renamed = partial(blocks, length=6)
    assert not set(keys(renamed)) & set(keys(blocks))


def samples(scheme, table=None, **options):
    study = Study(houses() if table is None else table, **OPTIONS | options)
    return study, [member.sample() for member in study.plan(Arm(scheme)).all_members()]


def test_members_can_share_out_disjoint_folds():
    def folds(n, fraction, rng, member, members, shared_rng):
        rows = np.flatnonzero(shared_rng.permutation(n) % members == member)
        return Sample(rows, np.ones(len(rows)))

    _, drawn = samples(folds)
    assert sorted(np.concatenate([each.indices for each in drawn])) == list(range(96))
    assert set(drawn[0].indices) != set(samples(folds, seed=1)[1][0].indices)


def test_y_is_in_the_order_that_the_scheme_counts_in():
    def by_price(n, fraction, rng, *, y):
        y += 1  # its own copy
        return Sample(np.arange(n), y)

    study, (sample, *_) = samples(by_price)
    prices = houses().price[study.data.train.ids[sample.indices]]
    np.testing.assert_allclose(sample.weights, prices + 1)
    np.testing.assert_allclose(study.data.train.y[sample.indices], prices)
    with pytest.raises(BootlibError, match="Groups have no y"):
        samples(by_price, houses().assign(street=np.arange(120) // 4), group="street")


def test_a_setting_that_the_user_bound_is_kept():
    def some(n, fraction, rng, members):
        return Sample(rng.integers(n, size=members), np.ones(members))

    assert len(samples(partial(some, members=7))[1][0].indices) == 7


def test_one_sample_for_all_members_is_refused():
    def seeded(n, fraction, rng):
        return Sample(rng.permutation(np.random.default_rng(0).integers(n, size=n)), np.ones(n))

    with pytest.raises(BootlibError, match="every member the same sample"):
        samples(seeded)
    with pytest.raises(BootlibError, match="every member the same sample"):
        EnsembleRegressor("tree", scheme=seeded).fit(houses()[["area"]], houses().price)


def test_it_goes_through_the_tables_figures_and_report(tmp_path):
    arms = [Arm(partial(blocks, length=length), 0.8) for length in (2, 8)]
    results = trained_here(houses(), arms=[Arm(), *arms], **OPTIONS).results(*arms)
    page = report.write(results, tmp_path).read_text()
    assert "blocks(length=2) 0.8" in page and "blocks(length=8) 0.8" in page
    loaded = Results.load(tmp_path / "tables")
    assert loaded.arms == [Arm(), *arms] and len(loaded.summaries) == 3
    assert loaded.value(arms[0], "rmse") != loaded.value(arms[1], "rmse")
    labels = [label.get_text() for label in figures.members(loaded).axes[0].get_xticklabels()]
    assert sum("blocks" in label for label in labels) == 2
    with pytest.raises(BootlibError, match="give Arm the function itself"):
        Study(houses(), **OPTIONS).train(loaded.arms[1])


@pytest.mark.slow
def test_a_function_that_cannot_be_imported_reaches_the_workers():
    study = Study(houses(), target="price", model="mlp-4", epochs=1, members=2, workers=1)
    results = study.run(Arm(lambda n, fraction, rng: Sample(rng.choice(n, 7), np.ones(7)), 1))
    assert list(results["members"].draws) == [96, 96, 7, 7]


def test_two_schemes_of_one_name_are_refused():
    arms = [Arm(lambda n, f, rng, size=size: blocks(n, f, rng, size), 0.8) for size in (2, 8)]
    with pytest.raises(BootlibError, match="Two schemes are called"):
        Study(houses(), **OPTIONS).train(*arms)


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        (lambda: np.arange(3), "Return a Sample"),
        (lambda: Sample(np.array([0, 10]), np.ones(2)), "from 0 to 9"),
        (lambda: Sample(np.array([-1]), np.ones(1)), "from 0 to 9"),
        (lambda: Sample(np.ones(10, bool), np.ones(10)), "must be integers"),
        (lambda: Sample(np.arange(3), np.ones(10)), "one weight for each"),
        (lambda: Sample(np.arange(0), np.ones(0)), "at least one draw"),
        (lambda: Sample(np.arange(2), np.array([1, np.nan])), "finite"),
        (lambda: Sample(np.arange(9), np.random.default_rng().random(9)), "from rng"),
    ],
)
def test_a_bad_sample_is_named(returned, cause):
    with pytest.raises(BootlibError, match=cause):
        draw(10, lambda n, fraction, rng: returned(), 0.5, seed=0)
