"""Images in class folders. Every file is used, refused, or named as unused."""

import os
import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from bootlib.data import arrays, limits, pictures
from bootlib.data.assemble import Given, Reading
from bootlib.messages import BootlibError, counted, some

SPLIT = re.compile(r"(?<![a-z])(train|test|val)(ing|id|idation)?(?![a-z])", re.IGNORECASE)


def read(root: Path, side: int | None, decode: bool = True) -> Reading:
    """Unless it is to `decode` the images, their paths stand for them."""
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
    headers = {file: pictures.header(file) for file in used}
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
    return Reading(given[0], test, unused)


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
        elif pictures.is_image(path):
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


def _stack(root: Path, headers: dict[Path, pictures.Header], side: int | None) -> np.ndarray:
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
    shape = pictures.pixels(first, not colour, side).shape
    x = np.empty((len(headers), *shape), np.uint8)
    for number, file in enumerate(headers):
        image = pictures.pixels(file, not colour, side)
        if image.shape != shape:
            raise _differ(
                f"as shown, {first} is {_sides(shape)} and {file} is {_sides(image.shape)}"
            )
        x[number] = image
    return x


def _sides(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}×{shape[0]}"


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
