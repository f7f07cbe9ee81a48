"""The panels of the paper's figures. The book's pages and `bootlib.figures` lay them out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from bootlib.members import DEEP, FRACTIONS, Arm
from bootlib.metrics import CALIBRATION_TERMS
from bootlib.results import canvas
from bootlib.results.canvas import colour, label, unit
from bootlib.results.results import Results
from bootlib.results.wording import fraction_name


def boxes(ax: Axes, results: Results, metric: str, arms: Sequence[Arm]) -> None:
    """A box for each arm's members, a star for their ensemble, and a line at the deep one's."""
    for position, (arm, style) in enumerate(canvas.styles(arms).items()):
        shade = style["color"]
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
    ax.set_xticks(range(len(arms)), [fraction_name(arm.fraction) for arm in arms], fontsize=9)
    ax.set(xlabel="Unique fraction", ylabel=label(metric))


def scores(ax: Axes, results: Results, metric: str, styles: dict[Arm, dict[str, Any]]) -> None:
    """The metric against the number of members, with a line in each arm's style."""
    for arm, style in styles.items():
        rows = results.rows("ensembles", arm, metric=metric)
        look: dict[str, Any] = {"markersize": 4} | style
        ax.plot(rows["size"], unit(metric) * rows.value, **look)
    _count_members(ax, label(metric))


def by_size(
    ax: Axes, results: Results, metric: str, arms: Sequence[Arm], floors: Sequence[Arm] = ()
) -> None:
    """Those lines in the paper's styles, for these arms and the deep ensemble.

    The arms in `floors` also get the error that they would have if perfectly calibrated.
    There are no bands, which would mostly show the test set's noise that the arms share.
    """
    scores(ax, results, metric, {arm: _line(arm) for arm in [*arms, DEEP]})
    if metric == "gap":
        canvas.zero(ax)
    if metric not in CALIBRATION_TERMS:
        return
    for arm in floors:
        if len(rows := results.rows("floors", arm, metric=metric)):
            name = f"{fraction_name(arm.fraction)} if calibrated"
            ax.plot(rows["size"], rows.value, ":", color=colour(arm), label=name)
    # One member's calibration error can be so large that a linear axis flattens the rest.
    if 0 < 8 * ax.dataLim.ymin < ax.dataLim.ymax:
        ax.set(yscale="log", ylabel=f"{label(metric)} (log)")
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_minor_locator(NullLocator())
        ax.yaxis.set_major_formatter("{x:g}")
    else:
        ax.set_ylim(bottom=0)


def minus_deep(
    ax: Axes, results: Results, metric: str, arms: Sequence[Arm], bands: Sequence[float] = FRACTIONS
) -> None:
    """Each arm minus the deep ensemble of its size. The fractions in `bands` get intervals."""
    for arm in arms:
        rows = results.rows("differences", arm, metric=metric, against="deep")
        ax.plot(rows["size"], unit(metric) * rows.value, **_line(arm))
        if arm.fraction in bands:
            low, high = unit(metric) * rows.low, unit(metric) * rows.high
            ax.fill_between(rows["size"], low, high, color=colour(arm), alpha=0.15, lw=0)
    canvas.zero(ax)
    _count_members(ax, label(metric, difference=True))


def reliability(ax: Axes, results: Results, arm: Arm, papers_sign: bool = False) -> None:
    """Confidence minus accuracy by confidence, at up to four sizes. The paper has the reverse."""
    sign = -1 if papers_sign else 1
    sizes = sorted({1, min(2, results.members), (results.members + 1) // 2, results.members})
    for size, strength in zip(sizes, np.geomspace(0.2, 1, len(sizes)), strict=True):
        rows = results.rows("reliability", arm, size=size)
        rows = rows[rows["count"] >= rows["count"].sum() / 200]  # emptier bins are noise
        excess = sign * (rows.confidence - rows.accuracy)
        name = "1 member" if size == 1 else f"{size} members"
        ax.plot(rows.confidence, excess, ".-", color=colour(arm), alpha=strength, label=name)
    canvas.zero(ax)
    text = "Accuracy − confidence" if papers_sign else label("gap")
    ax.set(xlabel="Confidence", ylabel=text)


def draws(ax: Axes, results: Results, arms: Sequence[Arm]) -> None:
    """The draws that these arms' samples took, on the line −ln(1 − f)."""
    fractions = np.linspace(0.6, 0.992, 100)
    ax.plot(fractions, -np.log(1 - fractions), color="0.6", linewidth=1)
    for arm in arms:
        measured = results.rows("members", arm).draws.mean() / results.manifest["train_images"]
        ax.plot(arm.fraction, measured, color=colour(arm), marker=canvas.MARKERS[arm.fraction])
    ax.set(xlabel="Unique fraction f", ylabel=f"Draws per {results.noun}", ylim=(0, None))


def _line(arm: Arm) -> dict[str, Any]:
    line = canvas.style(arm.fraction)
    if arm.scheme not in ("full", "bootstrap"):
        line |= {"mfc": "white", "linestyle": "--", "label": f"{arm.fraction:g}"}
    return line


def _count_members(ax: Axes, text: str) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(10, integer=True))
    ax.set(xlabel="Members", ylabel=text)
