"""One image file, read as it is shown, or refused."""

import hashlib
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from bootlib.messages import BootlibError

# With some that Pillow may not open: an image must give an error, and not pass as a stray file.
SUFFIX = re.compile(r"\.(avif|bmp|gif|hei[cf]|jfif|jp2|jpe?g|jpe|png|p[bgp]m|tiff?|webp)", re.I)
FORMATS = ("AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "PPM", "TIFF", "WEBP")


class Header(NamedTuple):
    pixels: int
    is_grey: bool
    has_extras: bool  # a camera's JPEG may hold previews or depth maps beside the photo


def is_image(file: Path) -> bool:
    """By its suffix or, failing that, by its content."""
    if SUFFIX.fullmatch(file.suffix):
        return True
    try:
        with Image.open(file) as image:
            return image.format in (*FORMATS, "MPO")
    except (OSError, ValueError):
        return False


def header(file: Path) -> Header:
    with _opened(file) as image:
        is_grey = Image.getmodebase(image.mode) == "L"
        return Header(image.width * image.height, is_grey, image.format == "MPO")


def pixels(file: Path, grey: bool, side: int | None) -> np.ndarray:
    """uint8 [height, width, channels], turned as the file's orientation tag says."""
    with _opened(file) as stored:
        image = ImageOps.exif_transpose(stored)
    if image.has_transparency_data and np.asarray(image.convert("RGBA"))[..., 3].min() < 255:
        raise BootlibError(
            f"{file} has transparent pixels, whose colour is unclear. "
            "Save it on a solid background."
        )
    image = image.convert("L" if grey else "RGB")
    if side:
        image = image.resize((side, side))
    return np.atleast_3d(np.asarray(image))


def pixel_hashes(files: np.ndarray) -> np.ndarray:
    """Equal for files that show the same image, whatever their formats and metadata."""

    def digest(file: Path) -> bytes:
        image = pixels(file, grey=False, side=None)
        return hashlib.sha256(str(image.shape).encode() + image.tobytes()).digest()

    with ThreadPoolExecutor(joblib.cpu_count()) as pool:
        return np.array(list(pool.map(digest, files)), "S32")


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    try:
        # Given a name, Pillow maps an uncompressed TIFF into memory, and turns it wrongly.
        with file.open("rb") as content, Image.open(content) as image:
            if _is_deep(image):
                raise ValueError("it has more than 8 bits a channel")
            frames = getattr(image, "n_frames", 1)
            if frames > 1 and image.format != "MPO":
                raise ValueError(f"it has {frames} frames or pages, and an example is one image")
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "its format is unknown" if isinstance(error, UnidentifiedImageError) else error
        raise BootlibError(
            f"Cannot read the image {file} ({cause}). Remove it, or save it as an 8-bit PNG."
        ) from None


def _is_deep(image: Image.Image) -> bool:
    """Pillow cuts deep colour images to 8 bits, so their mode does not show it."""
    if image.mode.startswith(("I", "F")):
        return True
    if image.format == "TIFF":
        return bool(np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 1)) > 8)
    if image.format not in ("PNG", "PPM"):
        return False
    decoding = image.tile[0][3]  # type: ignore[attr-defined]
    if isinstance(decoding, tuple):  # a PPM's mode and its value of white
        return isinstance(decoding[-1], int) and decoding[-1] > 255
    return ";16" in decoding
