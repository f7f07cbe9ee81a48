"""Tables that grow an arm at a time, against those that are built at once."""

import json
import shlex
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import SMOKE, houses, train_plan

from bootlib import Arm, BootlibError, Results, Study, claims, cli, metrics, report
from bootlib.book.claims import CLAUSES
from bootlib.results import folder as disk
from bootlib.results import scoring, summaries, tables
from bootlib.study import exports, launch, store

DEEP, CLASSIC = Arm(), Arm("bootstrap")
SEVEN, EIGHT = (Arm("bootstrap", fraction, "steps") for fraction in (0.7, 0.8))


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    """Train in this process, and note the arms."""
    trained = []

    def run(jobs, hardware):
        for job in jobs:
            train_plan(job.plan)
            trained.extend(job.plan.arms)
        return sum(len(job.members) for job in jobs)

    monkeypatch.setattr(launch, "run", run)
    return trained


@pytest.fixture
def bootlib(tmp_path, monkeypatch):
    """Runs a command on a small table, and returns its exit code."""
    monkeypatch.chdir(tmp_path)
    houses().to_csv("houses.csv", index=False)
    study = "--dataset houses.csv --target price --model tree --members 3 --device cpu"

    def run(words):
        verb, *rest = words.split()
        return cli.main([verb, *study.split(), *rest])

    return run


def exported(out="out"):
    return Results.load(f"{out}/laptop/houses.csv")


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != ".lock"]
    return {path.relative_to(folder): path.read_bytes() for path in files}


def forget_summaries(folder):
    """As the releases wrote their tables."""
    manifest = json.loads((folder / "manifest.json").read_text())
    for name in ("arms", "summaries", "blocks", "facts"):
        del manifest[name]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    shutil.rmtree(folder / "summaries")


@pytest.mark.parametrize("seed", range(3))
def test_a_summary_gives_the_interval_that_the_predictions_give(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=1500)
    shared = 2 * np.eye(4)[labels] + rng.normal(size=(1500, 4))
    curves = {
        arm: scoring.curve(arm, metrics.softmax(shared + rng.normal(size=(4, 1500, 4))), labels)
        for arm in "ab"
    }
    kept = {arm: summaries.decode(summaries.encode(curves[arm]), arm) for arm in "ab"}
    for key in curves["a"]:
        found, expected = ((each["a"][key] - each["b"][key]).summary() for each in (kept, curves))
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-9)


def test_tables_built_an_arm_at_a_time_equal_those_built_at_once(trained, tmp_path):
    whole, parts = (tmp_path / name / "smoke/fashion_sample" for name in ("whole", "parts"))
    options = [*SMOKE, "--store", str(trained.store.root), "--out", str(tmp_path / "whole")]
    assert cli.main(["export", *options]) == 0
    for number in np.random.default_rng(0).permutation(len(trained.arms())):
        arm, alone = trained.arms()[number], tmp_path / f"store{number}"
        (alone / "members").mkdir(parents=True)
        for member in trained.plan(arm).all_members():
            shutil.copy(trained.store.path(member.key), alone / "members")
        study = Study("fashion_sample", "smoke", store=alone)
        exports.add(study, study.tabulate(study.finished_arms()), parts)

    at_once, in_turn = Results.load(whole), Results.load(parts)
    for name in tables.REPLICATION:
        assert (parts / f"{name}.csv").read_text() == (whole / f"{name}.csv").read_text(), name
    assert in_turn.manifest == at_once.manifest
    assert contents(parts).keys() == contents(whole).keys()
    verdicts = claims.verdicts(in_turn)
    claimed = [clause for clause in CLAUSES if clause.is_claimed_for(in_turn)]
    assert len(verdicts) == sum(len(clause.budgets) for clause in claimed) > 10
    assert verdicts.equals(claims.verdicts(at_once))


def test_an_export_needs_no_deep_ensemble_and_drops_no_arm(bootlib):
    assert bootlib("train --fraction 0.8 --budget steps --store a") == 0
    assert bootlib("export --fraction 0.8 --store a --out out") == 0
    assert exported().arms == [EIGHT]
    assert bootlib("study --fraction 0.7 --store b") == 0
    assert bootlib("export --fraction 0.7 --store b --out out") == 0
    assert exported().arms == [DEEP, SEVEN, EIGHT]
    against = set(exported().rows("differences", EIGHT).against)
    assert {"deep", "previous_fraction"} <= against
    assert len(exported().manifest["missing_arms"]) == 3


def test_the_manifest_says_where_each_arm_was_trained(tmp_path):
    study = Study(houses(), target="price", model="tree", members=2, device="cpu")
    for arm, device in ((DEEP, "CPU: first"), (CLASSIC, "CPU: second")):
        study.train(arm)
        for member in study.plan().stored(arm):
            study.store.write(replace(member, record=member.record | {"device": device}))
        exports.add(study, study.tabulate([arm]), tmp_path / "out")
    manifest = Results.load(tmp_path / "out").manifest
    assert manifest["device"] == ["CPU: first", "CPU: second"]
    assert [each["device"] for each in manifest["arms"].values()] == [
        ["CPU: first"],
        ["CPU: second"],
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [("--seed 1", "its seed is 0, not 1"), ("--model ridge", "its model"), ("--drop age", "data")],
)
def test_another_study_is_never_joined(bootlib, change, cause, tmp_path, capsys, no_workers):
    assert bootlib("study --fraction 0.7 --out out") == 0
    before = contents(tmp_path / "out")
    no_workers.clear()
    assert bootlib(f"study --fraction 0.8 --out out {change}") == 1
    assert not no_workers
    assert bootlib(f"study --fraction 0.8 {change}") == 0
    capsys.readouterr()
    assert bootlib(f"export --fraction 0.8 --out out {change}") == 1
    assert cause in capsys.readouterr().err
    assert contents(tmp_path / "out") == before


def test_an_estimator_that_changed_under_the_same_recipe_is_never_joined(bootlib, tmp_path, capsys):
    (tmp_path / "m.py").write_text(
        "from pathlib import Path\n"
        "from sklearn.tree import DecisionTreeRegressor\n"
        "class Tree(DecisionTreeRegressor):\n"
        "    def fit(self, x, y):\n"
        f"        self.max_depth = int(Path({str(tmp_path / 'depth')!r}).read_text())\n"
        "        return super().fit(x, y)\n"
    )
    (tmp_path / "depth").write_text("1")
    assert bootlib("study --model m.py:Tree --scheme full --folds 2 --out out") == 0
    (tmp_path / "depth").write_text("4")
    for verb, out in (("study", "--out out"), ("study", ""), ("export", "--out out")):
        words = f"{verb} --model m.py:Tree --fraction 0.7 --folds 2 --store other {out}"
        if verb == "export":  # without its deep ensemble, which would replace the folder's
            for path in list(tmp_path.glob("other/members/*")):
                if store.Store("other").record(path.stem)["arm"]["scheme"] == "full":
                    path.unlink()
        assert bootlib(words) == bool(out)
        assert ("its estimator's first member" in capsys.readouterr().err) == bool(out)
    (tmp_path / "depth").write_text("1")
    assert bootlib("study --model m.py:Tree --fraction 0.7 --folds 2 --out out") == 0

    before = exported()["members"]
    (tmp_path / "depth").write_text("4")
    every_arm = "--model m.py:Tree --fraction 0.7 --folds 2 --store third"
    assert bootlib(f"study {every_arm}") == bootlib(f"export {every_arm} --out out") == 0
    assert "A copy is in" in capsys.readouterr().err
    assert Results.load("out/laptop/houses.csv/replaced-1")["members"].equals(before)
    assert not exported()["members"].rmse.equals(before.rmse)


def test_an_estimator_that_changed_only_on_repeated_rows_is_never_joined(bootlib, tmp_path, capsys):
    study = "study --model sklearn.linear_model:Ridge --out out"
    assert bootlib(f"{study} --fraction 0.7") == 0
    held = exported()
    held["members"].loc[held["members"].scheme == "bootstrap", "rmse"] += 1
    held.save(tmp_path / "out/laptop/houses.csv")
    assert bootlib(f"{study} --fraction 0.8") == 1
    assert "its estimator's first member" in capsys.readouterr().err


def test_the_same_arms_of_another_study_replace_the_tables_and_a_copy_is_kept(bootlib, tmp_path):
    for seed in (0, 1):
        assert bootlib(f"study --fraction 0.7 --seed {seed}") == 0
        assert bootlib(f"export --fraction 0.7 --seed {seed} --out out") == 0
    old = Results.load("out/laptop/houses.csv/replaced-1")
    assert (old.manifest["seed"], exported().manifest["seed"]) == (0, 1)
    assert len(old.summaries) == 2 and old.summaries != exported().summaries
    assert not (tmp_path / "out/laptop/houses.csv/replaced-2").exists()


@pytest.mark.parametrize(
    ("field", "value"),
    [("precision", ["bfloat16"]), ("blocks", "0"), ("versions", [{"trainer": 0}])],
)
def test_arms_trained_or_pooled_otherwise_never_join_and_replace_with_a_copy(
    field, value, tmp_path
):
    study = Study(houses(), target="price", model="tree", members=2, device="cpu")
    study.train(DEEP, CLASSIC)
    exports.add(study, study.tabulate([DEEP]), tmp_path / "out")
    other = study.tabulate([CLASSIC])
    other.manifest[field] = value
    with pytest.raises(BootlibError, match="holds another study"):
        exports.add(study, other, tmp_path / "out")

    exports.add(study, study.tabulate([DEEP]), tmp_path / "out")
    assert not list(tmp_path.glob("out/replaced-*"))  # nothing stood in its way
    before = contents(tmp_path / "out")
    both = study.tabulate([DEEP, CLASSIC])
    both.manifest[field] = value
    exports.add(study, both, tmp_path / "out")
    assert Results.load(tmp_path / "out").manifest[field] == value
    (copy,) = tmp_path.glob("out/replaced-*")
    assert contents(copy) == before


@pytest.mark.parametrize(
    ("change", "copies"),
    [
        ({"precision": ["bfloat16"]}, 1),
        ({"versions": [{"trainer": 0}]}, 1),
        ({"device": ["another CPU"], "compute_seconds": 99}, 0),
    ],
)
def test_a_chapter_trained_otherwise_replaces_its_table_with_a_copy(change, copies, tmp_path):
    study = Study(houses(), target="price", model="tree", members=2, device="cpu")
    trained = {"precision": ["float32"], "versions": [{"trainer": 1}]}
    for value, provenance in enumerate([trained, trained | change]):
        manifest = study.manifest() | {"tables": {"wins": provenance}}
        chapter = Results(manifest, {"wins": pd.DataFrame({"value": [value]})})
        exports.add(study, chapter, tmp_path / "out")
    assert Results.load(tmp_path / "out")["wins"].value[0] == 1
    kept = [Results.load(copy)["wins"].value[0] for copy in tmp_path.glob("out/replaced-*")]
    assert kept == [0] * copies


def test_one_command_trains_what_the_folder_lacks_whatever_became_of_the_store(
    bootlib, monkeypatch, capsys, no_workers
):
    real = exports.add

    def killed_at_the_third(study, new, folder):
        if len(no_workers) == 3:
            raise KeyboardInterrupt
        return real(study, new, folder)

    with monkeypatch.context() as patch:
        patch.setattr(exports, "add", killed_at_the_third)
        assert bootlib("study --store lost --out out") == 130
    shutil.rmtree("lost")
    capsys.readouterr()
    assert bootlib("status --out out") == 0
    assert "6 done, 12 left." in capsys.readouterr().out
    assert bootlib("study --out out --dry-run") == 0
    assert "To train: 12 members" in capsys.readouterr().out

    no_workers.clear()
    assert bootlib("study --out out") == 0
    assert no_workers == exported().arms[2:] and not exported().manifest["missing_arms"]
    assert bootlib("study --store another --out out") == 0
    assert "Trained 0 members" in capsys.readouterr().out


@pytest.mark.parametrize(
    "arms", ["--scheme bayesian", "--scheme subsample bootstrap --fraction 0.5 --budget epochs"]
)
def test_printed_and_recorded_commands_name_their_arms(bootlib, arms, capsys):
    assert bootlib(f"export {arms} --out out") == 1
    suggested = capsys.readouterr().err.rpartition(": bootlib ")[2]
    assert cli.main(shlex.split(suggested)) == 0
    assert bootlib(f"export {arms} --out out") == 0
    assert bootlib("study --fraction 0.8 --out out") == 0
    for command in exported().manifest["command"].split(" && "):
        assert cli.main([*shlex.split(command)[1:], "--out", "again"]) == 0
    assert exported("again").arms == exported().arms
    assert exported("again")["differences"].equals(exported()["differences"])


def test_tables_without_summaries_keep_their_arms(bootlib, tmp_path, capsys):
    assert bootlib("study --fraction 0.7 --out out") == 0
    forget_summaries(tmp_path / "out/laptop/houses.csv")
    before = exported()
    assert bootlib("study --fraction 0.8") == 0
    assert bootlib("export --fraction 0.8 --out out") == 0
    assert "no new arm is compared with them: bootstrap 0.7" in capsys.readouterr().err
    assert exported().rows("differences", SEVEN).equals(before.rows("differences", SEVEN))
    against = set(exported().rows("differences", EIGHT).against)
    assert "deep" in against and "previous_fraction" not in against


def test_a_report_judges_only_the_arms_that_are_compared_with_the_deep_ensemble(bootlib, tmp_path):
    assert bootlib("study --fraction 0.7 --out out") == 0
    forget_summaries(tmp_path / "out/laptop/houses.csv")
    assert bootlib("study --fraction 0.8 --out out") == 0
    report.write(exported(), "report")
    assert list(pd.read_csv("report/tables/answer.csv").fraction) == [0.7]


def test_an_arm_is_not_swapped_under_rows_that_cannot_be_made_again(tmp_path):
    study = Study(houses(), target="price", model="tree", members=2, device="cpu")
    study.run(CLASSIC).save(tmp_path / "out")
    forget_summaries(tmp_path / "out")
    retrained = study.tabulate([DEEP])
    retrained["members"]["rmse"] += 0.01
    with pytest.raises(BootlibError, match="scores otherwise"):
        exports.add(study, retrained, tmp_path / "out")


def test_a_damaged_summary_is_refused_and_an_absent_one_is_not(bootlib, tmp_path):
    assert bootlib("study --fraction 0.7 --out out") == 0
    path = next(tmp_path.glob("out/*/*/summaries/deep-ensemble-*.safetensors"))
    path.write_bytes(path.read_bytes()[:-1] + b"\1")
    with pytest.raises(BootlibError, match="safetensors is damaged"):
        exported()
    before = contents(tmp_path / "out")
    assert bootlib("study --fraction 0.8") == 0
    assert bootlib("export --fraction 0.8 --out out") == 1
    assert contents(tmp_path / "out") == before
    path.unlink()
    assert list(exported().summaries) == [str(SEVEN)]


@pytest.mark.parametrize("verb", ["study", "status", "export"])
def test_the_next_command_finishes_a_killed_save(bootlib, verb, tmp_path, monkeypatch):
    def killed_before_the_move(folder):
        if (folder / disk.INCOMING).exists():
            raise KeyboardInterrupt

    assert bootlib("study --scheme full --out out") == 0
    with monkeypatch.context() as patch:
        patch.setattr(disk, "_move_in", killed_before_the_move)
        assert bootlib("study --fraction 0.7 --out out") == 130
    visible = tmp_path / "out/laptop/houses.csv/members.csv"
    assert set(pd.read_csv(visible).fraction) == {1}
    assert bootlib(f"{verb} --fraction 0.7 --out out") == 0
    assert set(pd.read_csv(visible).fraction) == {1, 0.7}


@pytest.mark.parametrize("fraction", [0.9999999, 0.6320001, 0.1 + 0.2, 2 / 3])
def test_a_fraction_keeps_every_digit(bootlib, fraction):
    arm = Arm("bootstrap", fraction, "steps")
    assert bootlib(f"train --fraction {fraction} --budget steps") == 0
    assert bootlib(f"export --fraction {fraction} --out out") == 0
    assert exported().arms == [arm]  # or the next command would never end
    assert bootlib(f"study --fraction {fraction} --out out") == 0
    assert exported().arms == [DEEP, arm]
    assert str(fraction) in str(arm)


def test_a_chapter_leaves_the_summaries_in_place(bootlib, tmp_path):
    assert bootlib("study --fraction 0.7 --out out") == 0
    before = exported()
    Results(before.manifest, {"extra": before["members"]}).save(tmp_path / "out/laptop/houses.csv")
    assert exported().summaries == before.summaries


@pytest.mark.parametrize("command", ["status", "study", "export --out out", "train"])
def test_a_cached_command_reads_each_member_once(bootlib, command, monkeypatch):
    network = "--model mlp-4 --epochs 1 --fraction 0.7 --budget steps"
    assert bootlib(f"study {network}") == 0
    opened = Counter()
    real = store.safe_open

    def counting(path, *rest):
        opened[path] += 1
        return real(path, *rest)

    monkeypatch.setattr(store, "safe_open", counting)
    assert bootlib(f"{command} {network}") == 0
    assert set(opened.values()) == {1}
    opened.clear()
    Study("houses.csv", target="price", model="mlp-4", epochs=1, members=3).run(SEVEN)
    assert list(opened.values()) == [1] * 6
