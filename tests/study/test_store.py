import json
import shutil

import numpy as np
import pytest
from helpers import ROOT, stored, train_here

from bootlib import Arm, BootlibError, Study, metrics
from bootlib.study.networks import NetworkLearner, load_weights
from bootlib.study.store import Store

FORMAT_1 = ROOT / "tests" / "fixtures" / "store_format_1"


ARM = Arm("bootstrap", 0.7)


def tiny(store=None, members=1, **options):
    return Study(
        "fashion_sample", "smoke", members, model="cnn-4-4-4", train_size=40, store=store, **options
    )


def test_format_1_opens_and_the_trainer_still_makes_it(tmp_path):
    study = tiny(shutil.copytree(FORMAT_1, tmp_path / "old"))
    (old,) = stored(study, ARM)
    assert (old.record["unique"], old.record["dataset"]) == (28, "fashion_sample")
    trainer = NetworkLearner(study.data, study.recipe, "cpu")
    load_weights(model := trainer.model(study.plan().member(ARM, 0)), old.arrays)
    np.testing.assert_allclose(
        trainer.outputs(model, study.data.test.x), old.arrays["logits.test"], atol=1e-4
    )
    train_here(fresh := tiny(), ARM)
    message = "The trainer's results changed: raise TRAINER_VERSION."
    np.testing.assert_allclose(
        next(stored(fresh, ARM)).arrays["logits.test"],
        old.arrays["logits.test"],
        atol=0.02,
        err_msg=message,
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
    (saved,), (member,) = stored(study, ARM), study.plan().members_of(ARM)
    indices = member.sample().indices
    np.testing.assert_array_equal(saved.arrays["sample.counts"], np.bincount(indices, minlength=40))
    own = sorted(set(indices))
    fit = metrics.accuracy(
        metrics.softmax(saved.arrays["logits.train"][own]), study.data.train.y[own]
    )
    expected = {
        "draws": len(indices),
        "steps": member.steps,
        "own_accuracy": fit,
        "data": study.data.fingerprint,
    }
    assert {name: saved.record[name] for name in expected} == expected
    assert [len(saved.arrays[f"logits.{split}"]) for split in ("validation", "test")] == [50, 300]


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
