"""The estimators, where the answer is known."""

import numpy as np
import pytest

from bootlib.book import over_sets
from bootlib.book.chapters import variance
from bootlib.sampling import draw

N, SETS, MEMBERS = 60, 300, 6
PLACES = np.linspace(0, 1, 40)


def sample_mean(x, y):
    return np.full(len(PLACES), y.mean())


def nearest_neighbour(x, y):
    return y[np.abs(PLACES[:, None] - x).argmin(1)]


def account(learner, fraction, seed_noise):
    """The targets are noise of variance 1 around a true function of 0."""
    rng = np.random.default_rng(0)
    predictions = np.empty((3, SETS, MEMBERS, len(PLACES), 1))
    for number in range(SETS):
        x, y = rng.random(N), rng.normal(size=N)
        for member in range(MEMBERS):
            drawn = draw(N, "subsample", fraction, number * MEMBERS + member).indices
            for role, rows in enumerate((slice(None), slice(len(drawn)), drawn)):
                predictions[role, number, member, :, 0] = learner(x[rows], y[rows])
    predictions += seed_noise * rng.normal(size=predictions.shape)
    truth = np.zeros((len(PLACES), 1))
    return variance.account(*(variance.Ensembles.of(each, truth) for each in predictions))


def holds(summary, value):
    return abs(summary["value"] - value) < 4 * summary["se"]


@pytest.mark.parametrize("fraction", [0.5, 0.8])
def test_bagging_a_mean_gains_exactly_what_it_costs(fraction):
    found = account(sample_mean, fraction, seed_noise=0.3)
    cost = 1 / (fraction * N) - 1 / N
    assert holds(found["rho"], fraction) and found["rho"]["se"] < 0.06
    assert holds(found["cost"], cost) and holds(found["gain"], cost) and holds(found["gap"], 0)


@pytest.mark.parametrize("fraction", [0.5, 0.8])
def test_bagging_a_nearest_neighbour_only_gains(fraction):
    # Two subsamples agree if the nearest point that either has is in both.
    rho = fraction / (2 - fraction)
    found = account(nearest_neighbour, fraction, seed_noise=1)
    assert holds(found["rho"], rho) and found["rho"]["se"] < 0.02
    assert holds(found["cost"], 0) and holds(found["gain"], 1 - rho)


def test_an_interval_over_sets_and_test_rows_covers_the_truth():
    rng = np.random.default_rng(0)
    held = []
    for _ in range(500):
        terms = rng.normal(size=(6, 1)) + 5 * rng.normal(size=100) + rng.normal(size=(6, 100))
        summary = over_sets.mean_of_terms(terms)
        held.append(summary["low"] < 0 < summary["high"])
    assert 0.92 < np.mean(held) < 0.99
