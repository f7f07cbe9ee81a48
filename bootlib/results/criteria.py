"""The metrics that can decide a report's answer."""

from dataclasses import dataclass

from bootlib.members import DEEP
from bootlib.results.results import Results
from bootlib.support import inputs
from bootlib.support.messages import BootlibError


@dataclass(frozen=True)
class Criterion:
    name: str  # as in the tables
    phrase: str  # as in a sentence
    better: int  # the sign of a change for the better
    is_proper: bool = False  # it rewards the whole predicted distribution, and only the true one


CRITERIA = {
    each.name: each
    for each in (
        Criterion("accuracy", "accuracy", +1),
        Criterion("auc", "ROC AUC", +1),
        Criterion("rmse", "RMSE", -1),
        Criterion("nll", "NLL", -1, is_proper=True),
        Criterion("brier", "the Brier score", -1, is_proper=True),
        Criterion("crps", "CRPS", -1, is_proper=True),
    )
}
MARGIN = 0.01  # of the plain ensemble's score: a smaller gain is taken not to matter
OTHER_NAMES = {"rocauc": "auc", "auroc": "auc", "logloss": "nll", "brierscore": "brier"}


def named(metric: str, classes: int, has_variance: bool) -> Criterion:
    """If it applies to such a study. Regression has no classes."""
    name = inputs.choice("metric", OTHER_NAMES.get(inputs.plain(metric), metric), CRITERIA)
    cause = "the target is a number"
    if classes:
        available = ["accuracy", "nll", "brier", *(["auc"] if classes == 2 else [])]
        cause = f"the target has {classes} classes"
    elif has_variance:
        available = ["rmse", "nll", "crps"]
    else:
        available = ["rmse"]
        if name in ("nll", "crps"):
            cause = "the members predict no variance, which a network does with --variance"
    if name not in available:
        raise BootlibError(
            f"The metric {name} does not apply: {cause}. Choose from {', '.join(available)}."
        )
    return CRITERIA[name]


def chosen(results: Results, metric: str | None = None) -> Criterion:
    if metric is None:
        return CRITERIA[results.main_metric]
    about = results.manifest
    criterion = named(metric, about["classes"], about["recipe"].get("variance", False))
    if criterion not in held(results):
        raise BootlibError(
            f"These tables have no {criterion.phrase}. It needs at least 2 test {results.noun}s of "
            "each class, and tables from an earlier bootlib lack it: run the study again."
        )
    return criterion


def held(results: Results) -> list[Criterion]:
    names = set(results["ensembles"].metric)
    return [criterion for criterion in CRITERIA.values() if criterion.name in names]


def margin(results: Results, metric: str | None = None) -> float:
    """The least gain that matters, in the tables' units."""
    metric = metric or results.main_metric
    if metric in ("accuracy", "auc"):  # 1 point, or a tenth of the deep ensemble's error if less
        return min(MARGIN, (1 - results.value(DEEP, metric)) / 10)
    if metric == "nll" and results.main_metric == "rmse":
        return MARGIN  # its level depends on the target's units; this is 1% of the deviation
    return MARGIN * results.value(DEEP, metric)
