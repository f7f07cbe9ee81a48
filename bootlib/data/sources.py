"""Where a data set comes from: a name, arrays, an .npz file or a folder of images."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from bootlib import inputs
from bootlib.data import arrays, download, folders
from bootlib.data.assemble import Given, Reading, assemble
from bootlib.data.catalogue import KNOWN
from bootlib.data.dataset import Dataset
from bootlib.messages import BootlibError

KERAS = ("x_train", "y_train", "x_test", "y_test")
MEDMNIST = ("train_images", "train_labels", "test_images", "test_labels")


def load(dataset: object, side: int | None = None) -> Dataset:
    """The whole data set. `side` resizes every image to that many pixels a side."""
    if side is not None and side not in arrays.SIDES:
        raise BootlibError(f"size must be from 8 to 128 pixels, not {side}.")
    if isinstance(dataset, Mapping):
        return _assembled("The dict", "your arrays", _by_layout(dataset, "The dict"), side)
    # papermill makes a number of a folder named 2024.
    if not isinstance(dataset, str | os.PathLike | int | float):
        raise BootlibError(
            f"dataset is a {type(dataset).__name__}. "
            "Give a name, a path, or a dict with x_train and y_train."
        )
    if name := known_name(dataset):
        return _named(name, side)
    path = Path(str(dataset)).expanduser()
    name = path.resolve().name
    if path.is_dir():
        return _assembled(path, name + "/", folders.read(path, side), side)
    return _assembled(path, name, _by_layout(arrays.read_npz(path, KERAS + MEDMNIST), path), side)


def known_name(dataset: object) -> str | None:
    """The named data set that is meant, or None for a path. A name wins over a folder."""
    text = str(dataset)
    is_name = isinstance(dataset, str) and inputs.plain(text) in map(inputs.plain, KNOWN)
    looks_like_a_path = Path(text).suffix or os.sep in text or (text and Path(text).exists())
    if looks_like_a_path and not is_name:
        return None
    return inputs.choice("dataset", dataset, KNOWN, also=", or give the path of a file or a folder")


def home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or f"~/.cache/bootlib/{default}").expanduser().resolve()


def _by_layout(found: Mapping[str, np.ndarray], source: object) -> Reading:
    """The arrays of the Keras or the MedMNIST layout."""
    spelling = {key.lower(): key for key in found}  # X_train is as common as x_train

    def split(x: str, y: str) -> Given:
        return Given(found[spelling[x]], found[spelling[y]], spelling[x], spelling[y])

    for layout in (KERAS, MEDMNIST):
        x_train, y_train, x_test, y_test = layout
        present = tuple(key for key in layout if key in spelling)
        if present in (layout, (x_train, y_train)):
            used = [spelling[key] for key in present]
            test = split(x_test, y_test) if present == layout else None
            return Reading(split(x_train, y_train), test, [key for key in found if key not in used])
    raise BootlibError(
        f"{source} holds {', '.join(found) or 'no arrays'}. It needs {', '.join(KERAS)}, "
        f"or {', '.join(MEDMNIST)}; the two test arrays may both be left out."
    )


def _assembled(source: object, name: str, reading: Reading, side: int | None) -> Dataset:
    with _naming(source):
        return assemble(name, reading, side)


@contextmanager
def _naming(source: object) -> Iterator[None]:
    try:
        yield
    except BootlibError as error:
        raise BootlibError(f"{source}: {error}") from None


def _named(name: str, side: int | None) -> Dataset:
    expected = KNOWN[name]
    folder = home("BOOTLIB_DATA", "data")
    if name == "fashion_sample":
        folder = Path(__file__).parent / "sample"
    path = folder / f"{name}.npz"
    if path.exists():
        reading = _by_layout(arrays.read_npz(path, KERAS + MEDMNIST), path)
    else:
        reading = download.images(expected, path)

    data = _assembled(path, name, reading, None)
    if (data.shape, len(data.classes)) != (expected.shape, expected.classes) or not reading.test:
        raise BootlibError(
            f"{path} is not {expected.title}, which has a test set and {expected.classes} "
            f"classes of {expected.shape} images. Replace it."
        )
    for other in KNOWN.values():
        if other.fingerprint == data.fingerprint and other is not expected:
            raise BootlibError(
                f"{path} holds {other.title}, not {expected.title}. Rename or replace it."
            )
    note = ""
    if data.fingerprint != expected.fingerprint:
        note = f"This copy of {expected.title} differs from the one behind the shipped tables."
    if side:
        data = _assembled(path, name, reading, side)
    return replace(data, note=note)
