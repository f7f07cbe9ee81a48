"""What a report compared, in its reader's terms: the learner, the arms and their scores."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.own.report.standings import Standings
from bootlib.results import comparisons, scoring
from bootlib.results.criteria import CRITERIA
from bootlib.results.results import Results
from bootlib.results.wording import METRICS, digits_for_all, number
from bootlib.study import facts
from bootlib.support.messages import counted, listed, some

LOW_COVERAGE = 0.85  # of intervals that should cover 0.9
FEW_FOR_AUC = 40  # test examples of the rarer class; with fewer, a high AUC's interval falls short
GUESSING = "always guessing"
SHARES = ("accuracy", "coverage")  # shown in percent
TITLES = METRICS | {"coverage": "Coverage", "width": "Width"}  # short, for a phone
MEANINGS = {
    "accuracy": "The share of predictions that are right. Higher is better.",
    "auc": "The chance that a random example of one class is ranked rightly against one of the "
    "other. Higher is better; guessing gives 0.5.",
    "nll": "The negative log-likelihood, or log loss: minus the log of the probability that was "
    "given to the truth. It punishes confident mistakes. Lower is better.",
    "brier": "The squared error of the predicted probabilities, summed over the classes. Lower is "
    "better.",
    "ece": "The expected calibration error: how far confidence is from accuracy. Lower is better.",
    "rmse": "The root of the mean squared error, in the target's units. Lower is better.",
    "crps": "The continuous ranked probability score: like the absolute error, for a predicted "
    "distribution. Lower is better.",
    "coverage": "The share of targets inside their 90% prediction intervals. Near 90% is best.",
    "width": "The mean width of those intervals, in the target's units. Lower is better.",
}


def network(results: Results) -> str:
    """How one is built and trained. An estimator's settings say that for it."""
    recipe = results.manifest["recipe"]
    text = "a neural network"
    if re.fullmatch(r"mlp(-\d+)+", recipe["model"]):
        widths = recipe["model"].split("-")[1:]
        layers = "a hidden layer" if len(widths) == 1 else "hidden layers"
        text += f" with {layers} of {listed(widths)} units"
    if recipe.get("variance"):
        text += " that predicts a mean and a variance"
    if chosen := facts.held(results).get("chosen"):
        return (
            f"{text}, which tunes itself. On held-out training rows, and for the ensemble without "
            f"bagging, it chose {_choices(chosen)}. Bagging got the same"
        )
    return (
        f"{text}, trained for {recipe['epochs']:g} epochs by {recipe['optimizer']}, with a "
        f"learning rate of {recipe['lr']:g}, batches of {recipe['batch_size']} and a weight decay "
        f"of {recipe['weight_decay']:g}"
    )


def _choices(recipes: list[dict[str, Any]]) -> str:
    """Each distinct one, with the number of folds that made it."""
    made = Counter(
        f"{each['epochs']:g} epochs at a learning rate of {each['lr']:g}"
        + (", with binned numbers" if each.get("bins") else "")
        if each.get("width")
        else "a linear model, with no hidden layer"
        for each in recipes
    )
    if len(made) == 1:
        return next(iter(made))
    return "; ".join(f"{choice} ({counted(count, 'fold')})" for choice, count in made.items())


def classes(results: Results) -> str:
    """The commonest first, each with its share of the test examples."""
    known = facts.held(results)
    counts = dict(zip(known.get("class_names", []), known.get("class_counts", []), strict=True))
    total = sum(counts.values())
    names = sorted(counts, key=lambda name: -counts[name])
    return some((f"“{name}” ({counts[name] / total:.1%})" for name in names), limit=10)


def samples(standings: Standings) -> dict[str, str]:
    """What a member trains on, for each kind of arm that was run."""
    results = standings.results
    noun = "group" if facts.held(results).get("has_groups") else results.noun
    ours = {
        "bootstrap": f"{noun}s drawn with replacement, until that share of them has come up.",
        "subsample": f"that share of the {noun}s, drawn without replacement.",
    }
    found = {
        standings.name(DEEP): f"No bagging: every member trains on all the training "
        f"{results.noun}s, and only its random seed differs."
    }
    for arm in results.arms:
        if arm.name:
            found[arm.name] = _named(results, arm)
            continue
        if arm == CLASSIC:
            name = standings.name(arm)
            sample = f"as many {noun}s as there are, drawn with replacement: about 63% come up."
        elif arm.scheme == "bayesian":
            name = arm.title
            sample = f"all the {noun}s, each with a random weight."
        elif arm.scheme != DEEP.scheme:
            unnamed = [each for each in results.arms if not each.name and each != CLASSIC]
            alike = [each for each in unnamed if each.scheme == arm.scheme]
            fractions = dict.fromkeys(f"{each.fraction:g}" for each in alike)
            name = f"{arm.scheme} {', '.join(fractions)}"
            sample = ours.get(arm.scheme, "the sample that your function draws for that fraction.")
        else:
            continue
        found[name] = f"Each member trains on {sample}"
    return found


def _named(results: Results, arm: Arm) -> str:
    options = pd.DataFrame(results.manifest["arms"][str(arm)].get("options", []))
    settings = [f"{name} {listed(map(str, options[name].unique()))}" for name in options]
    sample = "all the data" if arm.scheme == DEEP.scheme else str(replace(arm, name=""))
    return "; ".join([f"Each member trains on {sample}", *settings]) + "."


def budgets(standings: Standings) -> dict[str, str]:
    """How long a member trains, for each budget that an arm's name has."""
    results, plain = standings.results, standings.subject(DEEP)
    meanings = {
        "steps": f"A member takes as many training steps as in {plain}.",
        "epochs": f"A member passes over its sample as often as in {plain}, so a larger sample "
        "takes more steps, and a smaller one fewer.",
    }
    named = [arm for arm in results.arms if results.has_steps and not arm.serves_both_budgets]
    return {f"equal {arm.budget}": meanings[arm.budget] for arm in named}


def changes(standings: Standings) -> pd.DataFrame:
    """The table under the headline."""
    rows = [[standings.name(DEEP), standings.level(standings.score(DEEP)), "", ""]]
    for arm, change in standings.changes.items():
        score = standings.level(standings.score(arm))
        rows.append(
            [standings.name(arm), score, standings.signed(change.value), standings.interval(arm)]
        )
    if standings.guessing is not None:
        rows.append([GUESSING, standings.level(standings.guessing), "", ""])
    change_title = "Change, points" if standings.factor == 100 else "Change"
    titles = ["Ensemble", METRICS[standings.criterion.name], change_title, "95% interval"]
    return pd.DataFrame(rows, columns=titles)


def scores(standings: Standings) -> pd.DataFrame:
    """Every arm by every metric, with one precision a column."""
    results = standings.results
    arms = sorted(results.arms, key=lambda arm: arm != DEEP)
    guessing = facts.held(results).get("guessing")
    table = {"Ensemble": [*map(standings.name, arms), *([GUESSING] if guessing else [])]}
    for metric in results.scores:
        values = [results.value(arm, metric) for arm in arms]
        if guessing:
            values.append(guessing.get(metric, math.nan))
        table[TITLES[metric]] = _column(standings, metric, values)
    if results.has_steps:
        steps = [f"{comparisons.steps(results, arm):,.0f}" for arm in arms]
        table["Steps"] = [*steps, *([""] if guessing else [])]
    return pd.DataFrame(table)


def meanings(results: Results) -> dict[str, str]:
    return {TITLES[metric]: MEANINGS[metric] for metric in results.scores}


def _column(standings: Standings, metric: str, values: list[float]) -> list[str]:
    results = standings.results
    factor, unit = (100, "%") if metric in SHARES else (1, "")
    if metric == standings.criterion.name:
        digits = standings.digits
    elif metric in CRITERIA:
        digits = replace(standings, criterion=CRITERIA[metric]).least_digits
    else:
        plain = results.row("ensembles", DEEP, metric=metric, size=results.members)
        digits = digits_for_all([factor * (plain.high - plain.low), factor * plain.value])
    return ["" if math.isnan(value) else number(factor * value, digits) + unit for value in values]


def doubts(standings: Standings) -> Iterator[str]:
    """Those that need no predictions, so that any saved tables get them."""
    yield from _about_identical_members(standings)
    yield from _about_coverage(standings)
    rarest = min(facts.held(standings.results).get("class_counts", [FEW_FOR_AUC]))
    if standings.criterion.name == "auc" and rarest < FEW_FOR_AUC:
        yield (
            f"The rarer class has only {rarest} test {standings.results.noun}s, so the intervals "
            "of ROC AUC may be too narrow."
        )


def _about_identical_members(standings: Standings) -> Iterator[str]:
    """Averaging lowers a squared error unless the members agree."""
    results = standings.results
    squared = "rmse" if results.main_metric == "rmse" else "brier"
    alone, together = results.value(DEEP, squared, size=1), results.value(DEEP, squared)
    if results.members > 1 and math.isclose(alone, together, rel_tol=1e-9):
        yield (
            f"Without bagging, all {results.members} members make identical predictions, so the "
            f"{standings.name(DEEP)} is one model. If the learner has randomness of its own, such "
            "as a booster's sampling of rows or columns, turn it on for a stronger rival."
        )


def _about_coverage(standings: Standings) -> Iterator[str]:
    results = standings.results
    if "coverage" not in results.scores:
        return
    short = []
    for arm in dict.fromkeys([DEEP, standings.lead]):
        row = results.row("ensembles", arm, metric="coverage", size=results.members)
        if row.value < LOW_COVERAGE and row.high < scoring.NOMINAL:
            short.append(f"{row.value:.0%} for {standings.subject(arm)}")
    if short:
        yield (
            f"The 90% prediction intervals cover only {listed(short)}: the members are "
            "overconfident. Try fewer epochs, or weight decay."
        )
