import os
import shutil
import struct
import sys
import unicodedata
import zlib

import numpy as np
import pytest
from helpers import CLEAN, changed, load_npz, write_folder
from PIL import ExifTags, Image

from bootlib import BootlibError
from bootlib.data import folders, limits, sources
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
    data = given.data(root)
    assert data.fingerprint == load_npz(tmp_path, CLEAN).fingerprint
    assert data.classes == ("a b", "c", "é<b>")


@pytest.mark.parametrize("odd", [Image.new("RGB", (20, 30)), Image.new("L", (12, 9))])
def test_mixed_images_need_a_size(odd, tmp_path):
    odd.save(write_folder(tmp_path) / "train/1/odd.png")
    with pytest.raises(BootlibError, match=r"odd\.png.*--size"):
        given.data(tmp_path)
    assert given.data(tmp_path, side=16).train.x.shape == (61, 16, 16, 3)


def test_an_unreadable_image_is_named(tmp_path):
    image = write_folder(tmp_path) / "train/0/0.png"
    image.write_bytes(image.read_bytes()[:100])
    with pytest.raises(BootlibError, match=r"Cannot read the image .*0\.png"):
        given.data(tmp_path)


def test_large_data_is_refused_before_it_is_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    monkeypatch.setattr(np, "load", None)
    monkeypatch.setattr(folders, "pixels", None)
    np.savez_compressed(tmp_path / "zeros.npz", **changed("x", np.zeros_like))
    for path in (tmp_path / "zeros.npz", write_folder(tmp_path / "folder")):
        with pytest.raises(BootlibError, match="the limit is"):
            given.data(path)


@pytest.mark.parametrize(
    "names", [("training", "testing"), ("a", "b"), ("seg_train/seg_train", "seg_test/seg_test")]
)
def test_splits_under_other_names_are_not_taken_for_classes(names, tmp_path):
    for split, name in zip(("train", "test"), names, strict=True):
        shutil.move(write_folder(tmp_path / "clean") / split, tmp_path / "data" / name)
    (tmp_path / "data/docs").mkdir()
    with pytest.raises(BootlibError, match="look like splits"):
        given.data(tmp_path / "data")


def test_what_is_not_used_is_named(tmp_path):
    (write_folder(tmp_path / "f") / "test").rename(tmp_path / "f/val")
    (tmp_path / "f/train/scans").mkdir()
    assert given.data(tmp_path / "f").note.endswith("are held out. Not used: train/scans/, val/.")
    assert load_npz(tmp_path, FORMS["MedMNIST"]).note == "Not used: val_images."


def test_an_image_of_a_rare_kind_is_read_or_named(tmp_path):
    Image.new("RGB", (12, 9)).save(write_folder(tmp_path) / "train/0/web.jfif")
    assert len(given.data(tmp_path).train) == 61
    (tmp_path / "train/0/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(BootlibError, match=r"Cannot read the image .*phone\.HEIC"):
        given.data(tmp_path)


def test_transparency_is_refused_but_an_opaque_alpha_channel_is_not(tmp_path):
    clean, path = given.data(write_folder(tmp_path)), tmp_path / "train/0/0.png"
    (image := Image.open(path).convert("RGBA")).save(path)
    assert given.data(tmp_path).fingerprint == clean.fingerprint
    image.putalpha(0)
    image.save(path)
    with pytest.raises(BootlibError, match=r"0\.png has transparent"):
        given.data(tmp_path)


@pytest.mark.parametrize("size", [(9, 12), (12, 9)])
def test_a_photo_counts_as_it_is_shown(size, tmp_path):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.new("RGB", size).save(write_folder(tmp_path) / "train/0/photo.JPG", exif=exif)
    if size == (9, 12):
        assert given.data(tmp_path).train.x.shape == (61, 9, 12, 3)
    else:
        with pytest.raises(BootlibError, match="--size"):
            given.data(tmp_path)


def deep_png(path):
    """16-bit colour, which Pillow reads but cannot write."""

    def chunk(kind, content):
        check = struct.pack(">I", zlib.crc32(kind + content))
        return struct.pack(">I", len(content)) + kind + content + check

    rows = (b"\0" + np.full(36, 4095, ">u2").tobytes()) * 9
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 12, 9, 16, 2, 0, 0, 0))
    body = chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + body)


def deep_ppm(path):
    path.write_bytes(b"P6 12 9 65535\n" + np.full(324, 4095, ">u2").tobytes())


def animation(path):
    frames = [Image.new("RGB", (12, 9), colour) for colour in ("red", "blue")]
    frames[0].save(path, save_all=True, append_images=frames[1:])


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.png", deep_png, "more than 8 bits"),
        ("a.ppm", deep_ppm, "more than 8 bits"),
        ("a.tif", Image.new("I;16", (12, 9)).save, "more than 8 bits"),
        *((f"a.{kind}", animation, "2 frames") for kind in ("gif", "png", "tif", "webp")),
    ],
)
def test_an_image_that_would_be_read_in_part_is_refused(name, write, cause, tmp_path):
    write(write_folder(tmp_path) / "train/0" / name)
    with pytest.raises(BootlibError, match=f"{name}.*{cause}"):
        given.data(tmp_path)


def test_every_file_is_used_or_counted(tmp_path):
    clean = given.data(write_folder(tmp_path))
    for file in list(tmp_path.glob("train/*/*.png"))[::2]:
        file.rename(file.with_suffix(""))
    Image.new("RGB", (12, 9)).save(tmp_path / "train/loose.png")
    (tmp_path / "test/0/notes").write_text("stray")
    (tmp_path / "test/.DS_Store").write_text("stray")
    data = given.data(tmp_path)
    assert data.fingerprint == clean.fingerprint
    assert data.note == "Not used: 2 other files (test/0/notes, train/loose.png), 1 hidden item."


@pytest.mark.parametrize("kind", ["png", "tif", "webp"])
def test_orientation_counts_alike_in_every_format(kind, tmp_path):
    clean = given.data(write_folder(tmp_path))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright = Image.open(tmp_path / "train/0/0.png").copy()
    (tmp_path / "train/0/0.png").unlink()
    path = tmp_path / f"train/0/0.{kind}"
    upright.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, lossless=True)
    assert given.data(tmp_path).fingerprint == clean.fingerprint
    upright.save(path, exif=exif, lossless=True)
    with pytest.raises(BootlibError, match=r"is 9×12.*--size"):
        given.data(tmp_path)


@pytest.mark.parametrize("orientation", [3, 6, 8])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_an_uncompressed_tiff_is_upright(mode, orientation, tmp_path):
    stored = Image.fromarray(CLEAN["x_train"][0]).convert(mode)
    stored.save(tmp_path / "a.tif", tiffinfo={ExifTags.Base.Orientation: orientation})
    expected = np.rot90(np.atleast_3d(np.asarray(stored)), {3: 2, 6: -1, 8: 1}[orientation])
    np.testing.assert_array_equal(folders.pixels(tmp_path / "a.tif", mode == "L", None), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="others refuse such names")
def test_names_in_latin_1_become_text(tmp_path):
    name = os.fsdecode("café".encode("latin-1"))
    for number in range(20):
        folder = tmp_path / name / (name, "tea")[number % 2]
        folder.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), number).save(folder / f"{name}{number}.png")
    data = given.data(tmp_path / name)
    assert (data.name, data.classes) == ("caf\\xe9/", ("caf\\xe9", "tea"))
    assert "tea/caf\\xe91.png" in data.reader().read(tmp_path / name).ids
