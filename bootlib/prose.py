"""Sentences computed from tables, so that none can disagree with its figure. All are plain text."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from bootlib import claims, sources, tables
from bootlib.claims import Evidence
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.metrics import SCORES
from bootlib.results import Results

METRICS = {
    "accuracy": "Accuracy",
    "nll": "NLL",
    "brier": "Brier score",
    "ece": "ECE",
    "gap": "Confidence − accuracy",
    "class_ece": "Class-conditional ECE",
    "sce": "SCE",
    "tace": "TACE",
}


def effect(row: Any, points: bool | None = None, sign: str = "+") -> str:
    """A value and its interval. Accuracies are in points; others get two digits of the interval's width."""
    points = row.metric.startswith(("accuracy", "error", "bias")) if points is None else points
    value, low, high = (x * (100 if points else 1) for x in (row.value, row.low, row.high))
    digits = 2 if points else next((d for d in (2, 3, 4) if high - low >= 10.0 ** (1 - d)), 5 if high > low else 4)
    interval = "" if pd.isna(low) else f" [{low:{sign}.{digits}f}, {high:{sign}.{digits}f}]"
    return f"{value:{sign}z.{digits}f}{(' points' if sign else '%') * points}{interval}".replace("-", "−")


def direction(row: Any, up: str = "higher", down: str = "lower", neither: str = "not resolved") -> str:
    return up if row.low > 0 else down if row.high < 0 else neither


def fraction_name(fraction: float) -> str:
    return "deep" if fraction == 1 else f"{fraction:g}"


def listed(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last


def by_outcome(outcomes: list[tuple[str, str]], word: str = "on") -> str:
    """Pairs of an outcome and where it holds, grouped by outcome."""
    kinds = dict.fromkeys(kind for kind, _ in outcomes)
    return "; ".join(f"{kind} {word} {listed(where for found, where in outcomes if found == kind)}" for kind in kinds)


def finding(about: Sequence[Results]) -> list[str]:
    """The study in three lines: the classic bootstrap, every fraction at equal steps, and at equal epochs."""
    found: dict[str, list[tuple[str, str]]] = {"classic": [], "steps": [], "epochs": []}
    by_training_longer = []
    for results in about:
        row = results.row("differences", CLASSIC, metric="accuracy", against="deep", size=results.members)
        outcome = direction(row, "more accurate", "less accurate", "not measurably different")
        found["classic"].append((outcome, f"{results.title} ({effect(row)})"))
        best, margin = {}, claims.accuracy_margin(results)
        for budget in ("steps", "epochs"):
            rows = claims.simultaneous(Evidence(results, budget).minus("bootstrap", "accuracy"))
            best[budget] = top = rows.loc[rows.low.idxmax()]
            if top.low > 0:
                found[budget].append((f"the {top.fraction:g} bootstrap wins", f"{results.title} ({effect(top)})"))
            elif rows.high.max() < margin:
                outcome = f"no fraction wins, and a {100 * margin:.2g}-point gain is ruled out,"
                found[budget].append((outcome, results.title))
            else:
                found[budget].append(("a gain is neither shown nor ruled out", results.title))
        if best["epochs"].low > 0 >= best["steps"].low:
            longer = _step_ratio(results, Arm("bootstrap", best["epochs"].fraction))
            by_training_longer.append((f"{longer:.1f} times the steps", results.title))
    why = (
        f" Winning takes {by_outcome(by_training_longer)}, where no fraction wins at equal steps, "
        "so we put it down to the extra steps and not to resampling."
    )
    return [
        f"Against the deep ensemble, the classic bootstrap is {by_outcome(found['classic'])}.",
        f"At equal steps, {by_outcome(found['steps'])}.",
        f"At equal epochs, the paper's protocol, {by_outcome(found['epochs'])}." + why * bool(by_training_longer),
    ]


def scope(about: Sequence[Results]) -> str:
    """What the evidence does not cover."""
    smaller = [f"{r.title} ({r.manifest['train_images']:,} images)" for r in about if r.manifest["scale"] != "paper"]
    absent = [sources.title(name) for name in sources.PAPER if name not in [results.name for results in about]]
    parts = [f"Not tested with the paper's networks: we trained smaller ones on {listed(smaller)}."] if smaller else []
    parts += [f"No evidence yet on {listed(absent)}."] if absent else []
    return " ".join(parts) or "All four data sets were run with the paper's networks."


def _steps(results: Results, arm: Arm) -> float:
    return results.rows("members", arm).steps.mean()


def _step_ratio(results: Results, arm: Arm, other: Arm = DEEP) -> float:
    return _steps(results, arm) / _steps(results, other)


def training(results: Results, arms: Sequence[Arm] = ()) -> pd.DataFrame:
    """How long each arm trained, and how well its members fit their own samples."""
    rows = [
        {
            "Arm": str(arm),
            "Steps": f"{_steps(results, arm):,.0f}",
            "× deep's steps": f"{_step_ratio(results, arm):.2f}",
            "Accuracy on own sample": f"{results.rows('members', arm).own_accuracy.mean():.1%}",
            "Ensemble's test accuracy": f"{results.value(arm, 'accuracy'):.2%}",
        }
        for arm in arms or results.arms
    ]
    return pd.DataFrame(rows)


def comparison(results: Results, arm: Arm) -> str:
    """One arm beside the deep ensemble, as a table for a terminal."""
    lines = [results.describe(), ""]
    table = training(results, [arm, DEEP]).set_index("Arm").T.iloc[[0, 2]].rename_axis(columns=None)
    table.columns = [arm.name, "deep ensemble "]
    table["difference [95% interval]"] = ""
    for metric in SCORES:
        values = [format(results.value(each, metric), ".2%" if metric == "accuracy" else ".4f") for each in (arm, DEEP)]
        difference = ""
        if arm != DEEP:
            row = results.row("differences", arm, metric=metric, against="deep", size=results.members)
            difference = f"{effect(row)} {direction(row)}"
        table.loc[METRICS[metric]] = [*values, difference]
    lines += [table.to_string(), ""]
    ratio = _step_ratio(results, arm)
    if ratio == 1:
        lines.append("Both arms took the same number of steps.")
    else:
        longer = f"The {arm.scheme} arm" if ratio > 1 else "The deep ensemble"
        lines.append(
            f"{longer} trained longer: {max(ratio, 1 / ratio):.2f} times the steps. A difference may come from that."
        )
        lines.append("For equal steps, add: -p budget steps")
    if results.members < 2:
        lines.append("Intervals need at least 2 members.")
    return "\n".join(lines)


def gap(results: Results) -> list[str]:
    """Whether ECE rises with size, read from the signed gap."""
    sentences = []
    for arm in (CLASSIC, DEEP):
        gaps, ece = (results.rows("ensembles", arm, metric=metric).set_index("size") for metric in ("gap", "ece"))
        lowest, last = ece.value.idxmin(), gaps.iloc[-1]
        first = f"{gaps.value[1]:+z.3f}".replace("-", "−")
        text = (
            f"{results.title}, {arm}: confidence minus accuracy goes from {first} for one member to "
            f"{effect(last)} for {results.members} "
            f"({direction(last, 'overconfident', 'underconfident', 'sign not resolved')}). "
            f"ECE is lowest at size {lowest} ({ece.value[lowest]:.3f})"
        )
        text += "." if lowest == results.members else f", and is {ece.value.iloc[-1]:.3f} at {results.members}."
        rises = round(ece.value[lowest], 3) < round(ece.value.iloc[-1], 3)
        if rises and last.high < 0 and last.value < gaps.value[lowest]:
            text += " The gap moves further below zero as ECE rises, which points to underconfidence as the cause."
        sentences.append(text)
    return sentences


def disagreements(about: Sequence[Results], figure: int | None = None) -> list[str]:
    """Each clause that some result contradicts, and whether the extra steps can account for it."""
    wanted = [clause.name for clause in claims.CLAUSES if figure in (None, clause.figure)]
    sentences = []
    for results in about:
        table = claims.verdicts(results)
        for clause, rows in table[table.clause.isin(wanted)].groupby("clause", sort=False):
            if len(against := rows[rows.verdict == claims.CONTRADICTED]):
                row, others = against.iloc[-1], rows[rows.verdict != claims.CONTRADICTED]
                budgets = listed(f"equal {budget}" for budget in against.budget)
                text = f"{results.title}: {clause} (“{row.claim}”) is contradicted at {budgets}: "
                text += f"{METRICS.get(row.metric, 'Draws')} {effect(row)}, {place(row)}.{_unequal(results, row)}"
                sentences.append(
                    text + "".join(f" At equal {r.budget} it is {r.verdict}." for r in others.itertuples())
                )
    return sentences or ["These results contradict none of the clauses."]


def _unequal(results: Results, row: Any) -> str:
    """A sentence, if the two arms that decide a verdict did not train equally long."""
    arm = Arm(row.scheme, row.fraction, row.budget)
    other, _ = tables.references(arm, row["size"]).get(row.against, (arm, 0))
    shorter, longer = sorted((arm, other), key=lambda each: _steps(results, each))
    ratio = round(_step_ratio(results, longer, shorter), 1)
    return f" The {longer.name} arm took {ratio} times the steps of the {shorter.name} arm." if ratio > 1 else ""


def place(row: Any) -> str:
    """Which comparison a verdict's effect is."""
    arm, size = fraction_name(row.fraction), row["size"]
    places = {
        "deep": f"{arm} vs deep, size {size}",
        "smaller_deep": f"{arm} at size {size} vs deep at {size - 1}",
        "previous_size": f"{arm}, size {size} vs {size - 1}",
        "size_2": f"{arm}, size {size} vs 2",
        "previous_fraction": f"{arm} vs the fraction below, size {size}",
        "first_fraction": f"{arm} vs 0.632, size {size}",
        "bootstrap": f"{arm}, without vs with replacement",
        "slope": f"change of slope at {arm}",
    }
    return places.get(row.against, f"{arm}, size {size}")


def evaluation(table: pd.DataFrame) -> str:
    """`predictions.evaluate`'s table, for a terminal."""
    blocks = []
    for name, rows in table.groupby("ensemble", sort=False):
        cells = [effect(row, sign="+" * (name == "difference")) for row in rows.itertuples()]
        wide = rows.assign(cell=cells).pivot(index="size", columns="metric", values="cell")
        wide = wide[list(SCORES)].rename(columns=METRICS).rename_axis(columns=None)
        blocks.append(f"{name}, by ensemble size [95% interval]\n{wide.reset_index().to_string(index=False)}")
    return "\n\n".join(blocks)
