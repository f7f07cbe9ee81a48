"""Sentences computed from the replication's tables, so that none can disagree with its figure."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bootlib.analysis import tables
from bootlib.analysis.intervals import simultaneous
from bootlib.analysis.results import Results
from bootlib.data import catalogue
from bootlib.members import BUDGETS, CLASSIC, DEEP, Arm, family
from bootlib.messages import listed
from bootlib.report import claims, rules
from bootlib.report.wording import METRICS, by_outcome, direction, effect, fraction_name


def finding(about: Sequence[Results]) -> list[str]:
    """The study in three lines: the classic bootstrap, and every fraction at each budget."""
    classic = {}
    for results in (each for each in about if CLASSIC in each.arms):
        row = gains(results, [CLASSIC]).iloc[0]
        outcome = direction(row, "more accurate", "less accurate", "not measurably different")
        classic[f"{results.title} ({effect(row)})"] = outcome
    sentences = [f"Against the deep ensemble, the classic bootstrap is {by_outcome(classic)}."]
    if whole := _with_every_fraction(about, "steps"):
        outcomes = dict(_best_fraction(results, "steps") for results in whole)
        sentences.append(f"At equal steps, {by_outcome(outcomes)}.")
    if whole := _with_every_fraction(about, "epochs"):
        outcomes = dict(_best_fraction(results, "epochs") for results in whole)
        why = _extra_steps(_with_every_fraction(whole, "steps"))
        sentences.append(f"At equal epochs, the paper's protocol, {by_outcome(outcomes)}.{why}")
    return sentences


def _with_every_fraction(about: Sequence[Results], budget: str) -> list[Results]:
    return [
        each for each in about if each.family("bootstrap", budget) == family("bootstrap", budget)
    ]


def gains(results: Results, arms: list[Arm], metric: str = "accuracy") -> pd.DataFrame:
    """The arms minus the deep ensemble at the full size, with intervals that hold at once."""
    rows = results.rows("differences", *arms, metric=metric, against="deep", size=results.members)
    return simultaneous(rows)


def winner(results: Results, budget: str) -> pd.Series | None:
    """The row of the fraction that wins most surely, if any wins."""
    rows = gains(results, results.family("bootstrap", budget))
    best = rows.loc[rows.low.idxmax()]
    return best if best.low > 0 else None


def _best_fraction(results: Results, budget: str) -> tuple[str, str]:
    """A place and its outcome."""
    best = winner(results, budget)
    if best is not None:
        return f"{results.title} ({effect(best)})", f"the {best.fraction:g} bootstrap wins"
    margin = rules.accuracy_margin(results)
    if gains(results, results.family("bootstrap", budget)).high.max() < margin:
        return results.title, f"no fraction wins, and a {100 * margin:.2g}-point gain is ruled out,"
    return results.title, "a gain is neither shown nor ruled out"


def _extra_steps(about: Sequence[Results]) -> str:
    """A sentence, if a fraction wins at equal epochs and none at equal steps."""
    prices = {}
    for results in about:
        best = winner(results, "epochs")
        if best is not None and winner(results, "steps") is None:
            ratio = step_ratio(results, Arm("bootstrap", best.fraction))
            prices[results.title] = f"{ratio:.1f} times the steps"
    if not prices:
        return ""
    return (
        f" Winning takes {by_outcome(prices)}, where no fraction wins at equal steps, "
        "so we put it down to the extra steps and not to resampling."
    )


def central_claim(about: Sequence[Results]) -> str:
    """That no fraction beats the deep ensemble at equal epochs, on both of our readings."""
    strict, with_margin = {}, {}
    for results in about:
        verdicts = claims.verdicts(results).query("clause == 'C2b' and budget == 'epochs'")
        for verdict in verdicts.verdict:  # there is none while a fraction is missing
            has_win = winner(results, "epochs") is not None
            strict[results.title] = "contradicted" if has_win else "not contradicted"
            with_margin[results.title] = verdict
    if not strict:
        return "The paper's central claim needs every fraction, and these results lack some."
    return (
        "The paper's central claim is that no fraction beats the deep ensemble. If any win counts "
        f"against it, it is {by_outcome(strict)}. If only a win beyond our margin counts, it is "
        f"{by_outcome(with_margin)}."
    )


def unfinished(results: Results) -> str:
    """A sentence, if some of the study's arms had not been trained when it was exported."""
    missing = results.manifest.get("missing_arms", [])
    parts = []
    for budget in BUDGETS:
        for scheme in ("bootstrap", "subsample"):
            arms = [arm for arm in family(scheme, budget) if str(arm) in missing]
            if arms:
                fractions = listed(f"{arm.fraction:g}" for arm in arms)
                parts.append(f"{scheme} {fractions} at equal {budget}")
    return f"Not yet trained for {results.title}: {'; '.join(parts)}." if parts else ""


def scope(about: Sequence[Results]) -> str:
    """What the evidence does not cover."""
    smaller = []
    as_the_paper = [results.name for results in about if results.manifest["scale"] == "paper"]
    for results in about:
        if results.name not in as_the_paper:
            smaller.append(f"{results.title} ({results.manifest['train_images']:,} images)")
    present = [results.name for results in about]
    absent = [catalogue.title(name) for name in catalogue.PAPER if name not in present]
    sentences = []
    if smaller:
        sentences.append(
            f"Not tested with the paper's networks: we trained smaller ones on {listed(smaller)}."
        )
    if absent:
        sentences.append(f"No evidence yet on {listed(absent)}.")
    sentences += filter(None, map(unfinished, about))
    return " ".join(sentences) or "All four data sets were run with the paper's networks."


def steps(results: Results, arm: Arm) -> float:
    return results.rows("members", arm).steps.mean()


def step_ratio(results: Results, arm: Arm, other: Arm = DEEP) -> float:
    if not results.has_steps:
        return 1
    return steps(results, arm) / steps(results, other)


def training(results: Results, arms: Sequence[Arm] = ()) -> pd.DataFrame:
    """How long each arm trained, and how well its members fit their own samples."""
    rows = []
    for arm in arms or results.arms:
        own = results.rows("members", arm)
        row = {
            "Arm": str(arm),
            "Steps": f"{steps(results, arm):,.0f}",
            "× deep's steps": f"{step_ratio(results, arm):.2f}",
        }
        if results.main_metric == "rmse":
            row["RMSE on own sample"] = f"{own.own_rmse.mean():.4g}"
            row["Ensemble's test RMSE"] = f"{results.value(arm, 'rmse'):.4g}"
        else:
            row["Accuracy on own sample"] = f"{own.own_accuracy.mean():.1%}"
            row["Ensemble's test accuracy"] = f"{results.value(arm, 'accuracy'):.2%}"
        rows.append(row)
    return pd.DataFrame(rows)


def gap(results: Results) -> list[str]:
    """Whether ECE rises with size, read from the signed gap."""
    return [_gap_of(results, arm) for arm in (CLASSIC, DEEP) if arm in results.arms]


def _gap_of(results: Results, arm: Arm) -> str:
    gaps = results.rows("ensembles", arm, metric="gap").set_index("size")
    ece = results.rows("ensembles", arm, metric="ece").set_index("size").value
    best_size, full_size = ece.idxmin(), results.members
    alone = f"{gaps.value[1]:+z.3f}".replace("-", "−")
    together = gaps.loc[full_size]
    leaning = direction(together, "overconfident", "underconfident", "sign not resolved")
    text = (
        f"{results.title}, {arm}: confidence minus accuracy goes from {alone} for one member to "
        f"{effect(together)} for {full_size} ({leaning}). "
        f"ECE is lowest at size {best_size} ({ece[best_size]:.3f})"
    )
    if best_size == full_size:
        return text + "."
    text += f", and is {ece[full_size]:.3f} at {full_size}."
    visibly_rises = round(ece[best_size], 3) < round(ece[full_size], 3)
    if visibly_rises and together.high < 0 and together.value < gaps.value[best_size]:
        text += (
            " The gap moves further below zero as ECE rises, "
            "which points to underconfidence as the cause."
        )
    return text


def disagreements(about: Sequence[Results], figure: int | None = None) -> list[str]:
    """Each clause that some result contradicts, and whether extra steps can account for it."""
    wanted = [clause.name for clause in claims.CLAUSES if figure in (None, clause.figure)]
    sentences = []
    for results in about:
        table = claims.verdicts(results)
        for _, rows in table[table.clause.isin(wanted)].groupby("clause", sort=False):
            if (rows.verdict == rules.CONTRADICTED).any():
                sentences.append(_disagreement(results, rows))
    return sentences or ["These results contradict none of the clauses."]


def _disagreement(results: Results, verdicts: pd.DataFrame) -> str:
    contradicted = verdicts.verdict == rules.CONTRADICTED
    row = verdicts[contradicted].iloc[-1]
    budgets = listed(f"equal {budget}" for budget in verdicts[contradicted].budget)
    text = (
        f"{results.title}: {row.clause} (“{row.claim}”) is contradicted at {budgets}: "
        f"{METRICS.get(row.metric, 'Draws')} {effect(row)}, {place(row)}."
    )
    text += _unequal_steps(results, row)
    for other in verdicts[~contradicted].itertuples():
        text += f" At equal {other.budget} it is {other.verdict}."
    return text


def _unequal_steps(results: Results, row: Any) -> str:
    """A sentence, if the two arms that decide a verdict did not train equally long."""
    arm = Arm(row.scheme, row.fraction, row.budget)
    other, _ = tables.references(arm, row["size"]).get(row.against, (arm, 0))
    shorter, longer = sorted((arm, other), key=lambda each: steps(results, each))
    ratio = round(step_ratio(results, longer, shorter), 1)
    if ratio == 1:
        return ""
    return f" The {longer.name} arm took {ratio} times the steps of the {shorter.name} arm."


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
