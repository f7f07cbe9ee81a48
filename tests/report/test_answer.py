from dataclasses import asdict

import pandas as pd
import pytest
from helpers import houses, trained_here

from bootlib import Arm, Results, report
from bootlib.report import answer

CLASSIC, NEAR, LONG = Arm("bootstrap"), Arm("bootstrap", 0.99, "steps"), Arm("bootstrap", 0.99)


def made_up(differences, metric="accuracy", se=0.005):
    """The deep ensemble scores 0.8, and each arm that much more."""
    common = {"size": 10, "metric": metric, "se": se, "df": 1e9}
    arms = {Arm(): 0} | differences
    tables = {
        "members": [asdict(arm) | {"steps": 460 if arm == LONG else 100} for arm in arms],
        "ensembles": [asdict(arm) | common | {"value": 0.8 + arms[arm]} for arm in arms],
        "differences": [
            asdict(arm) | common | {"value": value, "against": "deep"}
            for arm, value in differences.items()
        ],
    }
    task = "regression" if metric == "rmse" else "classification"
    frames = {name: pd.DataFrame(rows) for name, rows in tables.items()}
    return Results({"members": 10, "task": task}, frames)


@pytest.mark.parametrize(
    ("results", "start", "part"),
    [
        (made_up({CLASSIC: 0.03}), "Bag", "accuracy by 3.0 points (95% interval 2.0 to 4.0)"),
        (made_up({CLASSIC: -0.03, NEAR: 0.005}), "Do not bag", "lowers accuracy by 3.0"),
        (made_up({CLASSIC: -0.03, NEAR: 0.02}), "Bag", "0.99"),
        (made_up({CLASSIC: -0.03, LONG: 0.05}), "Do not bag", "classic"),
        (made_up({LONG: 0.05}), "Too close", "4.6 times the steps"),
        (made_up({CLASSIC: 0}, se=0.001), "Do not bag", "ruled out"),
        (made_up({CLASSIC: 0.005}, se=0.02), "Too close", "about 16 times the test images"),
        (
            made_up({CLASSIC: -0.08}, "rmse"),
            "Bag",
            "by 0.080 (95% interval 0.070 to 0.090), or 10.0%",
        ),
        (made_up({CLASSIC: 0.08}, "rmse"), "Do not bag", "raises the error"),
        (made_up({}), "No answer", "no bagged arm"),
    ],
)
def test_the_answer_follows_the_tables(results, start, part):
    sentence = str(answer.decide(results))
    assert sentence.startswith(start) and part in sentence, sentence


@pytest.mark.slow
@pytest.mark.parametrize("arm", [Arm(), CLASSIC, Arm("bootstrap", 0.7), Arm("bayesian")], ids=str)
def test_a_report_speaks_only_of_the_arms_that_were_run(arm, tmp_path):
    study = trained_here(houses(), members=2, target="price", epochs=3, arms=[Arm(), arm])
    page = report.write(study.results(arm), tmp_path).read_text()
    assert ("equal epochs" in page) == (not arm.serves_both_budgets)
    assert "equal steps" not in page and "fraction wins" not in page
