"""Results as plain tables, for a terminal."""

import pandas as pd

from bootlib.analysis.results import Results
from bootlib.members import DEEP, Arm
from bootlib.report import comparisons
from bootlib.report.wording import METRICS, direction, effect


def comparison(results: Results, arm: Arm) -> str:
    """One arm beside the deep ensemble."""
    training = comparisons.training(results, [arm, DEEP])
    rows = {name: [*training[name], ""] for name in training.filter(regex="Steps|own")}
    for metric in results.scores:
        style = ".2%" if metric == "accuracy" else ".4f"
        values = [format(results.value(each, metric), style) for each in (arm, DEEP)]
        difference = ""
        if arm != DEEP:
            row = comparisons.gains(results, [arm], metric).iloc[0]
            difference = f"{effect(row)} {direction(row)}"
        rows[METRICS[metric]] = [*values, difference]
    headings = [arm.name, DEEP.name, "difference [95% interval]"]
    table = pd.DataFrame(rows.values(), index=list(rows), columns=headings)

    lines = [results.describe(), "", table.to_string(), "", _who_trained_longer(results, arm)]
    if results.members < 2:
        lines.append("Intervals need at least 2 members.")
    return "\n".join(lines)


def _who_trained_longer(results: Results, arm: Arm) -> str:
    ratio = comparisons.step_ratio(results, arm)
    if ratio == 1:
        return "Both arms took the same number of steps."
    longer = f"The {arm.scheme} arm" if ratio > 1 else "The deep ensemble"
    return (
        f"{longer} trained longer: {max(ratio, 1 / ratio):.2f} times the steps. "
        "A difference may come from that.\nFor equal steps, add: -p budget steps"
    )


def evaluation(table: pd.DataFrame) -> str:
    """The table that `predictions.evaluate` returns."""
    blocks = []
    for name, rows in table[table.metric != "gap"].groupby("ensemble", sort=False):
        cells = [effect(row, signed=name == "difference") for row in rows.itertuples()]
        wide = rows.assign(cell=cells).pivot(index="size", columns="metric", values="cell")
        wide = wide[rows.metric.unique()].rename(columns=METRICS).rename_axis(columns=None)
        text = wide.reset_index().to_string(index=False)
        blocks.append(f"{name}, by ensemble size [95% interval]\n{text}")
    return "\n\n".join(blocks)
