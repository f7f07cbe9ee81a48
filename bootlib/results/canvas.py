"""What all figures share: one colour for each fraction, units, intervals and a caption."""

import itertools
import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.results.results import Results
from bootlib.results.wording import METRICS, latex

# Okabe and Ito's palette, which holds for the common kinds of colour blindness.
COLOURS = {0.632: "#D55E00", 0.7: "#E69F00", 0.8: "#009E73", 0.9: "#56B4E9", 0.99: "#0072B2"}
OTHER = "#CC79A7"
MARKERS = {0.632: "o", 0.7: "s", 0.8: "^", 0.9: "v", 0.99: "D", 1: "P"}
# For any other fraction or scheme. The two lengths share no factor, so 56 pairs differ.
SPARE_COLOURS = (OTHER, "#332288", "#999933", "#882255", "#808080", "#117733", "#AA44FF", "#8C510A")
SPARE_MARKERS = ("X", "<", ">", "p", "h", "*", "d")
NARROW_INCHES = 5.2


def preferred(setting: Any, ours: Any) -> Any:
    """The user's value of one of matplotlib's settings, if they have changed it."""
    return ours if rcParams[setting] == rcParamsDefault[setting] else rcParams[setting]


def literal(text: str) -> str:
    """Text that matplotlib will draw as it is."""
    if rcParams["text.usetex"]:
        return latex(text)
    return text.replace("$", r"\$") if rcParams["text.parse_math"] else text


def colour(arm: Any) -> str:
    """Of one of the paper's arms, or of a table's row."""
    if arm.scheme == "full":
        return rcParams["text.color"]
    return COLOURS.get(arm.fraction, OTHER)


def style(fraction: float) -> dict[str, Any]:
    """The colour, marker and name of the ensemble with this unique fraction; 1 is the deep one."""
    names = {1: "deep ensemble", CLASSIC.fraction: "classic bootstrap (0.632)"}
    return {
        "color": rcParams["text.color"] if fraction == 1 else COLOURS[fraction],
        "marker": MARKERS[fraction],
        "markersize": 4,
        "label": names.get(fraction, f"{fraction:g}"),
    }


def styles(arms: Iterable[Arm]) -> dict[Arm, dict[str, Any]]:
    """A line's style for each arm, no two alike. The paper's fractions keep the book's."""
    palette = preferred("axes.prop_cycle", None)
    shades = palette.by_key().get("color") if palette else None
    spares = zip(itertools.cycle(shades or SPARE_COLOURS), itertools.cycle(SPARE_MARKERS))
    found: dict[Arm, dict[str, Any]] = {}
    for arm in arms:
        is_the_papers = arm.scheme in ("full", "bootstrap", "subsample") and arm.fraction in MARKERS
        if arm == DEEP or (is_the_papers and not (arm.name or shades)):
            shade, marker = colour(arm), MARKERS[arm.fraction]
        else:
            shade, marker = next(spares)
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


def label(metric: str, difference: bool = False, baseline: str = "deep") -> str:
    text = METRICS[metric]
    if difference:
        text += f" − {baseline}"
    if metric == "accuracy":
        text += " (points)" if difference else " (%)"
    return literal(text)


def grid(panels: int, about: Sequence[Results], command: str | None) -> tuple[Figure, list[Axes]]:
    """Panels in two columns, above a footer that says what they show and how to redraw them.

    A user's `figure.figsize` is the size of one row of panels.
    """
    rows, text_scale = math.ceil(panels / 2), rcParams["font.size"] / 10
    width, height = preferred("figure.figsize", (7, 2.3 * max(text_scale, 1)))
    layout = ConstrainedLayoutEngine(hspace=0.05, wspace=0.04)
    figure = Figure((width, rows * height), dpi=preferred("figure.dpi", 150), layout=layout)
    top = figure.add_subfigure(figure.add_gridspec()[0])
    if command is not None:
        footer = []
        for line in [*(each.describe() for each in about), f"Redraw: {command}"]:
            footer += textwrap.wrap(line, int(15.5 * width / text_scale), break_on_hyphens=False)
        figure.supxlabel("\n".join(map(literal, footer)), x=0.01, ha="left", size=8 * text_scale)
    if smoke := ", ".join(results.title for results in about if results.is_smoke):
        warning = literal(f"Smoke run, not evidence: {smoke}")
        figure.suptitle(warning, color="#B00020", weight="bold", fontsize="medium")

    axes = [top.add_subplot(rows, min(panels, 2), number + 1) for number in range(panels)]
    for ax in axes:
        _plain(ax)
    return figure, axes


def finish(figure: Figure) -> Figure:
    """Give a `grid` the widest legend that fits, and room for its text beside its panels."""
    (top,) = figure.subfigs
    if any(ax.get_legend_handles_labels()[1] for ax in figure.axes):
        for columns in (3, 2, 1):
            top.legends.clear()
            legend(top, columns)
            if top.legends[0].get_window_extent().width < 0.97 * figure.bbox.width:
                break
    if not preferred("figure.figsize", None):
        pixels = sum(each.get_window_extent().height for each in [*top.legends, *figure.texts])
        ticks = [tick for ax in figure.axes for tick in ax.get_xticklabels() if tick.get_rotation()]
        slanted = max((tick.get_window_extent().height for tick in ticks), default=0)
        pixels += slanted * math.ceil(len(figure.axes) / 2)
        figure.set_figheight(figure.get_figheight() + pixels / figure.dpi)
    return figure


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
    if not rcParams["axes.grid"]:
        ax.grid(axis="y", alpha=0.25)
    ax.set_axisbelow(True)


def title(ax: Axes, text: str, **look: Any) -> None:
    ax.set_title(literal(text), fontsize=preferred("axes.titlesize", "medium"), **look)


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
    look = {"marker": "o", "color": colour(row)} | look
    ax.vlines(x, factor * row.low, factor * row.high, color=look["color"])
    ax.plot(x, factor * row.value, **look)


def zero(ax: Axes) -> None:
    ax.axhline(0, color=colour(DEEP), linewidth=0.8, zorder=1)
