"""A reader's run beside the book's run of the same study."""

from matplotlib.figure import Figure
from scipy.stats import ttest_ind

from bootlib.members import Arm
from bootlib.results import canvas, manifests, plots, results
from bootlib.results.results import Results
from bootlib.results.wording import METRICS
from bootlib.support.messages import listed


def matching(run: Results) -> Results | None:
    """With its data and recipe. Another seed, precision or number of members is a rerun too."""
    for folder in results.folders(run.name, "ensembles"):
        shipped = Results.load(folder)
        ours, theirs = (_as_a_rerun(each.manifest) for each in (run, shipped))
        if not manifests.difference(theirs, ours) and _common_arms(run, shipped):
            return shipped
    return None


def _as_a_rerun(manifest: manifests.Manifest) -> manifests.Manifest:
    return manifest | {"seed": 0, "members": 0, "recipe": manifest["recipe"] | {"precision": ""}}


def _common_arms(run: Results, shipped: Results) -> list[Arm]:
    return [arm for arm in reversed(run.arms) if arm in shipped.arms]


def beside(run: Results, shipped: Results) -> Figure:
    figure, (axes,) = canvas.panels(1, 2, height=3, sharey=True)
    for ax, whose, each in zip(axes, ("Yours", "The book's"), (run, shipped), strict=True):
        plots.boxes(ax, each, run.main_metric, _common_arms(run, shipped))
        canvas.title(ax, whose)
    return figure


def agreement(run: Results, shipped: Results) -> str:
    """Both have one test set, so only the members' own spread counts: Student's t, all at once."""
    arms = _common_arms(run, shipped)
    scores = [(arm, metric) for arm in arms for metric in run.scores if metric in run["members"]]
    misses = []
    for arm, metric in scores:
        ours, theirs = (each.rows("members", arm)[metric] for each in (run, shipped))
        if ttest_ind(ours, theirs).pvalue < 0.05 / len(scores):
            means = f"{ours.mean():.4f} against {theirs.mean():.4f}"
            misses.append(f"{METRICS[metric]} of {arm} ({means})")
    if misses:
        return f"Your run differs from the book's, in its members' mean {'; '.join(misses)}."
    return (
        f"Your run agrees with the book's: for {listed(map(str, arms))}, no mean score of the "
        "members differs by more than their spread allows, at 95% confidence."
    )
