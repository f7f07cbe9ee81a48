"""Table 1 of Lakshminarayanan et al. (2017) again, with the bootstrap column that it lacks."""

from dataclasses import replace

import pandas as pd

from bootlib.book import over_sets
from bootlib.book.chapters import varied
from bootlib.data import catalogue
from bootlib.members import CLASSIC, DEEP, Arm
from bootlib.own.tables import sources
from bootlib.results import scoring
from bootlib.results.tables import Row, Rows
from bootlib.study.plan import Plan
from bootlib.study.study import Study
from bootlib.support.messages import BootlibError

DATASETS = catalogue.UCI
KINDS = ("tables",)
# From their sections 3.1 and 3.3.
MEMBERS = 5
PROTOCOL = {"epochs": 40, "batch_size": 100, "lr": 0.1, "schedule": "constant", "variance": True}
# That constant rate is unstable here, so we also let the rate rise and fall.
PEAK_RATES = (0.1, 0.03, 0.01)
HELD_OUT_SHARE = 0.2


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
    """The printed protocol, and a search for each split's rate within its own training rows."""
    found = []
    for plan in _as_printed(study):
        held_out = round(HELD_OUT_SHARE * len(plan.data.train))
        trial = replace(plan, data=plan.data.subset(None, validation=held_out), arms=(DEEP,))
        found += [plan, *(_at_rate(trial, lr, "trial") for lr in PEAK_RATES)]
    return found


def follow_up(study: Study, rows: Rows) -> list[Plan]:
    """Both arms take the rate that gave the deep ensemble the least held-out NLL."""
    trials = pd.DataFrame(rows["uci_search"])
    best = trials.loc[trials.groupby("split").nll.idxmin()]
    return [
        _at_rate(plan, lr, "chosen") for plan, lr in zip(_as_printed(study), best.lr, strict=True)
    ]


def _as_printed(study: Study) -> list[Plan]:
    model = "mlp-100" if study.data.name == "protein" else "mlp-50"
    found = []
    for number, plan in enumerate(splits(study)):
        setting = {"split": number, "rate": "printed"}
        found.append(replace(plan.with_model(model, **PROTOCOL), members=MEMBERS, setting=setting))
    return found


def _at_rate(plan: Plan, lr: float, role: str) -> Plan:
    return varied(plan, {"rate": role}, lr=lr, schedule="triangle")


def tables(study: Study, plans: list[Plan]) -> Rows:
    def having(role: str) -> list[Plan]:
        return [plan for plan in plans if plan.setting["rate"] == role]

    if chosen := having("chosen"):
        differences = _scores(chosen, CLASSIC) - _scores(chosen, DEEP)
        return {"uci": _levels(chosen), "uci_differences": _rows(chosen, CLASSIC, differences)}
    search = []
    for trial in having("trial"):
        nll = scoring.scores(trial.predictions(DEEP, "validation"), trial.data.validation.y)["nll"]
        search.append({"split": trial.setting["split"], "lr": trial.recipe.lr, "nll": nll})
    return {"uci_printed_rate": _levels(having("printed")), "uci_search": search}


def _levels(plans: list[Plan]) -> list[Row]:
    return [row for arm in (DEEP, CLASSIC) for row in _rows(plans, arm, _scores(plans, arm))]


def _scores(plans: list[Plan], arm: Arm) -> pd.DataFrame:
    return pd.DataFrame(scoring.scores(plan.predictions(arm), plan.data.test.y) for plan in plans)


def _rows(plans: list[Plan], arm: Arm, scores: pd.DataFrame) -> list[Row]:
    """The splits overlap, so their standard error, though customary, is too small."""
    about = arm.to_dict() | {"dataset": plans[0].data.name, "splits": len(plans)}
    return [about | {"metric": name} | over_sets.mean(scores[name]) for name in ("rmse", "nll")]
