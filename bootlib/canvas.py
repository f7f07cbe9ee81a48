"""What all figures share: one colour for each fraction, units, intervals and a caption."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from bootlib.members import FRACTIONS
from bootlib.prose import METRICS, fraction_name
from bootlib.results import Results

# Okabe and Ito's palette, which holds for the common kinds of colour blindness.
COLOURS = dict(zip((*FRACTIONS, 1.0), ("#D55E00", "#E69F00", "#009E73", "#56B4E9", "#0072B2", "black"), strict=True))
OTHER = "#CC79A7"
MARKERS = dict(zip(COLOURS, "os^vDP", strict=True))


def colour(fraction: float) -> str:
    return COLOURS.get(fraction, OTHER)


def unit(metric: str) -> int:
    return 100 if metric == "accuracy" else 1


def label(metric: str, difference: bool = False) -> str:
    suffix = (" (points)" if difference else " (%)") * (unit(metric) == 100)
    return METRICS[metric] + " − deep" * difference + suffix


def grid(
    panels: int, about: Sequence[Results], budget: str, command: str, height: float = 2.3
) -> tuple[Figure, list[Axes]]:
    """Panels in two columns, above a caption that says what they show and how to redraw them."""
    columns, rows = min(panels, 2), (panels + 1) // 2
    lines = [*(results.describe() for results in about), f"Budget: {budget}. Redraw: {command}"]
    caption = [part for line in lines for part in textwrap.wrap(line, 116, break_on_hyphens=False)]
    smoke = ", ".join(results.title for results in about if results.manifest["scale"] == "smoke")
    figure = Figure(
        figsize=(7, rows * height + 0.7 + 0.15 * len(caption) + 0.3 * bool(smoke)),
        dpi=150,
        layout=ConstrainedLayoutEngine(hspace=0.05, wspace=0.04),
    )
    parts = figure.add_gridspec(2, height_ratios=[rows * height + 0.6, 0.1 + 0.15 * len(caption)])
    top, bottom = figure.add_subfigure(parts[0]), figure.add_subfigure(parts[1])
    bottom.text(0.01, 0.95, "\n".join(caption), va="top", fontsize=8, color="0.25", parse_math=False)
    if smoke:
        figure.suptitle(
            f"Smoke run, not evidence: {smoke}", color="#B00020", weight="bold", fontsize=10, parse_math=False
        )
    axes = [top.add_subplot(rows, columns, number + 1) for number in range(panels)]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(axis="y", color="0.92")
        ax.set_axisbelow(True)
    return figure, axes


def name(ax: Axes, title: str, x: str, y: str) -> None:
    ax.set_title(title, fontsize=10, parse_math=False)
    ax.set(xlabel=x, ylabel=y)


def key(text: str, **style: Any) -> Line2D:
    style.setdefault("color", "0.3")
    return Line2D([], [], label=text, **style)


def legend(axes: list[Axes], keys: Iterable[Line2D], columns: int = 4) -> None:
    """Above the panels, where it covers no data."""
    assert axes[0].figure
    axes[0].figure.legend(handles=list(keys), loc="outside upper center", ncols=columns, frameon=False, fontsize=9)


def dots(
    ax: Axes, rows: pd.DataFrame, names: Sequence[str] = (), offset: float = 0, scale: float = 1, **style: Any
) -> None:
    """A dot and its interval for each row, in its fraction's colour."""
    style.setdefault("marker", "o")
    for x, row in enumerate(rows.itertuples()):
        shade = OTHER if row.scheme == "bayesian" else colour(row.fraction)
        ax.vlines(x + offset, scale * row.low, scale * row.high, color=shade)
        ax.plot(x + offset, scale * row.value, color=shade, **style)
    ax.set_xticks(range(len(rows)), names or [fraction_name(fraction) for fraction in rows.fraction])
    ax.set_xlim(-0.5, len(rows) - 0.5)


def band(ax: Axes, rows: pd.DataFrame, x: str, shade: str, scale: float = 1, **style: Any) -> None:
    """A line through the rows' values, in a band of their intervals."""
    ax.plot(rows[x], scale * rows.value, color=shade, **style)
    ax.fill_between(rows[x], scale * rows.low, scale * rows.high, color=shade, alpha=0.15, lw=0)


def zero(ax: Axes) -> None:
    ax.axhline(0, color="black", linewidth=0.8, zorder=1)
