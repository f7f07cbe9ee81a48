from types import SimpleNamespace

import numpy as np
import pytest

from bootlib.book.numbers import estimate, points, span


def row(value, reach):
    return SimpleNamespace(value=value, low=value - reach, high=value + reach)


def plain(text):
    return text.replace("\N{NO-BREAK SPACE}", " ")


@pytest.mark.parametrize(
    ("value", "reach", "expected"),
    [
        (-0.0278, 0.0065, "−2.8 ± 0.7 points"),
        (0.002, 0.0018, "+0.20 ± 0.18 points"),
        (-0.00001, 0.004, "0.0 ± 0.4 points"),
        (0.00001, 0.004, "0.0 ± 0.4 points"),
        (0.312, 0.09, "+31 ± 9 points"),
    ],
)
def test_digits_follow_the_interval(value, reach, expected):
    assert plain(points(row(value, reach + 1e-9), signed=True)) == expected


def test_rounding_is_small_beside_the_interval_and_shows_two_of_its_digits_at_most():
    rng = np.random.default_rng(0)
    for value, reach in zip(rng.normal(size=300), 10 ** rng.uniform(-5, 1, 300), strict=True):
        shown_value, shown_reach = plain(estimate(row(value, reach))).split(" ± ")
        assert abs(float(shown_value) - abs(value)) <= reach / 4
        assert len(shown_reach.replace(".", "").lstrip("0")) <= 2


def test_a_span_whose_ends_round_alike_is_one_number():
    assert span([0.94, 0.938]) == "94%"
    assert span([0.5, -0.2], ".1f") == "−0.2 to 0.5"


def test_a_value_halfway_between_two_roundings_keeps_its_sign():
    # Five images in 10,000, as a table gives it.
    loss = row(np.float64(-0.0005), 0.005)
    assert plain(points(loss, signed=True)) == "−0.1 ± 0.5 points"
