import math

import numpy as np
import pytest
from scipy import stats

from bootlib import Arm, BootlibError
from bootlib.sampling import by_group, draw


@pytest.mark.parametrize("seed", range(40))
def test_bootstrap_stops_at_the_very_draw(seed):
    rng = np.random.default_rng(seed)
    n, percent = int(rng.integers(1, 400)), int(rng.integers(1, 100))
    indices = draw(n, "bootstrap", percent / 100, seed).indices
    target = -(-percent * n // 100)
    assert len(set(indices)) == target
    assert len(set(indices[:-1])) == target - 1
    assert set(indices) <= set(range(n))


def test_the_ceiling_is_exact():
    assert len(draw(100, "subsample", 0.07, 0).indices) == 7


@pytest.mark.parametrize("fraction", [0.7, 0.9, 0.99])
def test_draws_follow_the_coupon_collector(fraction):
    n = 500
    waits = n / (n - np.arange(round(fraction * n)))  # each new point's expected wait
    draws = [len(draw(n, "bootstrap", fraction, seed).indices) for seed in range(300)]
    assert np.mean(draws) == pytest.approx(
        waits.sum(), abs=4 * math.sqrt((waits * (waits - 1)).sum() / 300)
    )


def test_every_point_is_equally_likely():
    counts = sum(draw(50, "bootstrap", 0.9, seed).counts(50) for seed in range(200))
    assert stats.chisquare(counts).pvalue > 0.001


def test_the_classic_bootstrap_draws_n_times():
    indices = draw(20_000, "bootstrap", 0.632, 1).indices
    assert len(indices) == 20_000
    assert len(set(indices)) / 20_000 == pytest.approx(1 - 1 / math.e, abs=0.01)
    np.testing.assert_array_equal(indices, draw(20_000, "bootstrap", 0.6321, 1).indices)
    assert not np.array_equal(indices, draw(20_000, "bootstrap", 0.632, 2).indices)


def test_subsample_has_no_repeats():
    indices = draw(1001, "subsample", 0.632, 0).indices
    assert len(indices) == len(set(indices)) == 633


@pytest.mark.parametrize(
    ("scheme", "fraction"), [("full", 0.7), ("bootstrap", 1), ("subsample", 1.0)]
)
def test_full_is_every_point_once(scheme, fraction):
    assert list(draw(9, scheme, fraction, 0).indices) == list(range(9))
    assert Arm(scheme, fraction, "steps") == Arm()


def test_bayesian_weights_are_dirichlet():
    sample = draw(5000, "bayesian", 1, 0)
    assert list(sample.indices) == list(range(5000))
    assert sample.weights.sum() == pytest.approx(5000)
    assert stats.kstest(sample.weights / 5000, stats.beta(1, 4999).cdf).pvalue > 0.001


@pytest.mark.parametrize(
    "typed", [0, 1.5, math.nan, "nan", "inf", -0.2, "[0.7,0.8]", "", None, True, "150%"]
)
def test_bad_fractions(typed):
    with pytest.raises(BootlibError, match="fraction must be"):
        draw(10, "bootstrap", typed, 0)


@pytest.mark.parametrize("scheme", ["bootstrap", "bayesian"])
def test_a_drawn_group_brings_its_rows_in_order(scheme):
    groups = np.random.default_rng(0).integers(20, size=200)
    drawn = draw(20, scheme, 0.9, seed=0)
    expected = [
        (row, weight)
        for group, weight in zip(drawn.indices, drawn.weights, strict=True)
        for row in np.flatnonzero(groups == group)
    ]
    found = by_group(drawn, groups)
    assert list(zip(found.indices, found.weights, strict=True)) == expected
