"""The panels of the paper's figures. The book's pages and `bootlib.figures` lay them out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from bootlib.members import DEEP, Arm
from bootlib.results import canvas
from bootlib.results.canvas import label, unit
from bootlib.results.metric_terms import CALIBRATION_TERMS
from bootlib.results.results import Results
from bootlib.results.wording import fraction_name

Styles = dict[Arm, dict[str, Any]]  # what `Axes.plot` takes, for each arm's line


def boxes(ax: Axes, results: Results, metric: str, arms: Sequence[Arm]) -> None:
    """A box for each arm's members, a star for their ensemble, and a line at the deep one's."""
    styles = canvas.styles(results.arms)
    for position, arm in enumerate(arms):
        shade = styles[arm]["color"]
        lines: dict[str, Any] = {
            f"{part}props": {"color": shade} for part in ("box", "whisker", "cap", "median")
        }
        outliers = {"marker": ".", "mec": shade}
        alone = unit(metric) * results.rows("members", arm)[metric]
        ax.boxplot(alone, positions=[position], widths=0.6, flierprops=outliers, **lines)
        together = unit(metric) * results.value(arm, metric)
        ax.plot(position, together, "*", markersize=11, color=shade)
        if arm == DEEP:
            ax.axhline(together, color=shade, linewidth=0.6, linestyle="--")
    name_ticks(ax, arms, names(results, arms))
    ax.set_ylabel(label(metric))


def common_budget(results: Results, arms: Sequence[Arm]) -> str:
    """Such as ", equal steps", if that is true of them all. A panel's title then says it."""
    budgets = {arm.budget for arm in arms if not arm.serves_both_budgets}
    if len(budgets) != 1 or not results.has_steps or any(arm.name for arm in arms):
        return ""
    return f", equal {budgets.pop()}"


def names(results: Results, arms: Sequence[Arm]) -> list[str]:
    return [results.label(arm).replace(common_budget(results, arms), "") for arm in arms]


def name_ticks(ax: Axes, arms: Sequence[Arm], names: Sequence[str]) -> None:
    """By their fractions, if those tell the arms apart."""
    others = [arm for arm in arms if arm != DEEP]
    is_one_family = len({arm.scheme for arm in others}) == 1 and not any(a.name for a in others)
    look: dict[str, Any] = {"fontsize": canvas.preferred("xtick.labelsize", "small")}
    if is_one_family and len({arm.fraction for arm in others}) == len(others) > 2:
        names = [fraction_name(arm.fraction) for arm in arms]
        ax.set_xlabel("Unique fraction")
    elif len(names) * max(map(len, names), default=0) > 36:  # more than fit across a panel
        look |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(arms)), map(canvas.literal, names), **look)


def lines(results: Results, arms: Sequence[Arm]) -> Styles:
    """An arm has one style and one label in every figure of these results."""
    styles = canvas.styles(results.arms)
    size = {"markersize": canvas.preferred("lines.markersize", 4)}
    return {arm: styles[arm] | size | {"label": canvas.literal(results.label(arm))} for arm in arms}


def scores(ax: Axes, results: Results, metric: str, styles: Styles) -> None:
    """The metric against the number of members, with a line in each arm's style."""
    for arm, style in styles.items():
        rows = results.rows("ensembles", arm, metric=metric)
        look: dict[str, Any] = {"markersize": 4} | style
        ax.plot(rows["size"], unit(metric) * rows.value, **look)
    _count_members(ax, label(metric))


def by_size(
    ax: Axes,
    results: Results,
    metric: str,
    arms: Sequence[Arm],
    floors: Sequence[Arm] = (),
    styles: Styles | None = None,
) -> None:
    """Those lines for these arms and the deep ensemble; by default, in the paper's styles.

    The arms in `floors` also get the error that they would have if perfectly calibrated.
    There are no bands, which would mostly show the test set's noise that the arms share.
    """
    styles = styles or {arm: _line(arm) for arm in [*arms, DEEP]}
    scores(ax, results, metric, styles)
    if metric == "gap":
        canvas.zero(ax)
    if metric not in CALIBRATION_TERMS:
        return
    for arm in floors:
        if len(rows := results.rows("floors", arm, metric=metric)):
            name = f"{_short_name(results, arm)} if calibrated"
            shade = styles[arm]["color"]
            ax.plot(rows["size"], rows.value, ":", color=shade, label=canvas.literal(name))
    # One member's calibration error can be so large that a linear axis flattens the rest.
    if 0 < 8 * ax.dataLim.ymin < ax.dataLim.ymax:
        ax.set(yscale="log", ylabel=f"{label(metric)} (log)")
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_minor_locator(NullLocator())
        ax.yaxis.set_major_formatter("{x:g}")
    else:
        ax.set_ylim(bottom=0)


def minus_deep(
    ax: Axes,
    results: Results,
    metric: str,
    arms: Sequence[Arm],
    bands: Sequence[float] | None = None,
    styles: Styles | None = None,
) -> None:
    """Each arm minus the deep ensemble of its size. The fractions in `bands`, or all, get one."""
    for arm in arms:
        style = styles[arm] if styles else _line(arm)
        rows = results.rows("differences", arm, metric=metric, against="deep")
        ax.plot(rows["size"], unit(metric) * rows.value, **style)
        if bands is None or arm.fraction in bands:
            low, high = unit(metric) * rows.low, unit(metric) * rows.high
            ax.fill_between(rows["size"], low, high, color=style["color"], alpha=0.15, lw=0)
    canvas.zero(ax)
    _count_members(ax, difference_label(results, metric))


def difference_label(results: Results, metric: str) -> str:
    return label(metric, difference=True, baseline=_short_name(results, DEEP))


def _short_name(results: Results, arm: Arm) -> str:
    return results.manifest.get("baseline", fraction_name(arm.fraction))


def reliability(ax: Axes, results: Results, arm: Arm, papers_sign: bool = False) -> None:
    """Confidence minus accuracy by confidence, at up to four sizes. The paper has the reverse."""
    shade = canvas.styles(results.arms)[arm]["color"]
    sign = -1 if papers_sign else 1
    sizes = sorted({1, min(2, results.members), (results.members + 1) // 2, results.members})
    for size, strength in zip(sizes, np.geomspace(0.2, 1, len(sizes)), strict=True):
        rows = results.rows("reliability", arm, size=size)
        rows = rows[rows["count"] >= rows["count"].sum() / 200]  # emptier bins are noise
        excess = sign * (rows.confidence - rows.accuracy)
        name = "1 member" if size == 1 else f"{size} members"
        ax.plot(rows.confidence, excess, ".-", color=shade, alpha=strength, label=name)
    canvas.zero(ax)
    text = "Accuracy − confidence" if papers_sign else label("gap")
    ax.set(xlabel="Confidence", ylabel=text)


def draws(ax: Axes, results: Results, arms: Sequence[Arm]) -> None:
    """The draws that these arms' samples took, on the line −ln(1 − f)."""
    fractions = np.linspace(min(0.6, *(arm.fraction for arm in arms)), 0.992, 100)
    ax.plot(fractions, -np.log(1 - fractions), color="0.6", linewidth=1)
    styles = canvas.styles(results.arms)
    for arm in arms:
        measured = results.rows("members", arm).draws.mean() / results.manifest["train_images"]
        ax.plot(arm.fraction, measured, **styles[arm])
    ax.set(xlabel="Unique fraction f", ylabel=f"Draws per {results.noun}", ylim=(0, None))


def _line(arm: Arm) -> dict[str, Any]:
    line = canvas.style(arm.fraction)
    if arm.scheme not in ("full", "bootstrap"):
        line |= {"mfc": "white", "linestyle": "--", "label": f"{arm.fraction:g}"}
    return line


def _count_members(ax: Axes, text: str) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    ax.set(xlabel="Members", ylabel=text)
