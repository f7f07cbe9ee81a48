import numpy as np
import pytest
import torch
from helpers import CLEAN, changed, load_npz, write_folder

from bootlib import BootlibError, Study
from bootlib.data import sources
from bootlib.study import given

FORMS = {
    "channels first": changed("x", lambda x: x.transpose(0, 3, 1, 2)),
    "floats to 1": changed("x", lambda x: (x / 255).astype(np.float32)),
    "half floats to 1": changed("x", lambda x: (x / 255).astype(np.float16)),
    "floats to 255": changed("x", lambda x: x.astype(float)),
    "wide integers": changed("x", lambda x: x.astype(np.int64)),
    "column": changed("y", lambda y: y[:, None]),
    "one-hot": changed("y", lambda y: np.eye(3)[y]),
    "strings": changed("y", lambda y: np.array(["ant", "bee", "été"])[y]),
    "bytes": changed("y", lambda y: np.array([b"ant", b"bee", b"cat"])[y]),
    "digits as strings": changed("y", lambda y: np.array(["1", "2", "10"])[y]),
    "a pickle that is not needed": CLEAN | {"class_names": np.array([{}, None])},
    "from 1": changed("y", lambda y: y + 1),
    "float labels": changed("y", lambda y: y.astype(float)),
    "capital X": {name.replace("x_", "X_"): value for name, value in CLEAN.items()},
    "MedMNIST": dict(zip(sources.MEDMNIST, CLEAN.values(), strict=True))
    | {"val_images": CLEAN["x_test"]},
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_an_npz(form, tmp_path):
    assert load_npz(tmp_path, FORMS[form]).fingerprint == load_npz(tmp_path, CLEAN).fingerprint


def test_a_missing_test_split_is_made_and_reported(tmp_path):
    data = load_npz(tmp_path, {name: CLEAN[name] for name in ("x_train", "y_train")})
    assert list(np.bincount(data.test.y)) == [4, 4, 4]
    assert len({image.tobytes() for image in (*data.train.x, *data.test.x)}) == 60
    assert "12 images" in data.note
    assert given.data(write_folder(tmp_path / "f") / "train").fingerprint == data.fingerprint


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN | {"y_test": CLEAN["y_test"] + 1}, "y_test has the class '3'"),
        (CLEAN | {"y_train": CLEAN["y_train"][1:]}, "x_train has 60 images but y_train has 59"),
        (changed("x_test", lambda x: x * np.nan), "x_test holds NaN"),
        (changed("y_train", lambda y: y * np.nan), "y_train holds NaN"),
        (changed("x_test", lambda x: x / 255), "pixel ranges differ"),
        (changed("x", lambda x: x / 100 - 1), "x_train runs from -1"),
        (changed("x", lambda x: x[:, 0, 0, 0]), "x_train has shape"),
        (changed("x", lambda x: x[:, :4]), "--size"),
        (changed("x_test", lambda x: x[:, :8]), "--size"),
        (changed("y", lambda y: np.ones((len(y), 3))), "not one-hot"),
        (changed("y", lambda y: y * 0), "only one class, '0'"),
        (changed("y", lambda y: np.array(["a", "b", np.nan])[y]), "y_train holds NaN, missing"),
        (changed("y", lambda y: np.array([b"a", b"b", b""])[y]), "y_train holds NaN, missing"),
        (changed("y", lambda y: y.astype(object)), "Pickles are never loaded"),
        ({name: CLEAN[name] for name in ("x_train", "y_train", "x_test")}, "It needs x_train"),
    ],
)
def test_broken_arrays_are_named(content, message, tmp_path):
    with pytest.raises(BootlibError, match=message) as error:
        load_npz(tmp_path, content)
    assert "mes données.npz" in str(error.value)


def test_the_held_out_images_do_not_depend_on_the_class_names():
    x, y = CLEAN["x_train"], CLEAN["y_train"]
    numbered, named = (
        given.data({"x_train": x, "y_train": z}) for z in (y, np.array(["zero", "one", "two"])[y])
    )
    np.testing.assert_array_equal(numbered.subset(20).train.x, named.subset(20).train.x)
    np.testing.assert_array_equal(numbered.test.x, named.test.x)


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_label_is_not_a_class(missing):
    with pytest.raises(BootlibError, match="y_train holds NaN, missing"):
        Study(changed("y", lambda y: np.array(["a", "b", missing], object)[y]), "smoke")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_tensors_are_arrays(dtype):
    tensors = {name: torch.tensor(values) for name, values in CLEAN.items()}
    for name in ("x_train", "x_test"):
        tensors[name] = list(tensors[name].to(dtype).requires_grad_())
    assert given.data(tensors).fingerprint == given.data(CLEAN).fingerprint


def test_a_range_that_rounding_ruins_is_named():
    assert "rounded to 8 bits" in given.data(changed("x", lambda x: x / 25500)).note
    assert not given.data(changed("x", lambda x: x / 256)).note
