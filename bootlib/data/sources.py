"""Where a data set comes from: a name, arrays, a table, an .npz file or a folder of images."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bootlib import inputs
from bootlib.data import arrays, benchmarks, catalogue, download, folders, table_files, tabular
from bootlib.data.assemble import Given, Reading, assemble
from bootlib.data.catalogue import KNOWN
from bootlib.data.dataset import Dataset
from bootlib.messages import BootlibError, naming

KERAS = ("x_train", "y_train", "x_test", "y_test")
MEDMNIST = ("train_images", "train_labels", "test_images", "test_labels")
NO_OPTIONS = tabular.Options()


def load(
    dataset: object,
    side: int | None = None,
    task: str | None = None,
    table: tabular.Options = NO_OPTIONS,
    any_size: bool = False,
) -> Dataset:
    """The whole data set. `side` resizes every image to that many pixels a side.

    With `any_size` the images are for a backbone, and a folder's are not yet decoded.
    """

    def assembled(name: str, reading: Reading) -> Dataset:
        if side and reading.schema:
            raise BootlibError(
                "size resizes images, and this is a table. For fewer rows: train_size."
            )
        return assemble(
            name, replace(reading, any_size=any_size and not reading.schema), side, task
        )

    if side is not None and side not in arrays.SIDES:
        raise BootlibError(f"size must be from 8 to 128 pixels, not {side}.")
    if isinstance(dataset, pd.DataFrame):
        with naming("The DataFrame"):
            return assembled("your table", tabular.read(dataset, table))
    if isinstance(dataset, Mapping):
        with naming("The dict"):
            return assembled("your arrays", _arrays(dataset, table))
    if not isinstance(dataset, str | os.PathLike | int | float):
        raise BootlibError(
            f"dataset is a {type(dataset).__name__}. "
            "Give a name, a path, a DataFrame, or a dict with x_train and y_train."
        )
    if name := known_name(dataset):
        _refuse_table_options(table, name)
        if name in catalogue.TABLES:
            if side or task == "classification":
                raise BootlibError(f"{name} is a regression table, so size and task do not apply.")
            return standard_split(name, 0)
        return _named(name, side, task)

    path = Path(str(dataset)).expanduser()
    name = folders.shown(path.resolve().name)
    if path.is_dir():
        _refuse_table_options(table, "a folder of images")
        reading = folders.read(path, side, decode=not any_size)
        with naming(path):
            return assembled(f"{name}/", reading)
    if table_files.is_table(path) or table.target is not None:
        with naming(path):
            return assembled(name, tabular.read(path, table))
    found = arrays.read_npz(path, KERAS + MEDMNIST)
    with naming(path):
        return assembled(name, _arrays(found, table))


def of_rows(x: Any, y: Any, task: str | None) -> Dataset:
    """A DataFrame or a matrix and its targets, with every row for training."""
    x = x if isinstance(x, pd.DataFrame) else arrays.array("X", x)
    if x.ndim != 2:
        raise BootlibError(f"X has shape {x.shape}. Give an array shaped [rows, columns].")
    reading = tabular.of_arrays(Reading(Given(x, y, "X", "y")), NO_OPTIONS)
    return assemble("your rows", reading, None, task, tested=False)


def standard_split(name: str, number: int) -> Dataset:
    return benchmarks.load(name, home("BOOTLIB_DATA", "data"), number)


def known_name(dataset: object) -> str | None:
    """The named data set that is meant, or None for a path.

    The name of a set of images wins over a folder of that name, and a table's does not.
    """
    if isinstance(dataset, int | float):
        _refuse_a_name_that_became_a_number(dataset)
    text = str(dataset)
    is_name = isinstance(dataset, str) and inputs.plain(text) in map(inputs.plain, catalogue.IMAGES)
    looks_like_a_path = Path(text).suffix or os.sep in text or (text and Path(text).exists())
    if looks_like_a_path and not is_name:
        return None
    return inputs.choice("dataset", dataset, KNOWN, also=", or give the path of a file or a folder")


def home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or f"~/.cache/bootlib/{default}").expanduser().resolve()


def _refuse_a_name_that_became_a_number(number: float) -> None:
    """papermill reads 2024_01 as 202401. Only a folder that is the one possible source is safe."""
    alike = sorted(path.name for path in Path.cwd().iterdir() if _reads_as(path.name, number))
    if alike == [str(number)]:
        return
    paths = " or ".join(f"./{name}" for name in alike or ["2024_01"])
    raise BootlibError(
        f"dataset arrived as the number {number}, since papermill reads a name like 2024_01 or "
        f"007 as one. Give it as a path, like {paths}"
    )


def _reads_as(name: str, number: float) -> bool:
    try:
        return float(name) == number
    except ValueError:
        return name == str(number)  # True and False


def _refuse_table_options(table: tabular.Options, source: str, allowed: tuple = ()) -> None:
    for name in table.given():
        if name not in allowed:
            raise BootlibError(f"{name} applies to a table file or a DataFrame, not to {source}.")


def _arrays(found: Mapping[str, Any], table: tabular.Options) -> Reading:
    reading = _by_layout(found)
    if reading.train.x.ndim != 2:
        _refuse_table_options(table, "images")
        return reading
    allowed = ("drop", "categorical", "decimal", "date_format", "time")
    _refuse_table_options(table, "arrays", allowed)
    return tabular.of_arrays(reading, table)


def _by_layout(found: Mapping[str, Any]) -> Reading:
    """The arrays of the Keras or the MedMNIST layout."""
    spelling = {key.lower(): key for key in found}  # X_train is as common as x_train

    def split(x_key: str, y_key: str) -> Given:
        x_name, y_name = spelling[x_key], spelling[y_key]
        x = found[x_name]
        if not isinstance(x, pd.DataFrame):
            x = arrays.array(x_name, x)
        return Given(x, found[y_name], x_name, y_name)

    for layout in (KERAS, MEDMNIST):
        x_train, y_train, x_test, y_test = layout
        present = tuple(key for key in layout if key in spelling)
        if present in (layout, (x_train, y_train)):
            used = [spelling[key] for key in present]
            test = split(x_test, y_test) if present == layout else None
            return Reading(split(x_train, y_train), test, [key for key in found if key not in used])
    raise BootlibError(
        f"It holds {', '.join(found) or 'no arrays'}. It needs {', '.join(KERAS)}, "
        f"or {', '.join(MEDMNIST)}; the two test arrays may both be left out."
    )


def _named(name: str, side: int | None, task: str | None) -> Dataset:
    expected = catalogue.IMAGES[name]
    folder = home("BOOTLIB_DATA", "data")
    if name == "fashion_sample":
        folder = Path(__file__).parent / "sample"
    path = folder / f"{name}.npz"
    if path.exists():
        found = arrays.read_npz(path, KERAS + MEDMNIST)
        with naming(path):
            reading = _by_layout(found)
    else:
        reading = download.images(expected, path)

    with naming(path):
        data = assemble(name, reading, None, None)
    _check_identity(data, expected, path, has_test=reading.test is not None)
    note = ""
    if data.fingerprint != expected.fingerprint:
        note = f"This copy of {expected.title} differs from the one behind the shipped tables."
    if side or task not in (None, data.task):
        data = assemble(name, reading, side, task)
    return replace(data, note=note)


def _check_identity(data: Dataset, expected: catalogue.Images, path: Path, has_test: bool) -> None:
    if (data.shape, len(data.classes)) != (expected.shape, expected.classes) or not has_test:
        raise BootlibError(
            f"{path} is not {expected.title}, which has a test set and {expected.classes} "
            f"classes of {expected.shape} images. Replace it."
        )
    for other in catalogue.IMAGES.values():
        if other.fingerprint == data.fingerprint and other is not expected:
            raise BootlibError(
                f"{path} holds {other.title}, not {expected.title}. Rename or replace it."
            )
