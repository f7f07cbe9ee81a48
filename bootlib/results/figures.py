"""The paper's figures, from tables."""

import itertools
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bootlib.members import BUDGETS, CLASSIC, DEEP, FRACTIONS, paper_arms
from bootlib.metrics import CALIBRATION_TERMS
from bootlib.results import canvas, criteria, plots
from bootlib.results.canvas import key, label, unit
from bootlib.results.results import Results
from bootlib.results.wording import fraction_name


def headline(about: Sequence[Results], command: str = "bootlib.figures.headline") -> Figure:
    """Each bootstrap ensemble's accuracy minus the deep ensemble's, at both budgets.

    Parameters
    ----------
    about : list of Results
        One panel each.
    command : str
        What the caption gives as the way to redraw the figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> headline([Results.load("book/results/laptop/mnist")]).savefig(scratch / "headline.pdf")
    """
    figure, axes = canvas.grid(len(about), about, "equal epochs and equal steps", command)
    for ax, results in zip(axes, about, strict=True):
        metric = results.main_metric
        margin = unit(metric) * criteria.margin(results)
        ax.axhspan(-margin, margin, color="0.9", zorder=0)
        canvas.zero(ax)
        where = {"metric": metric, "against": "deep", "size": results.members}
        for budget, offset, fill in (("epochs", -0.13, "white"), ("steps", 0.13, None)):
            for arm in results.family("bootstrap", budget):
                row = results.row("differences", arm, **where)
                canvas.dot(ax, FRACTIONS.index(arm.fraction) + offset, row, unit(metric), mfc=fill)
        ax.set_xticks(range(len(FRACTIONS)), map(fraction_name, FRACTIONS))
        ax.set_xlim(-0.5, len(FRACTIONS) - 0.5)
        ax.set(xlabel="Unique fraction", ylabel=label(metric, difference=True))
        canvas.title(ax, results.title)
    key(axes[0], "equal epochs", marker="o", mfc="white")
    key(axes[0], "equal steps", marker="o")
    key(axes[0], "margin", color="0.9", linewidth=8)
    canvas.legend(figure.subfigs[0])
    return figure


def members(results: Results, command: str = "bootlib.figures.members") -> Figure:
    """The paper's figures 1 and 2: the members as box plots, and their ensemble.

    Parameters
    ----------
    results : Results
        Of any arms.
    command : str
        What the caption gives as the way to redraw the figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> len(members(Results.load("book/results/laptop/mnist")).axes)
    4
    """
    if not set(paper_arms(without_replacement=False)) <= set(results.arms):
        return _members_of_chosen_arms(results, command)
    panels = list(itertools.product(_box_metrics(results), BUDGETS))
    both = "equal epochs and equal steps"
    figure, axes = canvas.grid(len(panels), [results], both, command, height=2.6)
    for ax, (metric, budget) in zip(axes, panels, strict=True):
        plots.boxes(ax, results, metric, [*results.family("bootstrap", budget), DEEP])
        canvas.title(ax, f"{results.title}, equal {budget}")
    for left, right in zip(axes[::2], axes[1::2], strict=True):
        right.sharey(left)
        right.autoscale()
    _box_legend(figure, axes[0])
    return figure


def _members_of_chosen_arms(results: Results, command: str) -> Figure:
    others = [arm for arm in results.arms if arm != DEEP]
    budgets = dict.fromkeys(f"equal {arm.budget}" for arm in others or [DEEP])
    metrics = _box_metrics(results)
    figure, axes = canvas.grid(len(metrics), [results], " and ".join(budgets), command, height=2.6)
    arms = [*others, DEEP]
    is_one_family = len(budgets) == 1 and len({arm.scheme for arm in others}) == 1
    for ax, metric in zip(axes, metrics, strict=True):
        plots.boxes(ax, results, metric, arms)
        canvas.title(ax, results.title)
        if len(others) < 2 or not is_one_family:  # then fractions do not name the arms
            ax.set_xticklabels([str(arm).replace(", ", "\n") for arm in arms], parse_math=False)
            ax.set_xlabel("")
        if len(others) > 1 and not is_one_family:
            ax.tick_params(axis="x", labelrotation=90, labelsize=7)
    _box_legend(figure, axes[0])
    return figure


def _box_metrics(results: Results) -> list[str]:
    return ["accuracy", "ece"] if results.main_metric == "accuracy" else results.scores[:2]


def _box_legend(figure: Figure, ax: Axes) -> None:
    key(ax, "members", marker="s", mfc="white", markersize=9)
    key(ax, "ensemble", marker="*", markersize=11, ls="")
    canvas.legend(figure.subfigs[0])


def curves(
    about: Sequence[Results],
    metrics: Sequence[str] = ("accuracy", "ece"),
    budget: str = "epochs",
    scheme: str = "bootstrap",
    differences: bool = False,
    command: str = "bootlib.figures.curves",
) -> Figure:
    """The paper's figures 3, 4 and 6: metrics against the size of the ensemble.

    Parameters
    ----------
    about : list of Results
        Each gets a panel for each metric.
    metrics : list of str
        Values of the tables' ``metric`` column.
    budget : str
        ``epochs`` or ``steps``.
    scheme : str
        ``bootstrap`` or ``subsample``.
    differences : bool
        Draw paired differences from the deep ensemble, with their intervals.
    command : str
        What the caption gives as the way to redraw the figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> len(curves([Results.load("book/results/laptop/mnist")], ["nll"], "steps").axes)
    1
    """
    if about[0].main_metric == "rmse" and "accuracy" in metrics:  # the default is for classes
        metrics = _box_metrics(about[0])
    panels = [(results, metric) for results in about for metric in metrics]
    if len(metrics) > 2:  # a column for each data set
        panels = [(results, metric) for metric in metrics for results in about]
    figure, axes = canvas.grid(len(panels), about, f"equal {budget}", command, height=2.4)
    for ax, (results, metric) in zip(axes, panels, strict=True):
        arms = results.family(scheme, budget)
        if differences:
            plots.minus_deep(ax, results, metric, arms)
        else:
            plots.by_size(ax, results, metric, arms, floors=[*arms, DEEP])
        canvas.title(ax, results.title)
    canvas.legend(figure.subfigs[0], title=f"Unique fraction of each {scheme}")
    return figure


def calibration(
    results: Results, budget: str = "epochs", command: str = "bootlib.figures.calibration"
) -> Figure:
    """The paper's figure 5: four calibration errors, the signed gap, reliability and the draws.

    Parameters
    ----------
    results : Results
        With the classic bootstrap among its arms.
    budget : str
        ``epochs`` or ``steps``.
    command : str
        What the caption gives as the way to redraw the figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> len(calibration(Results.load("book/results/laptop/cifar100")).axes)
    8
    """
    figure, axes = canvas.grid(8, [results], f"equal {budget}", command, height=2.3)
    names = ("ece", "class_ece", "classic", "deep", "sce", "tace", "gap", "draws")
    panels = dict(zip(names, axes, strict=True))
    arms = results.family("bootstrap", budget)
    for metric in (*CALIBRATION_TERMS, "gap"):
        plots.by_size(panels[metric], results, metric, arms, floors=[*arms, DEEP])
        canvas.title(panels[metric], results.title)
    panels["deep"].sharey(panels["classic"])
    for name, arm in (("classic", CLASSIC), ("deep", DEEP)):
        plots.reliability(panels[name], results, arm, papers_sign=True)
        canvas.title(panels[name], str(arm))
    plots.draws(panels["draws"], results, arms)
    canvas.title(panels["draws"], "Measured, on the line −ln(1 − f)")
    canvas.legend(figure.subfigs[0], title="Unique fraction, and ensemble size")
    return figure
