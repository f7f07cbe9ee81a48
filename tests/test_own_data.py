"""Users' images, as they really save them."""

import shutil
import unicodedata

import numpy as np
import pytest
from helpers import toy_arrays, train_here
from PIL import ExifTags, Image

from bootlib import Arm, BootlibError, Study, arrays, folders, sources

CLEAN = toy_arrays(shape=(9, 12, 3))


def load(tmp_path, content, **options):
    np.savez(path := tmp_path / "mes données.npz", **content)
    return sources.load(path, **options)


def changed(prefix, change):
    return {name: change(value) if name.startswith(prefix) else value for name, value in CLEAN.items()}


def write_folder(root, content=CLEAN, names=("0", "1", "2"), suffix=".png"):
    for split in ("train", "test"):
        for number, (image, label) in enumerate(zip(content[f"x_{split}"], content[f"y_{split}"], strict=True)):
            (folder := root / split / names[label]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / f"{number}{suffix}")
    return root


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
    "MedMNIST": dict(zip(sources.MEDMNIST, CLEAN.values(), strict=True)) | {"val_images": CLEAN["x_test"]},
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_an_npz(form, tmp_path):
    assert load(tmp_path, FORMS[form]).fingerprint == load(tmp_path, CLEAN).fingerprint


def test_an_untidy_folder(tmp_path):
    root = write_folder(tmp_path / "mes images é", names=("a b", "c", "é<b>"), suffix=".PNG")
    (root / "test/é<b>").rename(root / "test" / unicodedata.normalize("NFD", "é<b>"))
    (root / "train/.ipynb_checkpoints").mkdir()
    for stray in (
        "train/.DS_Store",
        "train/c/._1.PNG",
        "train/c/Thumbs.db",
        "train/notes.txt",
        "train/.ipynb_checkpoints/a.png",
    ):
        (root / stray).write_text("stray")
    data = sources.load(root)
    assert data.fingerprint == load(tmp_path, CLEAN).fingerprint
    assert data.classes == ("a b", "c", "é<b>")


def test_a_missing_test_split_is_made_and_reported(tmp_path):
    data = load(tmp_path, {name: CLEAN[name] for name in ("x_train", "y_train")})
    assert list(np.bincount(data.test.y)) == [4, 4, 4]
    assert len({image.tobytes() for image in (*data.train.x, *data.test.x)}) == 60
    assert "12 images" in data.note
    assert sources.load(write_folder(tmp_path / "f") / "train").fingerprint == data.fingerprint


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN | {"y_test": CLEAN["y_test"] + 1}, "y_test has the class '3'"),
        (CLEAN | {"y_train": CLEAN["y_train"][1:]}, "x_train has 60 images but y_train has 59"),
        (changed("x_test", lambda x: x * np.nan), "x_test holds NaN"),
        (changed("y_train", lambda y: y * np.nan), "y_train holds NaN"),
        (changed("x_test", lambda x: x / 255), "pixel ranges differ"),
        (changed("x", lambda x: x / 100 - 1), "x_train runs from -1"),
        (changed("x", lambda x: x.reshape(len(x), -1)), "x_train has shape"),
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
        load(tmp_path, content)
    assert "mes données.npz" in str(error.value)


@pytest.mark.parametrize("odd", [Image.new("RGB", (20, 30)), Image.new("L", (12, 9))])
def test_mixed_images_need_a_size(odd, tmp_path):
    odd.save(write_folder(tmp_path) / "train/1/odd.png")
    with pytest.raises(BootlibError, match=r"odd\.png.*--size"):
        sources.load(tmp_path)
    assert sources.load(tmp_path, size=16).train.x.shape == (61, 16, 16, 3)


def test_an_unreadable_image_is_named(tmp_path):
    image = write_folder(tmp_path) / "train/0/0.png"
    image.write_bytes(image.read_bytes()[:100])
    with pytest.raises(BootlibError, match=r"Cannot read the image .*0\.png"):
        sources.load(tmp_path)


def test_large_data_is_refused_before_it_is_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "MAX_BYTES", 10_000)
    monkeypatch.setattr(np, "load", None)
    monkeypatch.setattr(folders, "_pixels", None)
    np.savez_compressed(tmp_path / "zeros.npz", **changed("x", np.zeros_like))
    for path in (tmp_path / "zeros.npz", write_folder(tmp_path / "folder")):
        with pytest.raises(BootlibError, match="the limit is"):
            sources.load(path)


@pytest.mark.parametrize(("shape", "classes"), [((8, 8), 2), ((9, 21, 3), 300), ((128, 100), 3)])
@pytest.mark.parametrize("scale", ["laptop", "gpu"])
def test_any_shape_trains(shape, classes, scale):
    # 2 * classes + 1 images in batches of 2 would leave a last batch of one.
    study = Study(
        toy_arrays(2 * classes + 1, shape, classes), scale, 1, epochs=1 if classes < 9 else 0.01, batch_size=2
    )
    train_here(study, Arm())
    assert study.predictions(Arm())[0].shape == (1, classes, classes)
    assert not study.recipe.flip


@pytest.mark.parametrize("names", [("training", "testing"), ("a", "b"), ("seg_train/seg_train", "seg_test/seg_test")])
def test_splits_under_other_names_are_not_taken_for_classes(names, tmp_path):
    for split, name in zip(("train", "test"), names, strict=True):
        shutil.move(write_folder(tmp_path / "clean") / split, tmp_path / "data" / name)
    (tmp_path / "data/docs").mkdir()
    with pytest.raises(BootlibError, match="look like splits"):
        sources.load(tmp_path / "data")


def test_what_is_not_used_is_named(tmp_path):
    (write_folder(tmp_path / "f") / "test").rename(tmp_path / "f/val")
    (tmp_path / "f/train/scans").mkdir()
    assert sources.load(tmp_path / "f").note.endswith("are held out. Not used: train/scans/, val/.")
    assert load(tmp_path, FORMS["MedMNIST"]).note == "Not used: val_images."


def test_an_image_of_a_rare_kind_is_read_or_named(tmp_path):
    Image.new("RGB", (12, 9)).save(write_folder(tmp_path) / "train/0/web.jfif")
    assert len(sources.load(tmp_path).train) == 61
    (tmp_path / "train/0/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(BootlibError, match=r"Cannot read the image .*phone\.HEIC"):
        sources.load(tmp_path)


def test_the_held_out_images_do_not_depend_on_the_class_names():
    x, y = CLEAN["x_train"], CLEAN["y_train"]
    numbered, named = (sources.load({"x_train": x, "y_train": z}) for z in (y, np.array(["zero", "one", "two"])[y]))
    np.testing.assert_array_equal(numbered.subset(20).train.x, named.subset(20).train.x)
    np.testing.assert_array_equal(numbered.test.x, named.test.x)


def test_python_arguments_of_the_wrong_form_are_named():
    with pytest.raises(BootlibError, match="dataset is a tuple"):
        Study((CLEAN["x_train"], CLEAN["y_train"]), "smoke")
    with pytest.raises(BootlibError, match="items of x_train differ in shape"):
        Study({"x_train": [np.zeros((8, 8)), np.zeros((9, 9))], "y_train": [0, 1]}, "smoke")
    for wrong in ("bootstrap", [Arm()]):
        with pytest.raises(BootlibError, match="Give each arm"):
            Study(CLEAN, "smoke").run(wrong)


def test_an_arm_given_in_part_is_not_the_deep_ensemble():
    assert Arm("bootstrap") == Arm("bootstrap", 0.632) != Arm()
    assert Arm("subsample") == Arm("subsample", 0.632)
    assert Arm(fraction=0.7) == Arm("bootstrap", 0.7)
    assert Arm("full") == Arm("full", 0.7) == Arm()


def test_transparency_is_refused_but_an_opaque_alpha_channel_is_not(tmp_path):
    clean, path = sources.load(write_folder(tmp_path)), tmp_path / "train/0/0.png"
    (image := Image.open(path).convert("RGBA")).save(path)
    assert sources.load(tmp_path).fingerprint == clean.fingerprint
    image.putalpha(0)
    image.save(path)
    with pytest.raises(BootlibError, match=r"0\.png has transparent"):
        sources.load(tmp_path)


@pytest.mark.parametrize("size", [(9, 12), (12, 9)])
def test_a_photo_counts_as_it_is_shown(size, tmp_path):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.new("RGB", size).save(write_folder(tmp_path) / "train/0/photo.JPG", exif=exif)
    if size == (9, 12):
        assert sources.load(tmp_path).train.x.shape == (61, 9, 12, 3)
    else:
        with pytest.raises(BootlibError, match="--size"):
            sources.load(tmp_path)


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_label_is_not_a_class(missing):
    with pytest.raises(BootlibError, match="y_train holds NaN, missing"):
        Study(changed("y", lambda y: np.array(["a", "b", missing], object)[y]), "smoke")
