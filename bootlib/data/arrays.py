"""Images and labels as people save them in arrays, brought to one form."""

import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image

from bootlib.messages import BootlibError

# ImageNet at 32 pixels, as float32, is 16.4 GB. A study is 100 trainings, so larger data is a mistake.
MAX_BYTES = 16 * 2**30
SIDES = range(8, 129)


def check_bytes(source: object, size: int) -> None:
    if size > MAX_BYTES:
        raise BootlibError(
            f"{source} unpacks to {size / 2**30:.1f} GiB; the limit is {MAX_BYTES / 2**30:g} GiB. "
            "Save fewer or smaller images, as uint8."
        )


def read_npz(path: Path, wanted: Collection[str]) -> dict[str, np.ndarray]:
    """The wanted arrays, in any letter case. The others are not read, and are listed as empty."""
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {
                entry.filename[:-4]: entry.file_size
                for entry in archive.infolist()
                if entry.filename[-4:] == ".npy"
            }
        read = [name for name in sizes if name.lower() in wanted]
        check_bytes(path, sum(sizes[name] for name in read))
        with np.load(path, allow_pickle=False) as file:
            return {
                name: _read_array(path, file, name) if name in read else np.empty(0)
                for name in sizes
            }
    except FileNotFoundError:
        raise BootlibError(f"{path} does not exist. Check the path.") from None
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise BootlibError(
            f"{path} is damaged or not an .npz file ({error}). Replace it."
        ) from None


def _read_array(path: Path, file: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    try:
        return file[name]
    except (ValueError, MemoryError) as error:
        raise BootlibError(
            f"{path}: cannot read {name} ({error}). Pickles are never loaded: save numbers or strings, "
            "such as labels.astype(str), or replace the file if it is damaged."
        ) from None


def images(splits: dict[str, np.ndarray], side: int | None) -> list[np.ndarray]:
    """Each split as uint8 [images, height, width, 1 or 3]. All splits must share one pixel range."""
    splits = {name: _channels_last(name, _array(name, x)) for name, x in splits.items()}
    unit = {name: x.dtype.kind in "fb" and x.max() <= 1 for name, x in splits.items()}
    if len(set(unit.values())) > 1:
        ranges = ", ".join(
            f"{name} is in [0, {1 if small else 255}]" for name, small in unit.items()
        )
        raise BootlibError(f"The pixel ranges differ: {ranges}. Save every split in one range.")
    for name, x in splits.items():
        if x.dtype.kind == "f" and 1 < x.max() < 2:
            raise BootlibError(
                f"{name} reaches {x.max():g}, so its range is unclear. Clip it to [0, 1]."
            )
        if x.dtype != np.uint8:
            splits[name] = np.rint(x.astype(np.float32) * (255 if unit[name] else 1)).astype(
                np.uint8
            )
    if side:
        splits = {name: resize(x, side) for name, x in splits.items()}
    shapes = {x.shape[1:] for x in splits.values()}
    if len(shapes) > 1 or not all(length in SIDES for length in min(shapes)[:2]):
        found = " and ".join(f"{name} {x.shape[1:]}" for name, x in splits.items())
        raise BootlibError(
            f"Images must share one shape, 8 to 128 pixels a side; found {found}. "
            "Resize them with --size, such as --size 32."
        )
    return list(splits.values())


def _array(name: str, values: ArrayLike) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError:
        raise BootlibError(
            f"The items of {name} differ in shape. Make them alike, or save images in class folders and use --size."
        ) from None


def _channels_last(name: str, x: np.ndarray) -> np.ndarray:
    if x.dtype.kind not in "buif" or x.ndim not in (3, 4) or not x.size:
        raise BootlibError(
            f"{name} has shape {x.shape} and type {x.dtype}. Save images as numbers, shaped "
            "[images, height, width], with or without a channel axis."
        )
    if not np.isfinite(x).all():
        raise BootlibError(f"{name} holds NaN or infinite pixels. Remove or fill those images.")
    if x.min() < 0 or x.max() > 255:
        raise BootlibError(
            f"{name} runs from {x.min():g} to {x.max():g}. Save pixels in [0, 1] or [0, 255]."
        )
    if x.ndim == 3:
        return x[..., None]
    # A side has at least 8 pixels, so an axis of 1 or 3 can only be the channels.
    if x.shape[3] in (1, 3):
        return x
    if x.shape[1] in (1, 3):
        return x.transpose(0, 2, 3, 1)
    raise BootlibError(f"{name} has shape {x.shape}. Save 1 or 3 channels, first or last.")


def resize(x: np.ndarray, size: int) -> np.ndarray:
    check_bytes(f"The data at size {size}", len(x) * size * size * x.shape[3])
    pictures = (Image.fromarray(image[..., 0] if x.shape[3] == 1 else image) for image in x)
    return np.stack(
        [np.atleast_3d(np.asarray(picture.resize((size, size)))) for picture in pictures]
    )


def labels(name: str, y: np.ndarray) -> np.ndarray:
    """One whole number or string for each example, from a vector, a column or one-hot rows."""
    y = _array(name, y)
    y = np.char.decode(y) if y.dtype.kind == "S" else y
    # Among strings, a missing label has usually been turned into text.
    missing = (
        np.isin(y.astype(str), ("", "nan", "<NA>")) if y.dtype.kind in "UO" else ~np.isfinite(y)
    )
    if missing.any() or pd.isna(y).any():
        raise BootlibError(f"{name} holds NaN, missing or infinite labels. Remove those examples.")
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    elif (
        y.ndim == 2
        and y.dtype.kind in "buif"
        and np.isin(y, (0, 1)).all()
        and (y.sum(1) == 1).all()
    ):
        y = y.argmax(1)
    if y.ndim != 1:
        raise BootlibError(
            f"{name} has shape {y.shape} and is not one-hot. Give one class for each example."
        )
    if y.dtype.kind in "UO":
        return y.astype(str)
    if (y != y.astype(np.int64)).any():
        raise BootlibError(f"{name} holds fractions. Labels must be whole numbers or strings.")
    return y.astype(np.int64)
