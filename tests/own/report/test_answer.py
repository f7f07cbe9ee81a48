from dataclasses import asdict

import pandas as pd
import pytest

from bootlib import Arm, BootlibError, Results
from bootlib.own.report import answer
from bootlib.own.report.standings import Standings
from bootlib.results import criteria

CLASSIC, NEAR, LONG = Arm("bootstrap"), Arm("bootstrap", 0.99, "steps"), Arm("bootstrap", 0.99)
SHORT = Arm("subsample", 0.5)
STEPS = {LONG: 460, SHORT: 50}


def made_up(differences, metric="accuracy", se=0.005, others=None, alone=0, **about):
    """The plain ensemble scores 0.8, and each arm that much more; one member, `alone` more."""
    ensembles, changes = [], []
    for name, own in ({metric: differences} | (others or {})).items():
        for arm, change in ({Arm(): 0} | own).items():
            row = asdict(arm) | {"size": 10, "metric": name, "se": se, "df": 1e9}
            ensembles.append(row | {"value": 0.8 + change})
            ensembles.append(row | {"size": 1, "value": 0.7 + alone * (arm != Arm())})
            changes.append(row | {"value": change, "against": "deep"})
    members = [asdict(arm) | {"steps": STEPS.get(arm, 100)} for arm in [Arm(), *differences]]
    tables = {"members": members, "ensembles": ensembles, "differences": changes}
    manifest = {"dataset": "a.csv", "examples": "row", "members": 10, "recipe": {}, "classes": 2}
    if metric == "rmse":
        manifest |= {"task": "regression", "classes": 0, "recipe": {"variance": True}}
    return Results(manifest | about, {name: pd.DataFrame(rows) for name, rows in tables.items()})


def guessing(beaten):
    """The facts of a study whose arms beat guessing by these metrics."""
    arms = {str(arm): {"beats_guessing": names} for arm, names in beaten.items()}
    return {"arms": arms, "commonest_class": "no", "guessing": {"accuracy": 0.83, "auc": 0.5}}


@pytest.mark.parametrize(
    ("results", "start", "part"),
    [
        (
            made_up({CLASSIC: 0.03}),
            "Bag",
            "raises accuracy from 80.0% to 83.0%, a change of +3.0 points "
            "(95% interval +2.0 to +4.0).",
        ),
        (made_up({CLASSIC: -0.03, NEAR: 0.005}), "Do not bag", "lowers accuracy from 80.0% to 77"),
        (made_up({CLASSIC: -0.03, NEAR: 0.02}), "Bag", "0.99"),
        (made_up({CLASSIC: -0.03, LONG: 0.05}), "Do not bag", "classic"),
        (made_up({CLASSIC: -0.03, NEAR: 0, LONG: 0.05}), "Do not bag", "without training longer"),
        (made_up({LONG: 0.05}), "Too close", "4.6 times the steps"),
        (made_up({SHORT: -0.05}), "Too close", "only 50% of the steps"),
        (made_up({CLASSIC: 0}, se=0.001), "Do not bag", "a gain of 1.00 points is ruled out"),
        (made_up({CLASSIC: -0.005}, se=0.02), "Too close", "−0.5 points (95% interval −4.4 to +3"),
        (
            made_up({CLASSIC: -0.08}, "rmse"),
            "Bag",
            "lowers RMSE from 0.800 to 0.720, a change of −0.080 (95% interval −0.090 to −0.070).",
        ),
        (made_up({CLASSIC: 0.08}, "rmse"), "Do not bag", "raises RMSE"),
        (made_up({}), "No answer", "no bagged arm"),
    ],
)
def test_the_answer_follows_the_tables(results, start, part):
    sentence = str(answer.decide(results))
    assert sentence.startswith(start) and part in sentence, sentence


@pytest.mark.parametrize(
    ("about", "is_advised"),
    [({"can_fold": True}, True), ({"can_fold": False}, False), ({}, False), ({"folds": 5}, False)],
)
def test_a_close_call_advises_folds_only_where_they_apply(about, is_advised):
    sentence = str(answer.decide(made_up({CLASSIC: 0.005}, se=0.02, **about)))
    assert sentence.startswith("Too close") and ("--folds 5" in sentence) == is_advised


@pytest.mark.parametrize(
    ("main", "metric", "verdict"),
    [
        ("accuracy", "auc", "Bag"),
        ("accuracy", "ROC-AUC", "Bag"),
        ("accuracy", "log_loss", "Do not bag"),
        ("accuracy", "Brier", "Do not bag"),
        ("rmse", "nll", "Do not bag"),
        ("rmse", "CRPS", "Do not bag"),
    ],
)
def test_the_chosen_metric_decides_in_its_own_direction(main, metric, verdict):
    names = ["auc", "nll", "brier"] if main == "accuracy" else ["nll", "crps"]
    results = made_up({CLASSIC: 0}, main, 0.02, {name: {CLASSIC: 0.1} for name in names})
    assert answer.decide(results).verdict == "Too close to call"
    assert answer.decide(results, metric).verdict == verdict


@pytest.mark.parametrize(
    ("accuracy", "nll", "verdict", "said"),
    [
        (0, -0.1, "Too close to call", "better"),
        (-0.1, -0.1, "Do not bag", "better"),
        (0.1, 0.1, "Bag", "worse"),
        (0, 0.1, "Too close to call", "worse"),
        (0.1, -0.1, "Bag", None),
        (-0.1, 0.1, "Do not bag", None),
        (0.1, 0.02, "Bag", None),
    ],
)
def test_the_headline_says_when_a_proper_score_clearly_disagrees(accuracy, nll, verdict, said):
    decided = answer.decide(made_up({CLASSIC: accuracy}, se=0.02, others={"nll": {CLASSIC: nll}}))
    assert decided.verdict == verdict
    if said:
        assert f"By NLL, though, the classic bootstrap is clearly {said}" in decided.reason
    else:
        assert "NLL" not in decided.reason


def test_a_winner_must_beat_guessing():
    changes, auc = {CLASSIC: 0.03, NEAR: 0.02}, {"auc": {CLASSIC: 0, NEAR: 0}}
    facts = guessing({Arm(): [], CLASSIC: ["auc"], NEAR: []})
    decided = answer.decide(made_up(changes, others=auc, facts=facts))
    assert decided.verdict == "No answer"
    assert "always guessing “no”, which scores 83.0%" in decided.reason
    assert "--metric auc" in decided.advice

    facts = guessing({Arm(): [], CLASSIC: [], NEAR: ["accuracy"]})
    assert str(answer.decide(made_up(changes, facts=facts))).startswith("Bag: bootstrap 0.99")


def test_a_tie_between_guesses_is_no_answer():
    results = made_up({CLASSIC: 0}, se=0.001, facts=guessing({Arm(): [], CLASSIC: []}))
    assert answer.decide(results).verdict == "No answer"


@pytest.mark.parametrize(
    ("metric", "classes", "variance", "cause"),
    [
        ("acuracy", 2, False, "Did you mean accuracy"),
        ("auc", 3, False, "3 classes. Choose from accuracy, nll, brier."),
        ("rmse", 2, False, "Choose from accuracy, nll, brier, auc."),
        ("crps", 0, False, "--variance"),
        ("brier", 0, True, "Choose from rmse, nll, crps."),
    ],
)
def test_a_metric_that_does_not_apply_is_refused_with_its_cause(metric, classes, variance, cause):
    with pytest.raises(BootlibError, match=cause):
        criteria.named(metric, classes, variance)


def test_tables_without_the_metric_are_refused():
    with pytest.raises(BootlibError, match="no ROC AUC"):
        answer.decide(made_up({CLASSIC: 0}), "auc")


ALL_GUESS = guessing({Arm(): [], CLASSIC: []})
UNRELIABLE = " This ensemble is not shown to beat always guessing, so do not rely on it."
BETTER = "By accuracy, it is better than the plain ensemble"
NO_HELP = "By accuracy, bagging is not shown to help"


@pytest.mark.parametrize(
    ("results", "verdict", "arm", "grounds"),
    [
        (made_up({CLASSIC: 0.03}), "Bag", CLASSIC, f"{BETTER}."),
        (made_up({CLASSIC: -0.03, NEAR: 0.02}), "Bag", NEAR, f"{BETTER}."),
        (made_up({CLASSIC: -0.03}), "Do not bag", Arm(), f"{NO_HELP}."),
        (
            made_up({CLASSIC: -0.03, LONG: 0.05}),
            "Do not bag",
            Arm(),
            f"{NO_HELP} without training longer.",
        ),
        (made_up({CLASSIC: 0.005}, se=0.02), "Too close to call", Arm(), f"{NO_HELP}."),
        (made_up({SHORT: -0.05}), "Too close to call", Arm(), f"{NO_HELP}."),
        (
            made_up({LONG: 0.05}),
            "Too close to call",
            LONG,
            f"{BETTER}, though that may come from training longer.",
        ),
        (made_up({CLASSIC: 0.03}, facts=ALL_GUESS), "No answer", CLASSIC, f"{BETTER}.{UNRELIABLE}"),
        (made_up({CLASSIC: 0}, facts=ALL_GUESS), "No answer", Arm(), f"{NO_HELP}.{UNRELIABLE}"),
        (
            made_up({CLASSIC: 0.03}, se=0.02, facts=guessing({Arm(): [], CLASSIC: ["accuracy"]})),
            "Too close to call",
            CLASSIC,
            f"{NO_HELP}, but this ensemble is shown to beat always guessing, and the plain "
            "ensemble is not.",
        ),
        (made_up({}), "No answer", Arm(), "These tables do not show whether bagging helps."),
        (
            made_up({CLASSIC: 0.03}, se=float("nan")),
            "No answer",
            Arm(),
            "These tables do not show whether bagging helps.",
        ),
    ],
)
def test_the_ending_agrees_with_every_answer(results, verdict, arm, grounds):
    assert answer.decide(results).verdict == verdict
    assert answer.recommended(Standings(results, criteria.chosen(results))) == (arm, grounds)


def test_the_reason_splits_the_change_into_a_cost_and_a_gain():
    results = made_up({CLASSIC: -0.03, NEAR: 0.02}, alone=-0.05)
    reason = answer.why(Standings(results, criteria.chosen(results)))
    assert "worse than a plain one: −5.0 points in accuracy" in reason
    assert "repays more than averaging plain ones: +7.0 points" in reason
    assert reason.endswith("change of +2.0 points.")
