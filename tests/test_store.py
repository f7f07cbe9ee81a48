import json
import shutil
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from helpers import train_here

from bootlib import Arm, BootlibError, Study, launch, metrics
from bootlib.members import Member
from bootlib.recipes import Recipe
from bootlib.store import Store
from bootlib.train import Trainer, load_weights

FORMAT_1 = Path(__file__).parent / "fixtures" / "store_format_1"
ARM = Arm("bootstrap", 0.7)
MEMBER = Member(Recipe("lenet", 2, 0.1, 10), "0123456789abcdef", 100, ARM, 0, 0)


def tiny(store=None, members=1, **options):
    return Study("fashion_sample", "smoke", members, model="cnn-4-4-4", train_size=40, store=store, **options)


def test_a_pinned_key():
    assert MEMBER.key == "bafddd2bd3b61dc49169"


def test_whatever_changes_a_member_changes_its_key():
    other = {"model": "wrn-10-1", "epochs": 3, "lr": 0.2, "batch_size": 20, "optimizer": "adam", "schedule": "stairs"}
    other |= {"weight_decay": 0, "shift": 1, "flip": True, "standardise": False, "model_fingerprint": "edited"}
    other |= {"precision": "bf16"}
    assert set(other) | {"train_size", "test_size"} == {field.name for field in fields(Recipe)}
    members = [replace(MEMBER, recipe=replace(MEMBER.recipe, **{name: value})) for name, value in other.items()]
    members += [replace(MEMBER, **change) for change in ({}, {"data": "other"}, {"seed": 1}, {"index": 1})]
    arms = [Arm("bootstrap", 0.8), Arm("subsample", 0.7), replace(ARM, budget="steps"), replace(ARM, shared_init=True)]
    members += [replace(MEMBER, arm=arm) for arm in arms]
    assert len({member.key for member in members}) == len(members)


def test_names_for_the_same_member_share_its_key():
    for first, second in ((Arm("bootstrap", 0.632), Arm("bootstrap", "63.21%", "steps")), (Arm(), Arm("subsample", 1))):
        assert replace(MEMBER, arm=first).key == replace(MEMBER, arm=second).key
    assert replace(MEMBER, recipe=replace(MEMBER.recipe, epochs=2.0, train_size=100)).key == MEMBER.key


def test_format_1_opens_and_the_trainer_still_makes_it(tmp_path):
    study = tiny(shutil.copytree(FORMAT_1, tmp_path / "old"))
    (old,) = study.stored(ARM)
    assert (old.record["unique"], old.record["dataset"]) == (28, "fashion_sample")
    trainer = Trainer(study.data, study.recipe, "cpu")
    load_weights(model := trainer.model(0), old.arrays)
    np.testing.assert_allclose(trainer.predict(model, study.data.test.x), old.arrays["logits.test"], atol=1e-4)
    train_here(fresh := tiny(), ARM)
    message = "The trainer's results changed: raise TRAINER_VERSION."
    np.testing.assert_allclose(
        next(fresh.stored(ARM)).arrays["logits.test"], old.arrays["logits.test"], atol=0.02, err_msg=message
    )


def test_a_newer_store_is_refused_untouched(tmp_path):
    root = shutil.copytree(FORMAT_1, tmp_path / "newer")
    (root / "format.json").write_text(json.dumps({"format": 2}))
    before = {path: path.stat().st_mtime_ns for path in [root, *root.rglob("*")]}
    with pytest.raises(BootlibError, match="format 2"):
        tiny(root).train(ARM)
    assert before == {path: path.stat().st_mtime_ns for path in [root, *root.rglob("*")]}


def test_provenance_describes_the_member():
    train_here(study := tiny(validation=50), ARM)
    (stored,), (member,) = study.stored(ARM), study.members_of(ARM)
    indices = member.sample().indices
    np.testing.assert_array_equal(stored.arrays["sample.counts"], np.bincount(indices, minlength=40))
    own = sorted(set(indices))
    fit = metrics.accuracy(metrics.softmax(stored.arrays["logits.train"][own]), study.data.train.y[own])
    expected = {"draws": len(indices), "steps": member.steps, "own_accuracy": fit, "data": study.data.fingerprint}
    assert {name: stored.record[name] for name in expected} == expected
    assert [len(stored.arrays[f"logits.{split}"]) for split in ("validation", "test")] == [50, 300]


def test_stores_merge_by_copying_and_a_missing_member_is_an_error(tmp_path):
    train_here(first := tiny(tmp_path / "first", 2), ARM)
    train_here(second := tiny(tmp_path / "second", 2), Arm())
    with pytest.raises(BootlibError, match="lacks member 0 of deep ensemble"):
        first.results(ARM)
    shutil.copytree(second.store.root, first.store.root, dirs_exist_ok=True)
    assert len(first.results(ARM)["members"]) == 4


def test_the_default_store_ignores_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("BOOTLIB_STORE")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Store().root == tmp_path / ".cache/bootlib/store"


def test_each_worker_gets_one_of_the_visible_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2")
    monkeypatch.setattr(launch, "gpus", lambda: 2)
    monkeypatch.setattr(launch.subprocess, "Popen", lambda *args, env, **options: env["CUDA_VISIBLE_DEVICES"])
    machine = launch.hardware()
    assert [launch._start(number, machine) for number in range(machine.workers)] == ["5", "2"]
    assert Study("fashion_sample").scale == "gpu"
