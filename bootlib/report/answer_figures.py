"""The report's own figures. They are narrow, so that their labels can be read on a phone."""

import math

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bootlib.members import DEEP
from bootlib.report import canvas, plots
from bootlib.report.standings import Standings


def differences(standings: Standings) -> Figure:
    """Each judged arm minus the plain ensemble, with the intervals that the answer rests on."""
    arms = standings.judged
    styles = canvas.styles(arms)
    figure, ((ax,),) = canvas.panels(1, 1, height=1.1 + 0.38 * len(arms))
    for position, (arm, change) in enumerate(standings.changes.items()):
        ax.hlines(position, change.low, change.high, color=styles[arm]["color"], lw=2)
        ax.plot(change.value, position, **styles[arm])
    ax.axvline(0, color="black", linewidth=0.8)
    names = [standings.name(arm).replace(", ", ",\n") for arm in arms]
    ax.set_yticks(range(len(arms)), names, parse_math=False)
    ax.set_ylim(len(arms) - 0.5, -0.5)
    ax.xaxis.set_major_locator(MaxNLocator(4))
    unit = ", points" if standings.factor == 100 else ""
    side = "right" if standings.criterion.better > 0 else "left"
    ax.set_xlabel(f"Change in {standings.criterion.phrase}{unit}\n({side} of 0, bagging is better)")
    return figure


def sizes(standings: Standings) -> Figure:
    arms = [DEEP, *standings.judged]
    figure, ((ax,),) = canvas.panels(1, 1, height=3.2 + 0.2 * math.ceil(len(arms) / 2))
    plots.scores(ax, standings.results, standings.criterion.name, canvas.styles(arms))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    names = [standings.name(arm) for arm in arms]
    legend = figure.legend(
        ax.lines, names, loc="outside upper center", ncols=2, frameon=False, fontsize=9
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
