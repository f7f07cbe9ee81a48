"""Check shipped tables against members trained afresh."""

import tempfile

import pandas as pd

from bootlib import launch, metrics, tables
from bootlib.inputs import BootlibError
from bootlib.metrics import SCORES
from bootlib.recipes import Recipe
from bootlib.results import Results
from bootlib.study import Study

DEVIATIONS = 4
ROUNDING = 2e-5  # tables keep six digits


def check(shipped: Results, count: int, device: str = "auto", workers: int | None = None) -> pd.DataFrame:
    """A row for each comparison. The members come from different arms, the quickest first."""
    about = shipped.manifest
    arms = sorted(shipped.arms, key=lambda arm: shipped.rows("members", arm).steps.mean())
    with tempfile.TemporaryDirectory() as store:
        study = Study(
            shipped.name, about["scale"], shipped.members, about["seed"], device=device, workers=workers, store=store
        )
        if (study.data.fingerprint, study.recipe) != (about["fingerprint"], Recipe(**about["recipe"])):
            raise BootlibError(
                f"The tables of {shipped.title} come from other data or another recipe than this bootlib's."
            )
        turns = [(turn, number) for turn in range(study.members) for number in range(len(arms))][:count]
        chosen = [study.members_of(arms[number])[(turn + number) % study.members] for turn, number in turns]
        study.store.prepare()
        launch.run(chosen, study.data, study.store, study.hardware)
        trained = [study.store.read(member.key) for member in chosen]
    rows = []
    for member, stored in zip(chosen, trained, strict=True):
        assert stored
        table = shipped.rows("members", member.arm).set_index("member")
        terms = tables.main_terms(metrics.softmax(stored.arrays["logits.test"]), study.data.test.y)
        row, others = table.loc[member.index], table.drop(member.index)
        rows += [(str(member), name, row[name], stored.record[name], 0.0) for name in ("draws", "steps")]
        # The spread leaves out the row under test: a doctored row would widen its own tolerance.
        rows += [(str(member), name, row[name], terms[name].mean(), DEVIATIONS * others[name].std()) for name in SCORES]
    rows += [("tables among themselves", name, 0.0, gap, 0.0) for name, gap in _inconsistencies(shipped).items()]
    checks = pd.DataFrame(rows, columns=["what", "metric", "shipped", "found", "tolerance"])
    return checks.assign(agrees=(checks.shipped - checks.found).abs() <= checks.tolerance + ROUNDING)


def _inconsistencies(shipped: Results) -> dict[str, float]:
    """The largest gaps between the three tables, which say some things twice."""
    keys = ["scheme", "fraction", "budget"]
    levels = shipped["ensembles"].set_index([*keys, "metric", "size"]).value.sort_index()
    means = shipped["members"].groupby(keys)[list(SCORES)].mean().rename_axis(columns="metric").stack()
    stated = shipped.rows("differences", against="deep").set_index(levels.index.names).value
    implied = levels - levels["full"].droplevel([0, 1]).reindex(levels.index.droplevel(keys)).array
    return {"members": (levels.xs(1, level="size") - means).abs().max(), "differences": (stated - implied).abs().max()}
