"""Where a data set comes from: a name, an .npz file or a folder of images."""

import os
import pickle
import socket
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from bootlib import arrays, folders, inputs
from bootlib.data import Dataset, from_arrays
from bootlib.inputs import BootlibError

# name: (title, image shape, classes, torchvision's class)
KNOWN = {
    "cifar10": ("CIFAR-10", (32, 32, 3), 10, "CIFAR10"),
    "cifar100": ("CIFAR-100", (32, 32, 3), 100, "CIFAR100"),
    "mnist": ("MNIST", (28, 28, 1), 10, "MNIST"),
    "fashion_mnist": ("Fashion-MNIST", (28, 28, 1), 10, "FashionMNIST"),
    "fashion_sample": ("Embedded Fashion sample", (28, 28, 1), 10, ""),
}
# Of the whole data sets that the shipped tables come from.
FINGERPRINTS = {
    "89bf9e262257065b": "cifar10",
    "7513e3e709804bbb": "cifar100",
    "7f3dc79de9b081c1": "mnist",
    "2bc8dd87299c0e57": "fashion_mnist",
    "64094e9d5567d1de": "fashion_sample",
}
PAPER = ("cifar10", "cifar100", "mnist", "fashion_mnist")
KERAS = ("x_train", "y_train", "x_test", "y_test")
MEDMNIST = ("train_images", "train_labels", "test_images", "test_labels")


def home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or f"~/.cache/bootlib/{default}").expanduser().resolve()


def title(name: str) -> str:
    return KNOWN[name][0] if name in KNOWN else name


def known_name(dataset: object) -> str | None:
    """The built-in data set that is meant, or None for a path. A name wins: write ./mnist for a folder."""
    text = str(dataset)
    is_name = isinstance(dataset, str) and inputs.plain(text) in map(inputs.plain, KNOWN)
    if not is_name and (Path(text).suffix or os.sep in text or (text and Path(text).exists())):
        return None
    return inputs.choice("dataset", dataset, KNOWN, also=", or give the path of an .npz file or a folder")


def load(dataset: str | Path | Mapping[str, np.ndarray], size: int | None = None) -> Dataset:
    """The whole data set. `size` resizes every image to size × size."""
    if isinstance(dataset, Mapping):
        return _checked("The dict", "your arrays", *_layout(dict(dataset), "The dict"), size)
    if not isinstance(dataset, str | os.PathLike | int | float):  # papermill makes a number of a folder named 2024
        raise BootlibError(
            f"dataset is a {type(dataset).__name__}. Give a name, a path, or a dict with x_train and y_train."
        )
    if name := known_name(dataset):
        return _named(name, size)
    if (path := Path(str(dataset)).expanduser()).is_dir():
        return _checked(path, path.resolve().name + "/", *folders.read(path, size), size)
    return _checked(path, path.resolve().name, *_layout(arrays.read_npz(path, KERAS + MEDMNIST), path), size)


def _layout(found: dict[str, np.ndarray], source: object) -> tuple[dict[str, np.ndarray], list[str]]:
    """The arrays of the Keras or the MedMNIST layout, and the names of the others."""
    spelt = {key.lower(): key for key in found}  # X_train is as common as x_train
    for keys in (KERAS, MEDMNIST):
        present = [key for key in keys if key in spelt]
        if present in (list(keys), list(keys[:2])):
            given = {spelt[key]: found[spelt[key]] for key in present}
            return given, [key for key in found if key not in given]
    raise BootlibError(
        f"{source} holds {', '.join(found) or 'no arrays'}. It needs {', '.join(KERAS)}, "
        f"or {', '.join(MEDMNIST)}; the two test arrays may both be left out."
    )


def _checked(source: object, name: str, given: dict[str, np.ndarray], unused: list[str], size: int | None) -> Dataset:
    try:
        data = from_arrays(name, given, size)
    except BootlibError as error:
        raise BootlibError(f"{source}: {error}") from None
    return replace(data, note=f"{data.note} Not used: {', '.join(unused)}.".strip()) if unused else data


def _named(name: str, size: int | None) -> Dataset:
    label, shape, classes, _ = KNOWN[name]
    folder = Path(__file__).parent / "sample" if name == "fashion_sample" else home("BOOTLIB_DATA", "data")
    path = folder / f"{name}.npz"
    found = arrays.read_npz(path, KERAS + MEDMNIST) if path.exists() else _download(name, path)
    given, unused = _layout(found, path)
    data = _checked(path, name, given, unused, None)
    if (data.shape, len(data.classes)) != (shape, classes) or len(given) < len(KERAS):
        raise BootlibError(
            f"{path} is not {label}, which has a test set and {classes} classes of {shape} images. Replace it."
        )
    if (actual := FINGERPRINTS.get(data.fingerprint)) not in (name, None):
        raise BootlibError(f"{path} holds {title(str(actual))}, not {label}. Rename or replace it.")
    note = "" if actual else f"This copy of {label} differs from the one behind the shipped tables."
    return replace(_checked(path, name, given, unused, size) if size else data, note=note)


def _download(name: str, path: Path) -> dict[str, np.ndarray]:
    from torchvision import datasets

    source, timeout = getattr(datasets, KNOWN[name][3]), socket.getdefaulttimeout()
    socket.setdefaulttimeout(10)  # torchvision sets none, and would hang behind a firewall
    try:
        parts = [source(path.parent, train=train, download=True) for train in (True, False)]
    except (OSError, RuntimeError, EOFError, AssertionError, pickle.UnpicklingError) as error:
        raise BootlibError(
            f"{path} is missing, and torchvision could not download or read {title(name)} "
            f"({' '.join(str(error).split())[-150:]}). Put {path.name}, with the arrays {', '.join(KERAS)}, in "
            f"{path.parent}, or set BOOTLIB_DATA to its folder. `-p dataset fashion_sample` "
            "(or `--dataset fashion_sample`) runs without one."
        ) from None
    finally:
        socket.setdefaulttimeout(timeout)
    return dict(zip(KERAS, (np.asarray(a) for part in parts for a in (part.data, part.targets)), strict=True))
