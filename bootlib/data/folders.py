"""Images in class folders, read into arrays."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from bootlib.data import arrays
from bootlib.data.assemble import Given, Reading
from bootlib.messages import BootlibError

# Some that Pillow may not open are listed too: an image must give an error, and not be skipped as a stray file.
IMAGE = re.compile(
    r"\.(avif|bmp|gif|hei[cf]|jfif|jp2|jpe?g|jpe|png|p[bgp]m|tiff?|webp)", re.IGNORECASE
)
SPLIT = re.compile(r"(?<![a-z])(train|test|val)(ing|id|idation)?(?![a-z])", re.IGNORECASE)


def read(root: Path, size: int | None) -> Reading:
    """The arrays for `data.from_arrays`, and the folders that were not used."""
    splits = _splits(root)
    images = {folder: _images(folder) for split in splits for folder in _folders(split)}
    files = {
        split: [file for folder in images if folder.parent == split for file in images[folder]]
        for split in splits
    }
    if empty := [split for split in splits if not files[split]]:
        raise BootlibError(
            f"{empty[0]} has no images in class folders. Use train/<class>/image.png and test/<class>/image.png."
        )
    unused = [folder for folder in images if not images[folder]]
    unused += [folder for folder in _folders(root) if splits != [root] and folder not in splits]
    kinds = {_header(file): file for listed in files.values() for file in listed}
    if len(kinds) > 1 and not size:
        examples = " and ".join(
            f"{file} is {w}×{h} {mode}" for (w, h, mode), file in list(kinds.items())[:2]
        )
        raise BootlibError(
            f"The images differ in size or mode: {examples}. Convert them with --size, such as --size 32."
        )
    mode = "L" if all(kind[2] == "grey" for kind in kinds) else "RGB"
    width, height = (size, size) if size else next(iter(kinds))[:2]
    if width not in arrays.SIDES or height not in arrays.SIDES:
        raise BootlibError(
            f"{root}: {width}×{height} is outside 8 to 128 pixels a side. Use --size, such as --size 32."
        )
    arrays.check_bytes(root, sum(map(len, files.values())) * width * height * len(mode))
    given = []
    for split, listed in files.items():
        x = np.stack([_pixels(file, mode, size) for file in listed])
        # macOS stores accents decomposed; either form is the same class.
        names = [unicodedata.normalize("NFC", file.relative_to(split).parts[0]) for file in listed]
        given.append(Given(x, np.array(names), f"{split.name}/", f"{split.name}/<class>"))
    test = given[1] if len(given) > 1 else None
    return Reading(given[0], test, [f"{folder.relative_to(root)}/" for folder in unused])


def _splits(root: Path) -> list[Path]:
    """The train and test folders, or the root itself if its folders are the classes."""
    folders = {folder.name.lower(): folder for folder in _folders(root)}
    if "train" in folders:
        return [folders[name] for name in ("train", "test") if name in folders]
    if "test" in folders:
        raise BootlibError(
            f"{root} has a test folder but no train folder. Use train/<class>/ and test/<class>/."
        )
    inner = Counter(
        below.name for folder in folders.values() for below in _folders(folder) if _images(below)
    )
    alike = [
        name
        for name, folder in folders.items()
        if any(inner[below.name] > 1 for below in _folders(folder))
    ]
    if len(named := alike or list(filter(SPLIT.search, folders))) > 1:
        raise BootlibError(
            f"{root}: {named[0]} and {named[1]} look like splits, not classes. Use train/<class>/ and "
            "test/<class>/ or, if they are classes, move all classes into a folder named train."
        )
    return [root]


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def _folders(parent: Path) -> list[Path]:
    return [path for path in _visible(parent) if path.is_dir()]


def _images(folder: Path) -> list[Path]:
    found = (_images(path) if path.is_dir() else [path] for path in _visible(folder))
    return [path for paths in found for path in paths if IMAGE.fullmatch(path.suffix)]


def _open(file: Path, decode: bool) -> Image.Image:
    try:
        with Image.open(file) as image:
            if image.mode.startswith(("I", "F")):
                raise ValueError("it has more than 8 bits a channel")
            return ImageOps.exif_transpose(image) if decode else image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise BootlibError(
            f"Cannot read the image {file} ({error}). Remove it, or save it as an 8-bit PNG."
        ) from None


def _header(file: Path) -> tuple[int, int, str]:
    image = _open(file, decode=False)
    width, height = image.size
    if (
        image.format in ("JPEG", "MPO", "WEBP")
        and image.getexif().get(ExifTags.Base.Orientation, 1) >= 5
    ):
        width, height = height, width  # a camera stores a portrait on its side
    return width, height, "grey" if Image.getmodebase(image.mode) == "L" else "colour"


def _pixels(file: Path, mode: str, size: int | None) -> np.ndarray:
    image = _open(file, decode=True)
    if image.has_transparency_data and np.asarray(image.convert("RGBA"))[..., 3].min() < 255:
        raise BootlibError(
            f"{file} has transparent pixels, whose colour is unclear. Save it on a solid background."
        )
    image = image.convert(mode)
    return np.asarray(image.resize((size, size)) if size else image)
