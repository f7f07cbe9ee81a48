import numpy as np
import pytest

from bootlib.book.chapters.temperature import worth
from bootlib.results.intervals import Estimate


def test_worth_is_the_size_at_which_the_deep_ensemble_catches_up():
    noise = np.array([0.001, -0.001] * 50)
    found = worth([Estimate(gap, noise) for gap in (-0.3, -0.1, 0.1, 0.2)])
    reach = Estimate(0, noise).summary()["high"] / 0.2  # the gap rises by 0.2 a member there
    assert found == pytest.approx({"value": 2.5, "low": 2.5 - reach, "high": 2.5 + reach})
    assert worth([Estimate(gap, noise) for gap in (-0.3, -0.2, -0.1)])["low"] == 3
