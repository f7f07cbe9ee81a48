"""New examples to predict on, brought to the form of a data set's own."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bootlib.data import arrays, columns, folders, limits, pictures
from bootlib.data.dataset import Dataset
from bootlib.messages import BootlibError, counted, naming, say, some, warn

ARRAY_NAMES = ("x", "x_test", "test_images", "arr_0")


class Examples(NamedTuple):
    x: Any
    ids: np.ndarray  # file names, row labels or positions
    own: Any = None  # a table's columns with the user's names and types
    is_empty: np.ndarray | None = None  # for each id: whether it is a row that `x` leaves out


def read(source: Any, data: Dataset, side: int | None) -> Examples:
    """`source` is an array, a DataFrame, or the path of a table, an .npz, an image or a folder."""
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        if not path.exists():
            raise BootlibError(f"{path} does not exist. Check the path.")
        if path.suffix.lower() == ".npz":
            source = _array_in(path)
        elif data.is_table and not data.backbone:
            with naming(path):
                return _rows(path, data)
        else:
            return _files(path, data, side)
    if data.is_table and not data.backbone:
        return _rows(source, data)
    x = _images(arrays.array("x", source), data, side)
    if data.backbone:
        return _embedded(x, np.arange(len(x)), data)
    _check_shape("x", x.shape[1:], data)
    return Examples(x, np.arange(len(x)))


def _embedded(images: np.ndarray, ids: np.ndarray, data: Dataset) -> Examples:
    x, own = data.backbone.rows(images)
    return Examples(x, ids, own)


def _array_in(path: Path) -> np.ndarray:
    found = arrays.read_npz(path, ARRAY_NAMES)
    names = [name for name in found if name.lower() in ARRAY_NAMES]
    if len(names) != 1:
        raise BootlibError(f"{path} holds {', '.join(found)}. Save the inputs as x, or as x_test.")
    if len(found) > 1:
        say(f"{path}: predicting on {names[0]} alone, of {', '.join(found)}.")
    return found[names[0]]


def _rows(source: Any, data: Dataset) -> Examples:
    sheet = data.schema.sheet(source)
    x, own = data.schema.rows(sheet)
    for sentence in columns.new_categories(columns.categories(data.train.x), x):
        warn(sentence)
    if sheet.unused:
        say(f"Not used: {', '.join(sheet.unused)}.")
    is_empty = ~np.isin(np.arange(len(sheet.ids)), sheet.table.index)
    if is_empty.any():
        rows = some(np.flatnonzero(is_empty))
        warn(f"There is no prediction for {counted(is_empty.sum(), 'row')} without data: {rows}.")
    return Examples(x, sheet.ids, own, is_empty)


def _files(path: Path, data: Dataset, side: int | None) -> Examples:
    files, root = [path], path.parent
    if path.is_dir():
        files, root = folders.images_in(path), path
        if not files:
            raise BootlibError(f"{path} holds no images.")
        if unused := folders.left_out(path, files):
            say(f"Not used: {', '.join(unused)}.")
    ids = np.array([folders.shown(file.relative_to(root)) for file in files])
    if data.backbone:
        return _embedded(np.array(files, object), ids, data)
    limits.check_bytes(path, len(files) * int(np.prod(data.shape)))
    is_grey = data.shape[2] == 1
    images = []
    for file in files:
        if is_grey and not side and not pictures.header(file).is_grey:
            raise BootlibError(f"{file} is in colour, and the training images are grey.")
        images.append(pictures.pixels(file, is_grey, side))
        _check_shape(str(file), images[-1].shape, data)
    return Examples(np.stack(images), ids)


def _images(x: np.ndarray, data: Dataset, side: int | None) -> np.ndarray:
    x = arrays.channels_last("x", x)
    white = arrays.white("x", x)
    if white < data.white and x.any():
        raise BootlibError(
            "x is in [0, 1], and the training images are in [0, 255]. Give it in their range."
        )
    x = arrays.to_bytes(x, white)
    return arrays.resize(x, side) if side else x


def _check_shape(name: str, shape: tuple[int, ...], data: Dataset) -> None:
    if shape != data.shape:
        raise BootlibError(
            f"{name} has images of the shape {shape}, and the training images have {data.shape}."
        )
