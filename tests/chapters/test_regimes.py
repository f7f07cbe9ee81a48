from dataclasses import asdict

import pandas as pd
import pytest

from bootlib import Results, Study
from bootlib.chapters import regimes
from bootlib.members import CLASSIC


@pytest.mark.parametrize(
    ("again", "words"), [(0.05, "in 1 of 9 cells, and loses in 8"), (0.001, "in none of 9 cells")]
)
def test_a_win_counts_only_on_fresh_seeds(again, words, smoke):
    study = Study("fashion_sample", "smoke")
    row = asdict(CLASSIC) | {
        "metric": "accuracy",
        "against": "deep",
        "se": 0.005,
        "df": 50,
        "run": "first",
    }
    cells = {(p.setting["train_size"], p.setting["noise"]): p for p in regimes.plans(study)}
    rows = [
        row | {"train_size": n, "noise": noise, "value": 0.05 if (n, noise) == (75, 0.4) else -0.05}
        for n, noise in cells
    ]
    (fresh,) = regimes.follow_up(study, {"regimes": rows})
    assert fresh.setting == {"train_size": 75, "noise": 0.4, "run": "fresh"}
    assert fresh.seed == 1
    assert fresh.data.fingerprint != cells[75, 0.4].data.fingerprint
    rows.append(row | {"train_size": 75, "noise": 0.4, "value": again, "run": "fresh"})
    sentences = regimes.answer(Results(smoke.manifest, {"regimes": pd.DataFrame(rows)}))
    assert words in sentences[0]
    assert ("not confirmed" in sentences[1]) == (again < 0.01)
