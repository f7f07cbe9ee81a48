"""Images and labels as people save them in arrays, brought to one form."""

import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from bootlib.data import limits
from bootlib.support import inputs
from bootlib.support.messages import BootlibError

SIDES = range(8, 129)
LOST_LABELS = ("", "nan", "<NA>")  # what astype(str) makes of a missing one
CHUNK = 1000  # images converted at once, so that a large set is never held as floats twice


def read_npz(path: Path, wanted: Collection[str], copies: int = 2) -> dict[str, np.ndarray]:
    """The wanted arrays, in any letter case. The other entries are listed as empty."""
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
        unpacked = {entry.filename.removesuffix(".npy"): entry.file_size for entry in entries}
        chosen = [name for name in unpacked if name.lower() in wanted]
        limits.check_bytes(path, sum(unpacked[name] for name in chosen), copies)
        found = {name: np.empty(0) for name in unpacked}
        with np.load(path, allow_pickle=False) as file:
            return found | {name: _read_array(path, file, name) for name in chosen}
    except FileNotFoundError:
        raise BootlibError(f"{path} does not exist. Check the path.") from None
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise BootlibError(
            f"{path} is damaged or not an .npz file ({error}). Replace it."
        ) from None


def _read_array(path: Path, file: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    try:
        return file[name]
    except ValueError as error:
        raise BootlibError(
            f"{path}: cannot read {name} ({error}). Pickles are never loaded: save numbers or "
            "strings, such as labels.astype(str), or replace the file if it is damaged."
        ) from None


def array(name: str, values: Any) -> np.ndarray:
    try:
        return inputs.array(values)
    except ValueError:
        raise BootlibError(
            f"The items of {name} differ in shape. Make them alike, or save images in class "
            "folders and use --size."
        ) from None


def channels_last(name: str, x: np.ndarray) -> np.ndarray:
    """[images, height, width, 1 or 3]"""
    if x.dtype.kind not in "buif" or x.ndim not in (3, 4) or not x.size:
        raise BootlibError(
            f"{name} has shape {x.shape} and type {x.dtype}. Save images as numbers, shaped "
            "[images, height, width], with or without a channel axis."
        )
    if x.ndim == 3:
        return x[..., None]
    # A side has at least 8 pixels, so an axis of 1 or 3 can only be the channels.
    if x.shape[3] in (1, 3):
        return x
    if x.shape[1] in (1, 3):
        return x.transpose(0, 2, 3, 1)
    raise BootlibError(f"{name} has shape {x.shape}. Save 1 or 3 channels, first or last.")


def white(name: str, x: np.ndarray) -> int:
    """The value of a white pixel: 1 or 255."""
    darkest, brightest = x.min(), x.max()
    if not (np.isfinite(darkest) and np.isfinite(brightest)):
        raise BootlibError(f"{name} holds NaN or infinite pixels. Remove or fill those images.")
    if darkest < 0 or brightest > 255:
        raise BootlibError(
            f"{name} runs from {darkest:g} to {brightest:g}. Save pixels in [0, 1] or [0, 255]."
        )
    if 1 < brightest < 2:
        raise BootlibError(
            f"{name} reaches {brightest:g}, so its range is unclear. Clip it to [0, 1]."
        )
    return 1 if x.dtype.kind in "fb" and brightest <= 1 else 255


def to_bytes(x: np.ndarray, white: int) -> np.ndarray:
    if x.dtype == np.uint8:
        return x
    pixels = np.empty(x.shape, np.uint8)
    for start in range(0, len(x), CHUNK):
        chunk = x[start : start + CHUNK].astype(np.float32)
        pixels[start : start + CHUNK] = np.rint(chunk * (255 // white))
    return pixels


def rounding_hurts(x: np.ndarray, white: int) -> bool:
    """Whether 8 bits lose over a twentieth of the pixels' spread, as they do in a narrow range."""
    exact = x[:CHUNK].astype(np.float32) * (255 // white)
    return bool((exact - np.rint(exact)).std() > exact.std() / 20)


def resize(x: np.ndarray, side: int) -> np.ndarray:
    channels = x.shape[3]
    limits.check_bytes(f"The data at size {side}", len(x) * side * side * channels)
    resized = np.empty((len(x), side, side, channels), np.uint8)
    for number, image in enumerate(x):
        picture = Image.fromarray(image[..., 0] if channels == 1 else image)
        resized[number] = np.atleast_3d(np.asarray(picture.resize((side, side))))
    return resized


def targets(name: str, values: Any) -> np.ndarray:
    """One number or string for each example, from a vector, a column or one-hot rows."""
    y = array(name, values)
    if y.dtype.kind == "S":
        y = np.char.decode(y)
    if y.dtype.kind in "UO":
        # Among strings, a missing label has usually been turned into text.
        missing = pd.isna(y) | np.isin(y.astype(str), LOST_LABELS)
        y = y.astype(str)
    else:
        missing = ~np.isfinite(y)
    if missing.any():
        raise BootlibError(f"{name} holds NaN, missing or infinite labels. Remove those examples.")
    if y.ndim == 2 and y.shape[1] == 1:
        return y[:, 0]
    is_binary_matrix = y.ndim == 2 and y.dtype.kind in "buif" and np.isin(y, (0, 1)).all()
    if is_binary_matrix and (y.sum(1) == 1).all():
        return y.argmax(1)
    if y.ndim != 1:
        raise BootlibError(
            f"{name} has shape {y.shape} and is not one-hot. Give one target for each example."
        )
    return y
