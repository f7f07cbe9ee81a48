import json
import shutil

import numpy as np
import pytest
import torch
from helpers import SMOKE, houses, run, trained_here
from sklearn.metrics import accuracy_score, log_loss

from bootlib import Arm, Results, claims, cli
from bootlib.study import launch, worker


@pytest.mark.slow
def test_train_reuses_what_the_store_has():
    first, second = (
        run("train", *SMOKE, "--fraction", "0,7", "--members", members, "--json")
        for members in (2, 4)
    )
    assert json.loads(first.stdout).keys() == {
        "accuracy",
        "nll",
        "brier",
        "ece",
        "trained",
        "reused",
    }
    summary = json.loads(second.stdout)
    assert (summary["trained"], summary["reused"]) == (2, 2)
    assert summary["accuracy"] > 0.6
    assert "Training 2 of 4 members" in second.stderr
    assert "\r" not in second.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--fraction 0", "fraction must be"),
        ("--fraction 1.5", "fraction must be"),
        ("--fraction nan", "fraction must be"),
        ("--fraction 70", "Did you mean 0.7?"),
        ("--members 0", "members must be"),
        ("--workers 0", "workers must be"),
        ("--seed -1", "seed must be"),
        ("--dataset cifar11", "Unknown dataset"),
        ("--dataset nowhere.npz", "nowhere.npz does not exist"),
        ("--scheme bagging", "Unknown scheme"),
        ("--scale huge", "Unknown scale"),
        ("--budget time", "Unknown budget"),
        ("--model resnet", "Unknown model"),
        ("--batch-size 1", "batch_size must be"),
        ("--validation 99999", "validation is 99999"),
        ("--train-size 7000", "there are 6,000"),
        ("--train-size 5", "fewer images than the 10 classes"),
        pytest.param(
            "--device cuda",
            "sees no GPU",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="has a GPU"),
        ),
    ],
)
def test_bad_input_stops_before_training(words, message, capsys, tmp_path):
    assert cli.main(["train", *SMOKE, *words.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "store").exists()


def test_status_dry_run_and_export_of_a_partial_study(trained, capsys, tmp_path):
    options = [*SMOKE, "--store", str(trained.store.root), "--members", "4"]
    assert cli.main(["status", *options]) == 0
    assert "45 done, 15 left." in capsys.readouterr().out
    assert cli.main(["study", *options, "--dry-run"]) == 0
    out = capsys.readouterr().out
    assert all(part in out for part in ("To train: 15 members", "GB", "hours"))
    assert cli.main(["export", *options, "--out", str(tmp_path / "out")]) == 1
    err = capsys.readouterr().err
    assert "lacks member 3" in err
    assert err.strip().endswith(f"--members 4 --store {trained.store.root}")
    assert not (tmp_path / "out").exists()
    assert cli.main(["export", *options]) == 1  # a changed study must not replace the book's tables
    assert "--out" in capsys.readouterr().err
    assert cli.main(["status", "--store", str(trained.store.root)]) == 0
    assert "fashion_sample, cnn-16-32-64, 300 examples" in capsys.readouterr().out


def test_exported_tables_agree_with_scikit_learn(trained, tmp_path):
    assert (
        cli.main(["export", *SMOKE, "--store", str(trained.store.root), "--out", str(tmp_path)])
        == 0
    )
    exported, arm = Results.load(tmp_path / "smoke/fashion_sample"), Arm("bootstrap", 0.9, "steps")
    probs, labels = trained.predictions(arm)[0], trained.data.test.y
    assert exported.value(arm, "nll") == pytest.approx(log_loss(labels, probs.mean(0)), rel=1e-5)
    alone = [accuracy_score(labels, member.argmax(1)) for member in probs]
    np.testing.assert_allclose(exported.rows("members", arm).accuracy, alone, rtol=1e-5)
    difference = exported.rows(
        "differences", arm, metric="nll", size=3, against="deep"
    ).value.item()
    assert difference == pytest.approx(
        exported.value(arm, "nll") - exported.value(Arm(), "nll"), abs=1e-5
    )
    assert len(exported["members"]) == 45


def test_slurm_flag_without_slurm(monkeypatch, capsys):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert cli.main(["study", *SMOKE, "--slurm"]) == 1
    assert "--slurm needs Slurm" in capsys.readouterr().err


def test_an_export_takes_the_finished_arms_and_names_the_others(tmp_path, capsys):
    trained_here("fashion_sample", "smoke")
    assert cli.main(["export", *SMOKE, "--out", str(tmp_path)]) == 0
    assert "not finished: bootstrap 0.7, equal epochs;" in capsys.readouterr().err
    exported = Results.load(tmp_path / "smoke/fashion_sample")
    assert exported.arms == [Arm(), Arm("bootstrap")]
    assert len(exported.manifest["missing_arms"]) == 13
    assert set(claims.verdicts(exported).clause) == {"C1a", "C1b"}


@pytest.mark.slow
def test_a_report_on_a_table_with_chosen_arms(tmp_path, capsys):
    houses().to_csv(tmp_path / "houses.csv", index=False)
    words = ["report", "--dataset", str(tmp_path / "houses.csv"), "--target", "price"]
    words += ["--model", "tree", "--scheme", "subsample", "--fraction", "50%", "0,8"]
    assert cli.main([*words, "--workers", "1", "--out", str(tmp_path / "out")]) == 0
    out, err = capsys.readouterr()
    assert out.startswith(("Bag:", "Do not bag:", "Too close to call:"))
    assert "regression, 96 of 96 training rows" in err
    names = [arm.title for arm in Results.load(tmp_path / "out/tables").arms]
    assert names == ["deep ensemble", "subsample 0.5", "subsample 0.8"]


@pytest.mark.parametrize(
    ("verb", "meant"), [("train", "epochs"), ("predict", "steps"), ("status", "steps")]
)
def test_a_budget_that_is_left_open_is_named(verb, meant, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    houses().to_csv("houses.csv", index=False)
    arms = [Arm("bootstrap"), Arm("bootstrap", 0.7, meant)]
    trained_here("houses.csv", "smoke", 1, target="price", arms=arms)
    words = [verb, "--dataset", "houses.csv", "--target", "price", "--scale", "smoke"]
    words += ["--members", "1", *["--out", "o.csv"] * (verb == "predict")]
    for flags, is_said in (("0.7", True), (f"0.7 --budget {meant}", False), ("0.632", False)):
        assert cli.main([*words, "--fraction", *flags.split()]) == 0
        assert (f"this means equal {meant}" in capsys.readouterr().err) == is_said


def test_export_finds_the_estimators_that_train_trained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launch, "run", work_here)
    houses().to_csv("houses.csv", index=False)
    words = ["--dataset", "houses.csv", "--target", "price", "--scale", "smoke", "--model", "tree"]
    assert cli.main(["train", *words, "--fraction", "0.7"]) == 0
    assert cli.main(["export", *words, "--fraction", "0.7", "--out", "out"]) == 0
    (folder,) = tmp_path.glob("out/smoke/*")
    assert Results.load(folder).arms == [Arm("bootstrap", 0.7, "steps")]


def work_here(jobs, hardware):
    worker.work(jobs, hardware, lambda event: None)
    return sum(len(job.members) for job in jobs)


def test_time_is_minutes_or_a_column_on_study():
    words = ["study", "--dataset", "t.csv", "--time", "240", "--time", "sold on"]
    args = cli.parser().parse_args(words)
    assert (args.minutes, args.time) == ("240", "sold on")
