"""Table 1 of Lakshminarayanan et al. (2017) again, with the bootstrap column that it lacks."""

from dataclasses import asdict, replace

import pandas as pd

from bootlib.analysis import over_sets, scoring
from bootlib.analysis.tables import Rows
from bootlib.data import catalogue, sources
from bootlib.jobs.plan import Plan
from bootlib.members import CLASSIC, DEEP
from bootlib.messages import BootlibError
from bootlib.study import Study

DATASETS = catalogue.UCI
KINDS = ("tables",)
# Their sections 3.1 and 3.3. Nothing here was tuned.
MEMBERS = 5
PROTOCOL = {"epochs": 40, "batch_size": 100, "lr": 0.1, "schedule": "constant", "variance": True}


def splits(study: Study, at_most: int = 20) -> list[Plan]:
    """The study's plan on each standard split, with seeds of its own."""
    name = study.data.name
    if name not in catalogue.TABLES:
        raise BootlibError(f"This chapter needs a named table: {', '.join(catalogue.TABLES)}.")
    count = 2 if study.is_smoke else min(catalogue.TABLES[name].splits, at_most)
    found = []
    for number in range(count):
        data = sources.standard_split(name, number)
        data = data.subset(study.recipe.train_size, study.recipe.test_size)
        found.append(replace(study.plan(DEEP, CLASSIC), data=data, seed=1000 * study.seed + number))
    return found


def plans(study: Study) -> list[Plan]:
    model = "mlp-100" if study.data.name == "protein" else "mlp-50"
    return [replace(plan.with_model(model, **PROTOCOL), members=MEMBERS) for plan in splits(study)]


def tables(study: Study, plans: list[Plan]) -> Rows:
    scores = {}
    for arm in (DEEP, CLASSIC):
        each = [scoring.scores(plan.predictions(arm), plan.data.test.y) for plan in plans]
        scores[arm] = pd.DataFrame(each)
    comparisons = [
        (DEEP, "nothing", scores[DEEP]),
        (CLASSIC, "nothing", scores[CLASSIC]),
        (CLASSIC, "deep", scores[CLASSIC] - scores[DEEP]),
    ]
    rows = []
    for arm, against, values in comparisons:
        for metric in ("rmse", "nll"):
            where = {"dataset": study.data.name, "splits": len(plans), "metric": metric}
            summary = over_sets.mean(values[metric])
            rows.append(asdict(arm) | where | {"against": against} | summary)
    # The differences stand apart, so that `uci` has one row for each scheme and metric.
    return {
        "uci": [row for row in rows if row["against"] == "nothing"],
        "uci_differences": [row for row in rows if row["against"] == "deep"],
    }
