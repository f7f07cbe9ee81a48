import numpy as np
import pytest

from bootlib import metrics
from bootlib.book.chapters import temperature
from bootlib.book.chapters.temperature import worth
from bootlib.results.intervals import Estimate


def test_worth_is_the_size_at_which_the_deep_ensemble_catches_up():
    noise = np.array([0.001, -0.001] * 50)
    found = worth([Estimate(gap, noise) for gap in (-0.3, -0.1, 0.1, 0.2)])
    reach = Estimate(0, noise).summary()["high"] / 0.2  # the gap rises by 0.2 a member there
    assert found == pytest.approx({"value": 2.5, "low": 2.5 - reach, "high": 2.5 + reach})
    assert worth([Estimate(gap, noise) for gap in (-0.3, -0.2, -0.1)])["low"] == 3


def calibrated(n=4000, seed=0):
    rng = np.random.default_rng(seed)
    probs = metrics.softmax(2 * rng.normal(size=(n, 4)))
    return probs, (probs.cumsum(1) < rng.random((n, 1))).sum(1)


@pytest.mark.parametrize("true", [0.3, 1, 4])
def test_the_temperature_is_recovered(true):
    probs, labels = calibrated()
    assert temperature.fit(temperature.scale(probs, 1 / true), labels) == pytest.approx(
        true, rel=0.06
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_temperature_is_positive_and_never_raises_nll(seed):
    rng = np.random.default_rng(seed)
    probs, labels = (
        metrics.softmax(10.0 ** rng.integers(-2, 4) * rng.normal(size=(5, 3))),
        rng.integers(3, size=5),
    )
    fitted = temperature.fit(probs, labels)
    assert fitted > 0
    assert (
        metrics.nll(temperature.scale(probs, fitted), labels) <= metrics.nll(probs, labels) + 1e-9
    )


def test_no_point_is_scored_by_a_temperature_that_saw_its_label():
    probs, labels = calibrated(20)
    for point in range(20):
        other = np.where(np.arange(20) == point, (labels + 1) % 4, labels)
        np.testing.assert_array_equal(
            *(temperature.cross_fit(probs, y)[point] for y in (labels, other))
        )
