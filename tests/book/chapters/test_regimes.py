from dataclasses import asdict

from bootlib import Study
from bootlib.book.chapters import regimes
from bootlib.members import CLASSIC


def test_only_a_winning_cell_is_run_again_and_on_fresh_seeds():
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
