"""Check shipped tables against members trained afresh."""

import tempfile
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from bootlib import metrics
from bootlib.members import Arm, Member
from bootlib.results import metric_terms
from bootlib.results.results import ARM_COLUMNS, Results
from bootlib.study import cost, launch
from bootlib.study.plan import Job, Plan
from bootlib.study.study import Study
from bootlib.support.messages import BootlibError, counted, duration

DEVIATIONS = 4
ROUNDING = 2e-5  # tables keep six digits


class Check(NamedTuple):
    what: str
    metric: str
    shipped: float
    found: float
    tolerance: float = 0.0


def check(
    shipped: Results, count: int, device: str, workers: int | None, tell_cost: bool = False
) -> pd.DataFrame:
    """A row for each comparison, and whether it `agrees`."""
    about = shipped.manifest
    with tempfile.TemporaryDirectory() as store:
        study = Study(
            shipped.name,
            about["scale"],
            shipped.members,
            about["seed"],
            device=device,
            workers=workers,
            store=store,
            precision=about["recipe"].get("precision"),
        )
        same_data = study.data.fingerprint == about["fingerprint"]
        if not same_data or study.recipe.to_dict() != about["recipe"]:
            raise BootlibError(
                f"The tables of {shipped.title} come from other data or another recipe than "
                "this bootlib's."
            )
        plan = study.plan(*shipped.arms)
        chosen = [plan.members_of(arm)[index] for arm, index in _choose(shipped)[:count]]
        job = Job(plan, chosen)
        if tell_cost:  # timed here, since the shipped members may be from a far quicker machine
            time = duration(cost.seconds([job], study.hardware) or 0)
            print(
                f"Retraining {counted(len(chosen), 'member')} will take about {time} on "
                f"{study.hardware}. For less, lower --count or give a smaller --scale.",
                flush=True,
            )
        plan.store.prepare()
        launch.run([job], study.hardware)
        rows = [row for member in chosen for row in _compare(shipped, plan, member)]
    checks = pd.DataFrame([*rows, *_consistency(shipped)])
    distance = (checks.shipped - checks.found).abs()
    return checks.assign(agrees=distance <= checks.tolerance + ROUNDING)


def _choose(shipped: Results) -> list[tuple[Arm, int]]:
    """The arms take turns, the quickest first, and each starts at another member."""
    arms = sorted(shipped.arms, key=lambda arm: shipped.rows("members", arm).steps.mean())
    return [
        (arm, (turn + position) % shipped.members)
        for turn in range(shipped.members)
        for position, arm in enumerate(arms)
    ]


def _compare(shipped: Results, plan: Plan, member: Member) -> Iterator[Check]:
    stored = plan.store.read(member.key)
    assert stored
    table = shipped.rows("members", member.arm).set_index("member")
    row = table.loc[member.index]
    yield Check(str(member), "draws", row.draws, stored.record["draws"])
    yield Check(str(member), "steps", row.steps, stored.record["steps"])
    others = table.drop(member.index)  # or a doctored row would widen its own tolerance
    terms = metric_terms.main_terms(stored.predictions("test"), plan.data.test.y)
    for name in metrics.SCORES:
        tolerance = DEVIATIONS * others[name].std()
        yield Check(str(member), name, row[name], terms[name].mean(), tolerance)


def _consistency(shipped: Results) -> Iterator[Check]:
    """The largest gaps between the three tables, which say some things twice."""
    levels = shipped["ensembles"]

    members = shipped["members"].melt(ARM_COLUMNS, list(metrics.SCORES), var_name="metric")
    means = members.groupby([*ARM_COLUMNS, "metric"]).value.mean()
    singles = levels[levels["size"] == 1].set_index([*ARM_COLUMNS, "metric"]).value
    yield Check("tables among themselves", "members", 0, (singles - means).abs().max())

    deep = levels[levels.scheme == "full"]
    paired = levels.merge(deep, on=["size", "metric"], suffixes=("", "_deep"))
    paired = paired.set_index([*ARM_COLUMNS, "size", "metric"])
    stated = shipped.rows("differences", against="deep").set_index(paired.index.names).value
    implied = paired.value - paired.value_deep
    if len(stated):  # a single arm has none
        yield Check("tables among themselves", "differences", 0, (stated - implied).abs().max())
