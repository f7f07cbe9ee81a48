"""The report's own figures. They are narrow, so that their labels can be read on a phone."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bootlib.analysis.results import Results
from bootlib.members import DEEP
from bootlib.report import answer, canvas, comparisons


def differences(results: Results) -> Figure:
    """Each judged arm minus the deep ensemble, with the intervals that the answer rests on."""
    arms, metric = answer.judged_arms(results), results.main_metric
    factor = canvas.unit(metric)
    figure, ((ax,),) = canvas.panels(1, 1, height=1.1 + 0.38 * len(arms))
    for position, row in enumerate(comparisons.gains(results, arms, metric).itertuples()):
        ax.hlines(position, factor * row.low, factor * row.high, color=canvas.colour(row), lw=2)
        ax.plot(factor * row.value, position, "o", color=canvas.colour(row))
    ax.axvline(0, color="black", linewidth=0.8)
    names = [answer.arm_name(results, arm).replace(", ", ",\n") for arm in arms]
    ax.set_yticks(range(len(arms)), names)
    ax.set_ylim(len(arms) - 0.5, -0.5)
    ax.xaxis.set_major_locator(MaxNLocator(4))
    if metric == "rmse":
        ax.set_xlabel("Change in RMSE\n(left of 0, bagging is better)")
    else:
        ax.set_xlabel("Change in accuracy, points\n(right of 0, bagging is better)")
    return figure


def sizes(results: Results) -> Figure:
    metric = results.main_metric
    figure, ((ax,),) = canvas.panels(1, 1, height=3.8)
    for arm in [DEEP, *answer.judged_arms(results)]:
        rows = results.rows("ensembles", arm, metric=metric)
        ax.plot(
            rows["size"],
            canvas.unit(metric) * rows.value,
            color=canvas.colour(arm),
            linestyle="--" if arm.scheme == "subsample" else "-",
            marker=".",
            label=answer.arm_name(results, arm).removesuffix(", equal steps"),
        )
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.set(xlabel="Members", ylabel=canvas.label(metric))
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure
