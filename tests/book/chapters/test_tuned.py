import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

from bootlib import Study
from bootlib.book.chapters import outlook, tuned
from bootlib.members import CLASSIC, DEEP
from bootlib.study.plan import Plan

RESULTS = ROOT / "book/results/laptop"


@pytest.mark.parametrize("dataset", tuned.DATASETS)
def test_every_clear_win_of_a_network_is_challenged(dataset):
    scored = pd.read_csv(RESULTS / dataset / "forecast.csv")
    wins = scored.query("learner.str.startswith('mlp') and high < 0")
    assert set(wins.learner) == {tuned.NETWORK}
    assert set(zip(wins.train_size, wins.noise, strict=True)) == tuned.WINS[dataset]


def test_both_arms_get_every_option_and_the_first_is_the_winning_setting_itself():
    study = Study("friedman", "laptop", device="cpu")
    plans = tuned.plans(study)
    assert [plan.arms for plan in plans] == [(DEEP, CLASSIC)] * 12
    assert len({plan.recipe for plan in plans}) == 12
    winner = list(outlook.settings(study))[-1]
    assert plans[0].members_of(DEEP)[0].key == winner.members_of(DEEP)[0].key


def test_each_arm_chooses_on_validation_rows_and_is_scored_on_test_rows(monkeypatch):
    # How far off each prediction is. The test rows would choose the other way.
    offsets = {
        (DEEP, "validation"): {4: 2, 2: 1},
        (DEEP, "test"): {4: 1, 2: 2},
        (CLASSIC, "validation"): {4: 1, 2: 2},
        (CLASSIC, "test"): {4: 3, 2: 1},
    }

    def predictions(plan, arm, split):
        predicted = plan.data.splits[split].y + offsets[arm, split][plan.recipe.epochs]
        return np.tile(predicted[:, None], (plan.members, 1, 1))

    monkeypatch.setattr(Plan, "predictions", predictions)
    study = Study("friedman", "smoke", device="cpu")
    rows = tuned.tables(study, tuned.plans(study))
    chosen = pd.DataFrame(rows["tuned_search"]).query("chosen").set_index("scheme").epochs
    assert chosen.to_dict() == {"full": 2, "bootstrap": 4}
    shares = {(row["stage"], row["against"]): row["value"] for row in rows["tuned"]}
    assert shares == pytest.approx(
        {
            ("untuned", "untuned_deep"): 9 / 1 - 1,
            ("untuned", "tuned_deep"): 9 / 4 - 1,
            ("tuned", "tuned_deep"): 9 / 4 - 1,
        }
    )
