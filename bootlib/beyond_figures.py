"""The second part's figures, from tables. Each function returns a matplotlib Figure."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bootlib import answers, canvas, shift
from bootlib.beyond import BOOTSTRAPS, PAIR, SHARED, THINNED, WEIGHTED
from bootlib.canvas import colour, dots, key, label, unit
from bootlib.members import CLASSIC, DEEP
from bootlib.prose import effect
from bootlib.results import Results

STEPS = "equal steps"
HOLLOW: dict[str, Any] = {"mfc": "white"}


def _pair() -> list[Line2D]:
    return [key(str(arm), color=colour(arm.fraction), marker="o") for arm in PAIR]


def mechanism(about: Sequence[Results], command: str) -> Figure:
    figure, axes = canvas.grid(2 * len(about), about, STEPS, command)
    for ax, (results, metric) in zip(axes, ((r, m) for r in about for m in ("accuracy", "nll")), strict=True):
        rows = results.rows("mechanism", WEIGHTED, THINNED, CLASSIC, metric=metric, against="deep")
        dots(ax, rows, ["weights\nonly", "missing\npoints only", "both"], scale=unit(metric))
        canvas.zero(ax)
        canvas.name(ax, results.title, "", label(metric, difference=True))
    return figure


def diversity(results: Results, command: str) -> Figure:
    figure, axes = canvas.grid(6, [results], STEPS, command)
    for learner, left, right in zip(answers.LEARNERS, axes[::2], axes[1::2], strict=True):
        arms = [*BOOTSTRAPS, DEEP, *(reversed(SHARED) if learner == "network" else ())]
        names = [("all" if arm.fraction == 1 else f"{arm.fraction:g}"[1:]) + "*" * arm.shared_init for arm in arms]
        rows = results.rows("diversity", *arms, learner=learner, against="nothing")
        dots(left, rows[rows.metric == "member_brier"], names, **HOLLOW)
        dots(left, rows[rows.metric == "brier"], names)
        dots(right, rows[rows.metric == "disagreement"], names, marker="s")
        for ax, text in ((left, "Brier score"), (right, "Disagreement")):
            ax.tick_params(axis="x", labelsize=8)
            canvas.name(ax, f"{results.title}, {learner}s", "Unique fraction", text)
    keys = [key("mean member", marker="o", **HOLLOW), key("ensemble", marker="o"), key("* one initialisation", ls="")]
    canvas.legend(axes, keys)
    return figure


def corruptions(results: Results, command: str) -> Figure:
    figure, axes = canvas.grid(6, [results], STEPS, command, 2.1)
    for metric, left, right in zip(("accuracy", "nll", "ece"), axes[::2], axes[1::2], strict=True):
        for ax, arm, against in ((left, DEEP, "nothing"), (left, CLASSIC, "nothing"), (right, CLASSIC, "deep")):
            rows = results.rows("shift", arm, metric=metric, against=against, corruption=["none", "mean"])
            canvas.band(ax, rows, "severity", colour(arm.fraction), unit(metric), marker="o", ms=4)
            canvas.name(ax, results.title, "Severity", label(metric, difference=ax is right))
        for name in shift.CORRUPTIONS:
            rows = results.rows("shift", CLASSIC, metric=metric, against="deep", corruption=["none", name])
            right.plot(rows.severity, unit(metric) * rows.value, color="0.6", linewidth=0.7, zorder=1)
        canvas.zero(right)
    canvas.legend(axes, [*_pair(), key("one corruption", color="0.6", lw=0.7)])
    return figure


def detection(about: Sequence[Results], command: str) -> Figure:
    figure, axes = canvas.grid(2 * len(about), about, STEPS, command)
    for ax, (results, measure) in zip(axes, ((r, m) for r in about for m in shift.MEASURES), strict=True):
        for arm, offset in zip(PAIR, (-0.1, 0.1), strict=True):
            rows = results.rows("ood", arm, metric=[f"{measure}/{score}" for score in shift.SCORES], against="nothing")
            dots(ax, rows, [score.replace("_", "\n") for score in shift.SCORES], offset)
        canvas.name(ax, answers.detection_title(results), "", shift.MEASURES[measure])
    canvas.legend(axes, _pair())
    return figure


def temperature(about: Sequence[Results], command: str) -> Figure:
    figure, axes = canvas.grid(2 * len(about), about, STEPS, command)
    for results, left, right in zip(about, axes[::2], axes[1::2], strict=True):
        rows = results.rows("temperature", *BOOTSTRAPS, metric="nll", against="deep")
        dots(left, rows[rows.stage == "before"], offset=-0.13, **HOLLOW)
        dots(left, rows[rows.stage == "after"], offset=0.13)
        canvas.zero(left)
        canvas.name(left, results.title, "Unique fraction", label("nll", difference=True))
        dots(right, results.rows("temperature", *BOOTSTRAPS, metric="worth"))
        right.set_ylim(0.5, results.members + 0.5)
        canvas.name(right, results.title, "Unique fraction", "Worth in deep members")
    canvas.legend(axes, [key("before scaling", marker="o", **HOLLOW), key("after scaling", marker="o")])
    return figure


def out_of_bag(results: Results, command: str) -> Figure:
    figure, axes = canvas.grid(4, [results], STEPS, command)
    styles = {"unscaled": (-0.2, {"marker": "x"}), "raw": (0, HOLLOW), "adjusted": (0.2, {})}
    panels = {
        "error": ("Accuracy: the estimate's error", "Estimate − test (points)"),
        "bias": ("Accuracy: the part due to few voters", "Bias (points)"),
        "nll_excess": ("Temperature", "NLL − held-out scaling"),
    }
    for ax, (measure, (title, text)) in zip(axes, panels.items(), strict=False):
        for kind, (offset, style) in reversed(styles.items()):  # a kind that has every fraction sets the ticks last
            if len(rows := results.rows("out_of_bag", *BOOTSTRAPS, metric=f"{measure}_{kind}", labels="real")):
                dots(ax, rows, (), offset, 1 if measure == "nll_excess" else 100, **style)
        canvas.zero(ax)
        canvas.name(ax, f"{results.title}\n{title}", "Unique fraction", text)
    dots(axes[3], results.rows("out_of_bag", *BOOTSTRAPS, metric="coverage", labels="real"), scale=100, marker="s")
    canvas.name(axes[3], f"{results.title}\nPoints that have a voter", "Unique fraction", "Coverage (%)")
    canvas.legend(axes, [key(kind, **{"marker": "o"} | style) for kind, (_, style) in styles.items()])
    return figure


def regimes(results: Results, command: str) -> Figure:
    figure, (ax,) = canvas.grid(1, [results], STEPS, command, 3.4)
    cells = answers.cells(results)
    values = cells.pivot(index="noise", columns="train_size", values="value")
    reach = 1.6 * values.abs().max(axis=None)  # keeps the cells light enough to read
    ax.imshow(values, cmap="PuOr", vmin=-reach, vmax=reach, origin="lower", aspect="auto")
    for row in cells.itertuples():
        position = values.columns.get_loc(row.train_size), values.index.get_loc(row.noise)
        ax.text(*position, effect(row).replace(" [", "\n[") + f"\n{row.outcome}", ha="center", va="center", fontsize=9)
    ax.set_xticks(range(values.shape[1]), [f"{size:,}" for size in values.columns])
    ax.set_yticks(range(values.shape[0]), [f"{noise:.0%}" for noise in values.index])
    ax.grid(False)
    title = f"{results.title}: accuracy of the classic bootstrap minus the deep ensemble's"
    canvas.name(ax, title, "Training images", "Wrong labels")
    return figure
