"""The paper's figures, from tables."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bootlib import sampling
from bootlib.members import BUDGETS, DEEP, Arm, paper_arms
from bootlib.results import canvas, comparisons, criteria, plots
from bootlib.results.canvas import key, unit
from bootlib.results.metric_terms import CALIBRATION_TERMS
from bootlib.results.results import Results
from bootlib.results.wording import METRICS
from bootlib.support import inputs
from bootlib.support.messages import BootlibError

Arms = Sequence[Arm | str] | None


def headline(
    about: Results | Sequence[Results],
    command: str | None = "bootlib.figures.headline",
    *,
    metrics: Sequence[str] | None = None,
    arms: Arms = None,
) -> Figure:
    """Each whole ensemble minus the deep ensemble, with its 95% interval.

    Parameters
    ----------
    about : Results, or a list of them
        Each gets a panel for each metric.
    command : str or None
        What the footer gives as the way to redraw the figure. None leaves the footer out.
    metrics : list of str, optional
        Values of the tables' ``metric`` column. The default is accuracy, or RMSE.
    arms : list of Arm or str, optional
        The arms to draw beside the deep ensemble, or their names. The default is all.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> headline(Results.load("book/results/laptop/mnist")).savefig(scratch / "headline.pdf")
    """
    about = [about] if isinstance(about, Results) else about
    panels = [
        (results, metric)
        for results in about
        for metric in results.metrics(metrics or [results.main_metric])
    ]
    figure, axes = canvas.grid(len(panels), about, command)
    for ax, (results, metric) in zip(axes, panels, strict=True):
        drawn = _compared(results, _beside_deep(results, arms))
        _differences(ax, results, metric, drawn)
        canvas.title(ax, _title(results, drawn))
    return canvas.finish(figure)


def _differences(ax: Axes, results: Results, metric: str, arms: list[Arm]) -> None:
    """One sample has one place. If it is there at both budgets, they stand side by side."""
    samples = {arm: arm if arm.name else replace(arm, budget="epochs") for arm in arms}
    places = list(dict.fromkeys(samples.values()))
    has_pairs = len(places) < len(arms)
    styles = canvas.styles(results.arms)
    for arm, sample in samples.items():
        row = results.row("differences", arm, metric=metric, against="deep", size=results.members)
        place, shade = places.index(sample), styles[arm]["color"]
        if arm.name or not has_pairs:
            canvas.dot(ax, place, row, unit(metric), color=shade, marker="D")
            continue
        for budget, offset, fill in (("epochs", -0.13, ax.get_facecolor()), ("steps", 0.13, None)):
            if _serves(arm, budget):
                canvas.dot(ax, place + offset, row, unit(metric), color=shade, mfc=fill)
    names = plots.names(results, arms)
    if has_pairs:
        names = [str(each) if each.shared_init else each.title for each in places]
        key(ax, "equal epochs", marker="o", mfc=ax.get_facecolor())
        key(ax, "equal steps", marker="o")
    if metric in criteria.CRITERIA:
        margin = unit(metric) * criteria.margin(results, metric)
        ax.axhspan(-margin, margin, color="0.5", alpha=0.2, lw=0, zorder=0, label="margin")
    canvas.zero(ax)
    plots.name_ticks(ax, places, names)
    ax.set(xlim=(-0.5, len(places) - 0.5), ylabel=plots.difference_label(results, metric))


def members(
    results: Results,
    command: str | None = "bootlib.figures.members",
    *,
    metrics: Sequence[str] | None = None,
    arms: Arms = None,
) -> Figure:
    """The paper's figures 1 and 2: the members as box plots, and their ensemble.

    Parameters
    ----------
    results : Results
        With all of the paper's arms, each budget gets its own panels.
    command, metrics, arms
        As for :func:`headline`. The default metrics are accuracy and ECE, or RMSE and NLL.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> len(members(Results.load("book/results/laptop/mnist")).axes)
    4
    """
    drawn = _beside_deep(results, arms)
    groups = [drawn]
    has_names = any(arm.name for arm in drawn)  # such an arm may train for any time
    if set(paper_arms(without_replacement=False)) <= set(drawn) and not has_names:
        groups = [_beside_deep(results, arms, budget) for budget in BUDGETS]
    names = _metrics(results, metrics)
    for name in names:
        inputs.choice("metric of a member", name, list(results["members"].filter(METRICS)))
    panels = list(itertools.product(names, groups))
    figure, axes = canvas.grid(len(panels), [results], command)
    for ax, (metric, group) in zip(axes, panels, strict=True):
        plots.boxes(ax, results, metric, group)
        canvas.title(ax, _title(results, group))
    if len(groups) == 2:
        for left, right in zip(axes[::2], axes[1::2], strict=True):
            right.sharey(left)
            right.autoscale()
    key(axes[0], "members", marker="s", mfc=axes[0].get_facecolor(), markersize=9)
    key(axes[0], "ensemble", marker="*", markersize=11, ls="")
    return canvas.finish(figure)


def curves(
    about: Results | Sequence[Results],
    metrics: Sequence[str] | None = None,
    budget: str | None = None,
    scheme: str | sampling.Draw | None = None,
    differences: bool = False,
    command: str | None = "bootlib.figures.curves",
    *,
    arms: Arms = None,
) -> Figure:
    """The paper's figures 3, 4 and 6: metrics against the size of the ensemble.

    Parameters
    ----------
    about, metrics, command, arms
        As for :func:`headline`. The default metrics are accuracy and ECE, or RMSE and NLL.
    budget : str, optional
        Draw only the arms at ``epochs``, or at ``steps``.
    scheme : str or callable, optional
        Draw only this scheme's arms.
    differences : bool
        Draw paired differences from the deep ensemble, with their intervals.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> len(curves(Results.load("book/results/laptop/mnist"), ["nll"], "steps").axes)
    1
    """
    about = [about] if isinstance(about, Results) else about
    metrics = _metrics(about[0], metrics)
    panels = [(results, metric) for results in about for metric in metrics]
    if len(metrics) > 2:  # a column for each data set
        panels = [(results, metric) for metric in metrics for results in about]
    figure, axes = canvas.grid(len(panels), about, command)
    for ax, (results, metric) in zip(axes, panels, strict=True):
        drawn = _beside_deep(results, arms, budget)
        if scheme:
            drawn = [arm for arm in drawn if arm == DEEP or arm.scheme == Arm(scheme).scheme]
        styles = plots.lines(results, drawn)
        if differences:
            plots.minus_deep(ax, results, metric, _compared(results, drawn), styles=styles)
        else:
            plots.by_size(ax, results, metric, drawn, floors=drawn, styles=styles)
        canvas.title(ax, results.title)
    return canvas.finish(figure)


def calibration(
    results: Results,
    budget: str | None = None,
    command: str | None = "bootlib.figures.calibration",
    *,
    metrics: Sequence[str] | None = None,
    arms: Arms = None,
) -> Figure:
    """The paper's figure 5: four calibration errors, the signed gap, reliability and the draws.

    Parameters
    ----------
    results : Results
        Of classes. The deep ensemble, the classic bootstrap and named arms have reliability curves.
    budget, command, metrics, arms
        As for :func:`curves`. The default metrics are those five.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> len(calibration(Results.load("book/results/laptop/cifar100")).axes)
    8
    """
    metrics = results.metrics(metrics or [*CALIBRATION_TERMS, "gap"])
    drawn = _beside_deep(results, arms, budget)
    has_curves = "reliability" in results.tables
    curved = [arm for arm in drawn if has_curves and len(results.rows("reliability", arm))]
    bootstraps = [arm for arm in drawn if arm.scheme == "bootstrap"]
    figure, axes = canvas.grid(len(metrics) + len(curved) + bool(bootstraps), [results], command)
    # As in the paper, the reliability curves come second.
    of_reliability = axes[min(len(metrics), 2) :][: len(curved)]
    others = [ax for ax in axes if ax not in of_reliability]
    for ax, metric in zip(others, metrics, strict=False):
        plots.by_size(ax, results, metric, drawn, floors=drawn, styles=plots.lines(results, drawn))
        canvas.title(ax, results.title)
    for ax, arm in zip(of_reliability, curved, strict=True):
        ax.sharey(of_reliability[0])
        plots.reliability(ax, results, arm, papers_sign=True)
        canvas.title(ax, results.label(arm))
    if bootstraps:
        plots.draws(others[-1], results, bootstraps)
        canvas.title(others[-1], "Measured, on the line −ln(1 − f)")
    return canvas.finish(figure)


def _beside_deep(results: Results, arms: Arms, budget: str | None = None) -> list[Arm]:
    """The arms to draw, with the deep ensemble last."""
    others = [arm for arm in results.chosen(arms) if arm != DEEP]
    if budget:
        others = [arm for arm in others if _serves(arm, inputs.choice("budget", budget, BUDGETS))]
    return [*others, DEEP] if DEEP in results.arms else others


def _title(results: Results, arms: list[Arm]) -> str:
    return results.title + plots.common_budget(results, arms)


def _serves(arm: Arm, budget: str) -> bool:
    return arm.serves_both_budgets or arm.budget == budget


def _compared(results: Results, arms: list[Arm]) -> list[Arm]:
    others = [arm for arm in arms if arm != DEEP]
    for arm in others:
        if not comparisons.is_compared(results, arm):
            raise BootlibError(f"These tables do not compare {arm} with the deep ensemble.")
    return others


def _metrics(results: Results, wanted: Sequence[str] | None) -> list[str]:
    usual = ["accuracy", "ece"] if results.main_metric == "accuracy" else results.scores[:2]
    return results.metrics(wanted or usual)
