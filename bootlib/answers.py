"""The second part's answers, in sentences computed from one data set's tables. The first one is the answer."""

import pandas as pd

from bootlib import claims, shift, sources
from bootlib.beyond import BOOTSTRAPS, SHARED, THINNED, WEIGHTED
from bootlib.claims import UNRESOLVED
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.prose import METRICS, by_outcome, direction, effect, listed
from bootlib.results import Results

LEARNERS = ("network", "tree", "random tree")


def _read(row: pd.Series) -> str:
    return f"{direction(row, neither='not measurably different')} ({effect(row)})"


def mechanism(results: Results) -> list[str]:
    weights, missing, both = (
        _read(results.row("mechanism", arm, metric="accuracy", against="deep")) for arm in (WEIGHTED, THINNED, CLASSIC)
    )
    worse = results.row("mechanism", THINNED, metric="accuracy_over_weights")
    added = results.row("mechanism", CLASSIC, metric="accuracy_over_missing")
    answer = direction(
        worse, "the weights cost more", "the missing points cost more", "which costs more is not resolved"
    )
    return [
        f"{results.title}: {answer} (accuracy with missing points, minus that with weights: {effect(worse)}).",
        f"Against the deep ensemble, accuracy is {weights} with weights only, {missing} with missing points only, "
        f"and {both} with both.",
        f"Once points are missing, repeating the rest changes accuracy by {effect(added)}: {direction(added)}.",
    ]


def diversity(results: Results) -> list[str]:
    def minus_deep(arm: Arm, learner: str, metric: str) -> pd.Series:
        return results.row("diversity", arm, learner=learner, metric=metric, against="deep")

    sentences = []
    for learner in LEARNERS:
        cost, gain, net = (minus_deep(CLASSIC, learner, metric) for metric in ("member_brier", "diversity", "brier"))
        sentences.append(
            f"{results.title}, {learner}s: {direction(net, 'bagging hurts', 'bagging helps')}. The classic bootstrap "
            f"changes the members' Brier score by {effect(cost)} and diversity by {effect(gain)}, and so the "
            f"ensemble's by {effect(net)}."
        )
    alone, bagged = (_read(minus_deep(arm, "network", "diversity")) for arm in SHARED)
    own = results.row("diversity", DEEP, learner="network", metric="diversity")
    return [
        *sentences,
        f"The deep ensemble's own diversity is {effect(own, sign='')}. Compared with that, the diversity of networks "
        f"that share one initialisation is {alone} without resampling, and {bagged} with it.",
    ]


def corruptions(results: Results) -> list[str]:
    sets = claims.simultaneous(
        results.rows("shift", CLASSIC, metric="accuracy", against="deep", corruption=list(shift.CORRUPTIONS))
    )
    accuracy, nll, ece = (
        _read(results.row("shift", CLASSIC, metric=metric, against="deep", corruption="mean", severity=5))
        for metric in ("accuracy", "nll", "ece")
    )
    wins, losses = (sets.low > 0).sum(), (sets.high < 0).sum()
    return [
        f"{results.title}: of {len(sets)} corrupted sets, the bootstrap is more accurate than the deep ensemble on "
        f"{wins} and less on {losses}; {len(sets) - wins - losses} are not resolved. These intervals hold at once.",
        f"Over the corruptions at severity 5, its accuracy is {accuracy}, its NLL {nll} and its ECE {ece}.",
    ]


def detection_title(results: Results) -> str:
    return f"{sources.title(results['ood'].strangers[0])} against {results.title}"


def detection(results: Results) -> list[str]:
    rows = claims.simultaneous(results.rows("ood", CLASSIC, against="deep")).set_index("metric", drop=False)
    sentences = []
    for measure, text in shift.MEASURES.items():
        reads = (f"{_read(rows.loc[f'{measure}/{score}'])} by {score.replace('_', ' ')}" for score in shift.SCORES)
        sentences.append(f"{detection_title(results)}, the bootstrap minus the deep ensemble. {text}: {listed(reads)}.")
    return sentences


def temperature(results: Results) -> list[str]:
    outcomes = {}
    for stage in ("before", "after"):
        rows = claims.simultaneous(results.rows("temperature", *BOOTSTRAPS, metric="nll", against="deep", stage=stage))
        outcomes[stage] = [(direction(row, "worse", "better"), f"{row.fraction:g}") for row in rows.itertuples()]
    changes = [{before, after} for (before, _), (after, _) in zip(*outcomes.values(), strict=True) if before != after]
    if {"worse", "better"} in changes:
        answer = "reverses the ranking at some fraction"
    elif changes:
        answer = "reverses no ranking, but changes which are resolved"
    elif all(outcome == UNRESOLVED for outcome, _ in outcomes["after"]):
        answer = "has no resolved ranking to change"
    else:
        answer = "leaves the ranking as it was"

    def size(value: float) -> str:  # a worth is read off the measured sizes, and cannot leave them
        return "≤1" if value == 1 else f"≥{results.members}" if value == results.members else f"{value:.1f}"

    worths = results.rows("temperature", *BOOTSTRAPS, metric="worth").itertuples()
    return [
        f"{results.title}, by NLL against the deep ensemble: scaling {answer}. Before it, the bootstrap is "
        f"{by_outcome(outcomes['before'], 'at')}. After it: {by_outcome(outcomes['after'], 'at')}.",
        f"In deep-ensemble members, {results.members} bootstrap members are worth "
        f"{listed(f'{size(row.value)} [{size(row.low)}, {size(row.high)}] at {row.fraction:g}' for row in worths)}.",
    ]


def out_of_bag(results: Results) -> list[str]:
    found = results.rows("out_of_bag", CLASSIC, labels="real").set_index("metric", drop=False)

    def each(measure: str, kinds: dict[str, str]) -> str:
        held = {f"{measure}_{kind}": text for kind, text in kinds.items() if f"{measure}_{kind}" in found.index}
        return listed(f"{effect(found.loc[metric])} {text}" for metric, text in held.items())

    temperatures = {"unscaled": "with no scaling", "raw": "with the raw one", "adjusted": "with the adjusted one"}
    covered = results.rows("out_of_bag", *BOOTSTRAPS, metric="coverage", labels="real").itertuples()
    control = results.row("out_of_bag", CLASSIC, metric="accuracy_raw", labels="random")
    chance, kinds = 1 / results.manifest["classes"], {"raw": "raw", "adjusted": "adjusted"}
    return [
        f"{results.title}, classic bootstrap, {found.value['voters']:.1f} voters a point: out-of-bag accuracy minus "
        f"test accuracy is {each('error', kinds)}. The bias from having few voters is {each('bias', kinds)}.",
        f"Test NLL, minus that at a temperature fitted on held-out data, is {each('nll_excess', temperatures)}.",
        f"Coverage is {listed(f'{row.value:.0%} at {row.fraction:g}' for row in covered)}.",
        f"On random labels the estimate is {effect(control, sign='')}; that is "
        f"{'consistent with' if control.low <= chance <= control.high else 'not'} chance, {chance:.0%}.",
    ]


def cells(results: Results) -> pd.DataFrame:
    """The map of regimes, with each cell's `outcome` and, where it won, its effect on fresh seeds."""
    first, fresh = (
        claims.simultaneous(results.rows("regimes", metric="accuracy", against="deep", run=run))
        for run in ("first", "fresh")
    )
    again = {(row.train_size, row.noise): row for row in fresh.itertuples()}
    outcomes, effects = [], []
    for row in first.itertuples():
        second = again.get((row.train_size, row.noise))
        outcomes.append(
            direction(row, "wins, confirmed" if second and second.low > 0 else "win not confirmed", "loses")
        )
        effects.append(effect(second) if second else "")
    return first.assign(outcome=outcomes, fresh=effects)


def regimes(results: Results) -> list[str]:
    rows = cells(results)
    counts = rows.outcome.value_counts()
    wins, losses = counts.get("wins, confirmed", 0), counts.get("loses", 0)
    others = []
    for metric in ("nll", "ece"):
        found = claims.simultaneous(results.rows("regimes", metric=metric, against="deep", run="first"))
        others.append(
            f"by {METRICS[metric]} it is ahead in {(found.high < 0).sum()} and behind in {(found.low > 0).sum()}"
        )
    return [
        f"{results.title}, by accuracy: the bootstrap has a confirmed win in {wins or 'none'} of {len(rows)} cells, "
        f"and loses in {losses}; the other {len(rows) - wins - losses} are not resolved.",
        *(
            f"With {row.train_size:,} images and {row.noise:.0%} wrong labels it gains {effect(row)}, and on fresh "
            f"seeds {row.fresh}: {row.outcome}."
            for row in rows[rows.fresh != ""].itertuples()
        ),
        f"Of the same cells, {', and '.join(others)}. Only a win in accuracy is run again, so no other is claimed.",
    ]
