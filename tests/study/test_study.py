import numpy as np
import pytest
from helpers import CLEAN, changed, stored, toy_arrays, train_here, trained_here

from bootlib import Arm, BootlibError, Study
from bootlib.data import limits
from bootlib.support import devices


@pytest.mark.parametrize(("shape", "classes"), [((8, 8), 2), ((9, 21, 3), 300), ((128, 100), 3)])
@pytest.mark.parametrize("scale", ["laptop", "gpu"])
def test_any_shape_trains(shape, classes, scale):
    # 2 * classes + 1 images in batches of 2 would leave a last batch of one.
    study = Study(
        toy_arrays(2 * classes + 1, shape, classes),
        scale,
        1,
        epochs=1 if classes < 9 else 0.01,
        batch_size=2,
    )
    train_here(study, Arm())
    assert study.predictions(Arm())[0].shape == (1, classes, classes)
    assert not study.recipe.flip


def test_python_arguments_of_the_wrong_form_are_named():
    with pytest.raises(BootlibError, match="dataset is a tuple"):
        Study((CLEAN["x_train"], CLEAN["y_train"]), "smoke")
    with pytest.raises(BootlibError, match="items of x_train differ in shape"):
        Study({"x_train": [np.zeros((8, 8)), np.zeros((9, 9))], "y_train": [0, 1]}, "smoke")
    for wrong in ("bootstrap", [Arm()]):
        with pytest.raises(BootlibError, match="Give each arm"):
            Study(CLEAN, "smoke").run(wrong)


def test_precision_is_in_the_key_only_when_it_is_bf16():
    studies = [Study(CLEAN, "smoke", precision=precision) for precision in (None, "FP32", "bf16")]
    default, fp32, bf16 = (study.plan().all_members()[0].key for study in studies)
    assert default == fp32 != bf16


@pytest.mark.parametrize("native", [True, False])
def test_bf16_is_used_and_warned_of_where_it_is_slow(native, monkeypatch, capsys):
    monkeypatch.setattr(devices, "has_bf16", lambda: native)
    study = trained_here(CLEAN, "smoke", 1, precision="bf16", arms=[Arm()])
    assert study.run(Arm()).manifest["precision"] == ["bfloat16"]
    assert ("no native bf16" in capsys.readouterr().err) != native


def test_mixed_precisions_are_noticed():
    study = trained_here(CLEAN, "smoke", 2, arms=[Arm()])
    from_a_gpu = next(stored(study, Arm()))
    from_a_gpu.record["precision"] = "bfloat16"
    study.store.write(from_a_gpu)
    assert "mix precisions: bfloat16 and float32" in str(study.results(Arm()).manifest["warnings"])


def test_regression_on_images():
    arrays = changed("y", lambda y: 100 + y / 2)
    study = trained_here(arrays, "smoke", 1, task="regression", epochs=20, arms=[Arm()])
    assert study.score(Arm())["rmse"] < 0.2  # guessing the mean gives 0.41


def test_workers_that_would_not_fit_in_memory_are_not_started(monkeypatch):
    study = Study(CLEAN, "smoke", device="cpu", workers=3)
    monkeypatch.setattr(limits, "machine_memory", lambda: 4 * study.data.train.x.nbytes)
    with pytest.raises(BootlibError, match="Lower workers"):
        study.train(Arm())
