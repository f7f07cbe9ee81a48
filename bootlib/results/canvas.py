"""What all figures share: one colour for each fraction, units, intervals and a caption."""

import itertools
import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from bootlib.members import CLASSIC, Arm
from bootlib.results.results import Results
from bootlib.results.wording import METRICS

# Okabe and Ito's palette, which holds for the common kinds of colour blindness.
COLOURS = {0.632: "#D55E00", 0.7: "#E69F00", 0.8: "#009E73", 0.9: "#56B4E9", 0.99: "#0072B2"}
OTHER = "#CC79A7"
MARKERS = {0.632: "o", 0.7: "s", 0.8: "^", 0.9: "v", 0.99: "D", 1: "P"}
# For any other fraction or scheme. The two lengths share no factor, so 56 pairs differ.
SPARE_COLOURS = (OTHER, "#332288", "#999933", "#882255", "#808080", "#117733", "#AA44FF", "#8C510A")
SPARE_MARKERS = ("X", "<", ">", "p", "h", "*", "d")
NARROW_INCHES = 5.2
CAPTION_LINE_INCHES = 0.15


def colour(arm: Any) -> str:
    """Of an arm, or of a table's row."""
    if arm.scheme == "full":
        return "black"
    return COLOURS.get(arm.fraction, OTHER)


def style(fraction: float) -> dict[str, Any]:
    """The colour, marker and name of the ensemble with this unique fraction; 1 is the deep one."""
    names = {1: "deep ensemble", CLASSIC.fraction: "classic bootstrap (0.632)"}
    return {
        "color": "black" if fraction == 1 else COLOURS[fraction],
        "marker": MARKERS[fraction],
        "markersize": 4,
        "label": names.get(fraction, f"{fraction:g}"),
    }


def styles(arms: Iterable[Arm]) -> dict[Arm, dict[str, Any]]:
    """A line's style for each arm, no two alike. The paper's fractions keep the book's."""
    spares = zip(itertools.cycle(SPARE_COLOURS), itertools.cycle(SPARE_MARKERS))
    found: dict[Arm, dict[str, Any]] = {}
    for arm in arms:
        is_the_papers = arm.scheme in ("full", "bootstrap", "subsample") and arm.fraction in MARKERS
        shade, marker = (colour(arm), MARKERS[arm.fraction]) if is_the_papers else next(spares)
        dashes = "--" if arm.scheme == "subsample" else "-"
        look = {"color": shade, "marker": marker, "linestyle": dashes}
        if look in found.values():  # the same sample at another budget
            look["markerfacecolor"] = "white"
        if look in found.values():
            look["color"], look["marker"] = next(spares)
        found[arm] = look
    return found


def unit(metric: str) -> int:
    return 100 if metric == "accuracy" else 1


def label(metric: str, difference: bool = False) -> str:
    text = METRICS[metric]
    if difference:
        text += " − deep"
    if metric == "accuracy":
        text += " (points)" if difference else " (%)"
    return text


def grid(
    panels: int, about: Sequence[Results], budget: str, command: str, height: float = 2.3
) -> tuple[Figure, list[Axes]]:
    """Panels in two columns, above a caption that says what they show and how to redraw them."""
    caption = []
    for line in [*(each.describe() for each in about), f"Budget: {budget}. Redraw: {command}"]:
        caption += textwrap.wrap(line, 110, break_on_hyphens=False)
    smoke = ", ".join(results.title for results in about if results.is_smoke)

    rows = math.ceil(panels / 2)
    heights = [rows * height + 0.6, 0.1 + CAPTION_LINE_INCHES * len(caption)]
    warning_height = 0.3 if smoke else 0
    layout = ConstrainedLayoutEngine(hspace=0.05, wspace=0.04)
    figure = Figure(figsize=(7, sum(heights) + warning_height), dpi=150, layout=layout)
    parts = figure.add_gridspec(2, height_ratios=heights)
    top = figure.add_subfigure(parts[0])
    bottom = figure.add_subfigure(parts[1])
    text = "\n".join(caption)
    bottom.text(0.01, 0.95, text, va="top", fontsize=8, color="0.25", parse_math=False)
    if smoke:
        warning = f"Smoke run, not evidence: {smoke}"
        figure.suptitle(warning, color="#B00020", weight="bold", fontsize=10, parse_math=False)

    axes = [top.add_subplot(rows, min(panels, 2), number + 1) for number in range(panels)]
    for ax in axes:
        _plain(ax)
    return figure, axes


def panels(rows: int, columns: int, height: float, **sharing: Any) -> tuple[Figure, Any]:
    """Axes [rows, columns] in a figure narrow enough for a phone. Its caption is on the page."""
    figure = Figure(figsize=(NARROW_INCHES, height), dpi=160, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing)
    for ax in axes.flat:
        _plain(ax)
    if sharing.get("sharex") is True:
        for ax in axes[:-1].flat:
            ax.xaxis.label.set_visible(False)  # as its ticks' labels are
    return figure, axes


def _plain(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="0.92")
    ax.set_axisbelow(True)


def title(ax: Axes, text: str, **look: Any) -> None:
    ax.set_title(text, fontsize=10, parse_math=False, **look)


def key(ax: Axes, text: str, **look: Any) -> None:
    """An entry in the legend, for what has no line of its own."""
    look.setdefault("color", "0.3")
    ax.plot([], [], label=text, **look)


def legend(figure: Figure | SubFigure, columns: int = 3, title: str | None = None) -> None:
    """One key for each label in any panel, above them all."""
    keys: dict[str, Any] = {}
    found = [ax.get_legend_handles_labels() for ax in figure.axes]
    # The fullest panel sets the order, since another may lack some arms.
    for handles, labels in sorted(found, key=lambda each: -len(each[1])):
        keys.update(zip(labels, handles, strict=True))
    figure.legend(
        keys.values(), keys, loc="outside upper center", ncols=columns, title=title, frameon=False
    )


def dot(ax: Axes, x: float, row: Any, factor: float = 1, **look: Any) -> None:
    look.setdefault("marker", "o")
    ax.vlines(x, factor * row.low, factor * row.high, color=colour(row))
    ax.plot(x, factor * row.value, color=colour(row), **look)


def zero(ax: Axes) -> None:
    ax.axhline(0, color="black", linewidth=0.8, zorder=1)
