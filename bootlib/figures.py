"""The paper's figures, from tables. Each function returns a matplotlib Figure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from bootlib import canvas, claims
from bootlib.canvas import colour, key, label, unit
from bootlib.members import BUDGETS, DEEP, Arm, paper_arms
from bootlib.prose import fraction_name
from bootlib.results import Results
from bootlib.tables import ESTIMATORS

BOTH = "equal epochs and equal steps"


def headline(about: Sequence[Results], command: str = "bootlib.figures.headline") -> Figure:
    """Each bootstrap ensemble's accuracy minus the deep ensemble's, at both budgets."""
    figure, axes = canvas.grid(len(about), about, BOTH, command)
    for ax, results in zip(axes, about, strict=True):
        margin = 100 * claims.accuracy_margin(results)
        ax.axhspan(-margin, margin, color="0.9", zorder=0)
        canvas.zero(ax)
        for budget, offset, fill in (("epochs", -0.13, "white"), ("steps", 0.13, None)):
            canvas.dots(ax, claims.Evidence(results, budget).minus("bootstrap", "accuracy"), (), offset, 100, mfc=fill)
        canvas.name(ax, results.title, "Unique fraction", label("accuracy", difference=True))
    keys = [key("equal epochs", marker="o", mfc="white"), key("equal steps", marker="o")]
    canvas.legend(axes, [*keys, key("margin", color="0.9", linewidth=8)])
    return figure


def members(results: Results, command: str = "bootlib.figures.members") -> Figure:
    """Figures 1 and 2: the members as box plots, and their ensemble, in accuracy and ECE."""
    groups = {f"equal {budget}": [*results.family("bootstrap", budget), DEEP] for budget in BUDGETS}
    if not (whole := set(paper_arms(False)) <= set(results.arms)):  # a comparison of a few chosen arms
        groups = {
            " and ".join(dict.fromkeys(f"equal {arm.budget}" for arm in results.arms[1:] or [DEEP])): results.arms[::-1]
        }
    figure, axes = canvas.grid(2 * len(groups), [results], " and ".join(groups), command, 2.6)
    for index, ax in enumerate(axes):
        metric, (budget, group) = ("accuracy", "ece")[index // len(groups)], list(groups.items())[index % len(groups)]
        for x, arm in enumerate(group):
            line = {"color": colour(arm.fraction)}
            style = dict.fromkeys(("boxprops", "whiskerprops", "capprops", "medianprops"), line)
            values = unit(metric) * results.rows("members", arm)[metric]
            ax.boxplot(values, positions=[x], widths=0.5, flierprops={"marker": ".", "mec": line["color"]}, **style)  # type: ignore[arg-type]
            ax.plot(x, unit(metric) * results.value(arm, metric), "*", markersize=11, color=line["color"])
        names = [fraction_name(arm.fraction) if whole else str(arm).replace(", ", "\n") for arm in group]
        ax.set_xticks(range(len(group)), names)
        if index % len(groups):
            ax.sharey(axes[index - 1])
            ax.autoscale()
        canvas.name(ax, results.title + f", {budget}" * whole, "Unique fraction" * whole, label(metric))
    keys = [key("members", marker="s", mfc="white", markersize=9), key("ensemble", marker="*", markersize=11, ls="")]
    canvas.legend(axes, keys)
    return figure


def curves(
    about: Sequence[Results],
    metrics: Sequence[str] = ("accuracy", "ece"),
    budget: str = "epochs",
    scheme: str = "bootstrap",
    differences: bool = False,
    command: str = "bootlib.figures.curves",
) -> Figure:
    """Figures 3, 4 and 6: metrics against ensemble size, or their paired differences from the deep ensemble."""
    panels = [(results, metric) for results in about for metric in metrics]
    if len(metrics) > 2:  # a column for each data set
        panels = [(results, metric) for metric in metrics for results in about]
    figure, axes = canvas.grid(len(panels), about, f"equal {budget}", command, 2.1)
    for ax, (results, metric) in zip(axes, panels, strict=True):
        _curve(ax, results, metric, results.family(scheme, budget), differences)
    _fractions(axes, about[0].family(scheme, budget))
    return figure


def _curve(ax: Axes, results: Results, metric: str, arms: list[Arm], differences: bool = False) -> None:
    for arm in arms if differences else [*arms, DEEP]:
        shade = colour(arm.fraction)
        style: dict[str, Any] = {"marker": canvas.MARKERS[arm.fraction], "ms": 3.5, "lw": 1.2}
        if differences:
            rows = results.rows("differences", arm, metric=metric, against="deep")
            canvas.band(ax, rows, "size", shade, unit(metric), **style)
        else:  # bands on the levels would mostly show the test set's noise, which the arms share
            rows, floor = (results.rows(table, arm, metric=metric) for table in ("ensembles", "floors"))
            ax.plot(rows["size"], unit(metric) * rows.value, color=shade, **style)
            if len(floor):
                ax.plot(floor["size"], floor.value, color=shade, ls=":", label=f"floor, {fraction_name(arm.fraction)}")
    if differences or metric == "gap":
        canvas.zero(ax)
    # One member's calibration error can be so large that a linear axis flattens the rest of the curve.
    if log := not differences and metric in ESTIMATORS and 0 < 8 * ax.dataLim.ymin < ax.dataLim.ymax:
        ax.set_yscale("log")
        ax.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator(), major_formatter="{x:g}")
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    canvas.name(ax, results.title, "Members", label(metric, differences) + (" (log)" if log else ""))


def _fractions(axes: list[Axes], arms: list[Arm]) -> None:
    keys = [
        key(arm.name, color=colour(arm.fraction), marker=canvas.MARKERS[arm.fraction], ms=4) for arm in [*arms, DEEP]
    ]
    floors = {line.get_label(): line for ax in axes for line in ax.lines if line.get_linestyle() == ":"}
    canvas.legend(axes, [*keys, *floors.values()])


def calibration(results: Results, budget: str = "epochs", command: str = "bootlib.figures.calibration") -> Figure:
    """Figure 5: four calibration errors with their floors, the signed gap, reliability, and the draws."""
    figure, axes = canvas.grid(8, [results], f"equal {budget}", command, 2.2)
    arms = results.family("bootstrap", budget)
    for ax, metric in zip([*axes[:2], *axes[4:7]], ("ece", "class_ece", "sce", "tace", "gap"), strict=True):
        _curve(ax, results, metric, arms)
    sizes = sorted({1, min(2, results.members), (results.members + 1) // 2, results.members})
    axes[3].sharey(axes[2])
    for ax, arm in ((axes[2], arms[0]), (axes[3], DEEP)):
        for size, shade in zip(sizes, colormaps["Purples"](np.linspace(0.45, 1, len(sizes))), strict=True):
            rows = results.rows("reliability", arm, size=size)
            rows = rows[rows["count"] >= rows["count"].sum() / 200]  # emptier bins are noise
            ax.plot(rows.confidence, rows.accuracy - rows.confidence, color=shade, marker=".", label=f"{size}")
        canvas.zero(ax)
        canvas.name(
            ax, f"{arm}\nsizes {', '.join(map(str, sizes))}, light to dark", "Confidence", "Accuracy − confidence"
        )
    fractions = np.linspace(0.6, 0.992, 100)
    axes[7].plot(fractions, -np.log(1 - fractions), color="0.6", linewidth=1)
    for arm in arms:
        draws = results.rows("members", arm).draws.mean() / results.manifest["train_images"]
        axes[7].plot(arm.fraction, draws, marker=canvas.MARKERS[arm.fraction], color=colour(arm.fraction))
    canvas.name(axes[7], "Measured, on the line −ln(1 − f)", "Unique fraction f", "Draws / N")
    _fractions(axes, arms)
    return figure
