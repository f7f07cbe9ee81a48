from dataclasses import replace

import pandas as pd
import pytest

from bootlib import Arm, Results
from bootlib.data import catalogue
from bootlib.members import Member, paper_arms
from bootlib.results import results
from bootlib.study import settings


@pytest.mark.parametrize(
    "folder",
    # The views' tables are made from predictions, and name no recipe.
    sorted(set(results.SHIPPED.glob("*/*")) - set(results.SHIPPED.glob("ideas/*_views"))),
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_shipped_tables_match_the_code(folder):
    shipped = Results.load(folder)
    about = shipped.manifest
    is_idea = folder.parent.name == "ideas"
    kind, dataset = folder.parent.name, folder.name.split("_")[0] if is_idea else folder.name
    scale = {"strong": "gpu", "ideas": "converged"}.get(kind, kind)
    recipe = settings.usual(scale, dataset, dataset in catalogue.TABLES)
    if kind == "strong":
        recipe = replace(recipe, epochs=60)
    recipe = replace(recipe, precision=about["recipe"].get("precision", "auto"))
    assert about["recipe"] == recipe.to_dict()
    assert about["checksums"].keys() == shipped.tables.keys()
    assert shipped.summaries.keys() == about.get("summaries", {}).keys()
    assert len(list(folder.glob("summaries/*"))) == len(shipped.summaries)
    assert {path.name for path in folder.iterdir()} - {"summaries", "logits", ".lock"} == {
        "manifest.json",
        *(f"{table}.csv" for table in shipped.tables),
    }
    if "members" not in shipped.tables or is_idea:
        return
    arms = paper_arms(folder.name.startswith("cifar"))
    assert shipped.arms == [arm for arm in arms if str(arm) not in about.get("missing_arms", [])]
    for row in shipped["members"].itertuples():
        arm = Arm(row.scheme, row.fraction, row.budget)
        assert (
            row.key
            == Member(
                recipe, about["fingerprint"], about["train_images"], arm, about["seed"], row.member
            ).key
        )


def test_shipped_tables_are_small():
    assert 0 < sum(path.stat().st_size for path in results.SHIPPED.rglob("*.csv")) < 10e6
    summaries = results.SHIPPED.parent.rglob("*.safetensors")
    assert sum(path.stat().st_size for path in summaries) < 20e6


def test_an_untrained_arm_with_one_initialisation_has_no_rows():
    shipped = Results.load(results.SHIPPED / "laptop/mnist")
    assert len(shipped.rows("members", Arm("bootstrap"))) == 10
    assert shipped.rows("members", Arm("bootstrap", shared_init=True)).empty


def test_saving_another_study_leaves_none_of_the_old_tables(smoke, tmp_path):
    extra = Results(
        smoke.manifest | {"tables": {"shift": {}}}, {"shift": pd.DataFrame({"value": [1]})}
    )
    for each in (smoke, extra, smoke):
        each.save(tmp_path)
    assert Results.load(tmp_path).tables.keys() == {*smoke.tables, "shift"}
    Results(smoke.manifest | {"seed": 1}, smoke.tables).save(tmp_path)
    assert not (tmp_path / "shift.csv").exists()
