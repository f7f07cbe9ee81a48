from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from bootlib import Results
from bootlib.analysis.intervals import Estimate
from bootlib.chapters.temperature import answer, worth
from bootlib.members import EQUAL_STEPS


def test_worth_is_the_size_at_which_the_deep_ensemble_catches_up():
    noise = np.array([0.001, -0.001] * 50)
    found = worth([Estimate(gap, noise) for gap in (-0.3, -0.1, 0.1, 0.2)])
    reach = Estimate(0, noise).summary()["high"] / 0.2  # the gap rises by 0.2 a member there
    assert found == pytest.approx({"value": 2.5, "low": 2.5 - reach, "high": 2.5 + reach})
    assert worth([Estimate(gap, noise) for gap in (-0.3, -0.2, -0.1)])["low"] == 3


@pytest.mark.parametrize(
    ("after", "words"),
    [
        (0.05, "leaves the ranking as it was"),
        (0.0, "reverses no ranking"),
        (-0.05, "reverses the ranking"),
    ],
)
def test_the_answer_on_scaling_follows_its_table(after, words, smoke):
    rows = [
        asdict(arm)
        | {
            "stage": stage,
            "metric": "nll",
            "against": "deep",
            "value": value,
            "se": 0.005,
            "df": 50,
        }
        for arm in EQUAL_STEPS
        for stage, value in (("before", 0.05), ("after", after))
    ]
    rows += [
        asdict(arm) | {"metric": "worth", "value": 2.5, "low": 1, "high": 3} for arm in EQUAL_STEPS
    ]
    ranking, worths = answer(Results(smoke.manifest, {"temperature": pd.DataFrame(rows)}))
    assert words in ranking
    assert "2.5 [≤1, ≥3] at 0.632" in worths
