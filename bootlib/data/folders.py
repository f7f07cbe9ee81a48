"""Image files in class folders. Each is read as it is shown, refused, or named as unused."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from bootlib.data import arrays, limits
from bootlib.data.dataset import Given
from bootlib.support.messages import BootlibError, counted, some

SPLIT = re.compile(r"(?<![a-z])(train|test|val)(ing|id|idation)?(?![a-z])", re.IGNORECASE)
# With some that Pillow may not open: an image must give an error, and not pass as a stray file.
SUFFIX = re.compile(r"\.(avif|bmp|gif|hei[cf]|jfif|jp2|jpe?g|jpe|png|p[bgp]m|tiff?|webp)", re.I)
FORMATS = ("AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "PPM", "TIFF", "WEBP")


class Header(NamedTuple):
    pixels: int
    is_grey: bool
    has_extras: bool  # a camera's JPEG may hold previews or depth maps beside the photo


def read(
    root: Path, side: int | None, decode: bool = True
) -> tuple[Given, Given | None, list[str]]:
    """Its two splits, and what is unused. Unless it is to `decode` them, paths stand for images."""
    splits = _splits(root)
    files = {}
    for split in splits:
        files[split] = [file for folder in _folders(split) for file in images_in(folder)]
        if not files[split]:
            raise BootlibError(
                f"{split} has no images in class folders. "
                "Use train/<class>/image.png and test/<class>/image.png."
            )
    used = [file for split in splits for file in files[split]]
    headers = {file: header(file) for file in used}
    x = _stack(root, headers, side) if decode else np.array(used, object)

    given = []
    for split, own_x in zip(splits, np.split(x, [len(files[splits[0]])]), strict=False):
        # macOS stores accents decomposed; either form is the same class.
        labels = [
            unicodedata.normalize("NFC", shown(f.relative_to(split).parts[0])) for f in files[split]
        ]
        ids = np.array([shown(file.relative_to(root)) for file in files[split]])
        given.append(Given(own_x, np.array(labels), f"{split.name}/", f"{split.name}/<class>", ids))
    unused = left_out(root, used)
    if with_extras := sum(header.has_extras for header in headers.values()):
        unused.append(f"the further images inside {counted(with_extras, 'photo')}")
    test = given[1] if len(given) > 1 else None
    return given[0], test, unused


def shown(path: str | Path) -> str:
    """A file's name may be in any encoding, and tables and pages need text."""
    return os.fsencode(path).decode(errors="backslashreplace")


def is_read(root: Path, folder: Path) -> bool:
    """Whether images that were written into this folder would be taken for examples."""
    return any(folder.resolve().is_relative_to(split.resolve()) for split in _splits(root))


def images_in(folder: Path) -> list[Path]:
    found = []
    for path in _visible(folder):
        if path.is_dir():
            found += images_in(path)
        elif is_image(path):
            found.append(path)
    return found


def left_out(root: Path, used: list[Path]) -> list[str]:
    """In words, all that is below the root and is not one of these files."""
    holders = {folder for file in used for folder in file.parents if folder.is_relative_to(root)}
    others = {path for folder in holders for path in folder.iterdir()} - holders - set(used)
    folders, files, hidden = [], [], []
    for path in sorted(others):
        name = shown(path.relative_to(root))
        if _is_hidden(path):
            hidden.append(name)
        elif path.is_dir():
            folders.append(f"{name}/")
        else:
            files.append(name)
    words = [some(folders)] if folders else []
    if files:
        words.append(f"{counted(len(files), 'other file')} ({some(files, 3)})")
    if hidden:
        words.append(counted(len(hidden), "hidden item"))
    return words


def _stack(root: Path, headers: dict[Path, Header], side: int | None) -> np.ndarray:
    grey = [file for file in headers if headers[file].is_grey]
    colour = [file for file in headers if not headers[file].is_grey]
    if grey and colour and not side:
        raise _differ(f"{grey[0]} is grey and {colour[0]} is in colour")
    first = next(iter(headers))
    pixels_an_image = side**2 if side else headers[first].pixels
    if pixels_an_image > max(arrays.SIDES) ** 2:
        raise BootlibError(
            f"{first} has over 128 pixels a side. Resize the images with --size, such as "
            "--size 32, or embed them with --backbone, such as --backbone resnet18.a1_in1k."
        )
    limits.check_bytes(root, len(headers) * pixels_an_image * (3 if colour else 1))

    # Shapes are compared after decoding, since only then is every format's orientation applied.
    shape = pixels(first, not colour, side).shape
    x = np.empty((len(headers), *shape), np.uint8)
    for number, file in enumerate(headers):
        image = pixels(file, not colour, side)
        if image.shape != shape:
            sizes = [f"{width}×{height}" for height, width, _ in (shape, image.shape)]
            raise _differ(f"as shown, {first} is {sizes[0]} and {file} is {sizes[1]}")
        x[number] = image
    return x


def _differ(how: str) -> BootlibError:
    return BootlibError(
        f"The images differ in size or mode: {how}. Convert them with --size, such as --size 32."
    )


def _splits(root: Path) -> list[Path]:
    """The train and test folders, or the root itself if its folders are the classes."""
    folders = {folder.name.lower(): folder for folder in _folders(root)}
    if "train" in folders:
        return [folders[name] for name in ("train", "test") if name in folders]
    if "test" in folders:
        raise BootlibError(
            f"{root} has a test folder but no train folder. Use train/<class>/ and test/<class>/."
        )
    suspects = _sharing_subfolders(folders) or [name for name in folders if SPLIT.search(name)]
    if len(suspects) > 1:
        raise BootlibError(
            f"{root}: {suspects[0]} and {suspects[1]} look like splits, not classes. Use "
            "train/<class>/ and test/<class>/ or, if they are classes, move all classes into a "
            "folder named train."
        )
    return [root]


def _sharing_subfolders(folders: dict[str, Path]) -> list[str]:
    """Splits hold the same class folders, whatever they are called themselves."""
    inner = {}
    for name, folder in folders.items():
        inner[name] = [below.name for below in _folders(folder) if images_in(below)]
    occurrences = Counter(below for names in inner.values() for below in names)
    return [name for name in folders if any(occurrences[below] > 1 for below in inner[name])]


def _is_hidden(path: Path) -> bool:
    return path.name.startswith((".", "__MACOSX"))


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not _is_hidden(path))


def _folders(parent: Path) -> list[Path]:
    return [path for path in _visible(parent) if path.is_dir()]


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
