import itertools
import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT
from scipy import stats
from sklearn.metrics import root_mean_squared_error

from bootlib import Arm, metrics
from bootlib.results import metric_terms, tables
from bootlib.results.intervals import Estimate, size_curve, subsets

coverage = runpy.run_path(ROOT / "benchmarks" / "coverage.py")["coverage"]


def ensemble(members, examples=200, seed=0):
    rng = np.random.default_rng(seed)
    return metrics.softmax(rng.normal(size=(members, examples, 4))), rng.integers(4, size=examples)


@pytest.mark.parametrize(
    "case", ["equal diversity", "unequal diversity", "members of uneven quality"]
)
@pytest.mark.slow
def test_intervals_cover_the_truth(case):
    shares = coverage(case, trials=1000)
    assert 0.92 <= shares["accuracy"] <= 0.98
    assert 0.92 <= shares["nll"] <= 0.98


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
def test_curve_and_jackknife_match_brute_force(size):
    probs, labels = ensemble(5)

    def mean_nll(members):
        chosen = itertools.combinations(members, min(size, len(members)))
        return np.mean([metrics.nll(probs[list(subset)].mean(0), labels) for subset in chosen])

    estimate = size_curve("arm", probs, labels, metric_terms.main_terms)[size, "nll"]
    left_out = np.array([mean_nll([m for m in range(5) if m != out]) for out in range(5)])
    assert estimate.value == pytest.approx(mean_nll(range(5)))
    np.testing.assert_allclose(estimate.members["arm"][0], left_out - left_out.mean(), atol=1e-12)


@pytest.mark.parametrize(("members", "size"), [(10, 2), (10, 5), (12, 6), (20, 3)])
def test_subsets_use_every_member_equally(members, size):
    design = subsets(members, size)
    assert set(design.sum(1)) == {size}
    assert len(set(design.sum(0))) == 1


def test_identical_members_give_the_paired_t_interval():
    (first, labels), (second, _) = ensemble(1), ensemble(1, seed=1)
    a, b = (
        size_curve(n, p.repeat(4, 0), labels, metric_terms.main_terms)[4, "nll"]
        for n, p in enumerate((first, second))
    )
    expected = stats.ttest_rel(
        *(metrics.nll_terms(p[0], labels) for p in (first, second))
    ).confidence_interval()
    summary = (a - b).summary()
    assert (summary["low"], summary["high"]) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("examples", [50, 359, 5000])
def test_seeing_no_mistake_is_not_certainty(examples):
    labels = np.arange(examples) % 4
    probs = metrics.softmax(np.tile(5 * np.eye(4)[labels], (3, 1, 1)))
    first, second = (
        size_curve(arm, probs, labels, metric_terms.main_terms)[3, "accuracy"] for arm in "ab"
    )
    unseen = 1 - stats.binomtest(examples, examples).proportion_ci().low
    level, difference = first.summary(), (first - second).summary()
    assert level["high"] == 1 and unseen <= 1 - level["low"] <= 1.15 * unseen
    assert unseen <= difference["high"] == -difference["low"] <= 1.15 * unseen


@pytest.mark.parametrize("seed", range(5))
def test_a_levels_interval_holds_only_values_that_the_metric_can_take(seed):
    rows = tables.summaries(size_curve("arm", *ensemble(2, 8, seed), metric_terms.all_terms))
    for row in (row for row in rows if row["metric"] != "gap"):
        assert (
            0
            <= row["low"]
            <= row["value"]
            <= row["high"]
            <= {"nll": np.inf, "brier": 2}.get(row["metric"], 1)
        )


def test_independent_sets_add_their_variances():
    first, second = np.random.default_rng(0).normal(size=(2, 5000))
    summary = Estimate.of_terms(first).minus_independent(Estimate.of_terms(second)).summary()
    assert summary["se"] == pytest.approx(np.hypot(stats.sem(first), stats.sem(second)), rel=0.06)


def test_one_member_has_no_interval():
    assert np.isnan(size_curve(0, *ensemble(1), metric_terms.main_terms)[1, "nll"].summary()["low"])


def test_a_large_arm_skips_sizes():
    assert tables.ensemble_sizes(30) == list(range(1, 31))
    rng = np.random.default_rng(0)
    predictions, y = rng.normal(size=(100, 20, 1)), rng.normal(size=20)
    trained = tables.Trained(Arm(), predictions, [{"index": index} for index in range(100)])
    test = SimpleNamespace(y=y, units=np.arange(20), folds=None)
    rows = tables.assemble(tables.score([trained], test))["ensembles"].set_index("size")
    assert list(rows.index) == [*range(1, 11), 16, 32, 50, 64, 99, 100]
    assert rows.value[100] == pytest.approx(root_mean_squared_error(y, predictions.mean(0)))
