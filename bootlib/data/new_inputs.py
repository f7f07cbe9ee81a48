"""New images to predict on, brought to the form of a data set's own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bootlib.data import arrays, folders, limits
from bootlib.data.dataset import Examples
from bootlib.support.messages import BootlibError, say

ARRAY_NAMES = ("x", "x_test", "test_images", "arr_0")


@dataclass(frozen=True)
class ImageReader:
    shape: tuple[int, ...]
    white: int  # the value of a white pixel in the user's arrays
    side: int | None

    def read(self, source: Any) -> Examples:
        """`source` is an array, or the path of an .npz, an image or a folder."""
        examples = self.undecoded(source)
        if examples.x.dtype == object:
            return examples._replace(x=self._decoded(source, examples.x))
        self._check_shape("x", examples.x.shape[1:])
        return examples

    def undecoded(self, source: Any) -> Examples:
        """Images of any shape, or their files."""
        source = opened(source)
        if isinstance(source, Path):
            return _files(source)
        x = arrays.channels_last("x", arrays.array("x", source))
        white = arrays.white("x", x)
        if white < self.white and x.any():
            raise BootlibError(
                "x is in [0, 1], and the training images are in [0, 255]. Give it in their range."
            )
        x = arrays.to_bytes(x, white)
        return Examples(arrays.resize(x, self.side) if self.side else x, np.arange(len(x)))

    def _decoded(self, source: Any, files: np.ndarray) -> np.ndarray:
        limits.check_bytes(source, len(files) * int(np.prod(self.shape)))
        is_grey = self.shape[2] == 1
        images = []
        for file in files:
            if is_grey and not self.side and not folders.header(file).is_grey:
                raise BootlibError(f"{file} is in colour, and the training images are grey.")
            images.append(folders.pixels(file, is_grey, self.side))
            self._check_shape(str(file), images[-1].shape)
        return np.stack(images)

    def _check_shape(self, name: str, shape: tuple[int, ...]) -> None:
        if shape != self.shape:
            raise BootlibError(
                f"{name} has images of the shape {shape}, and the training images have "
                f"{self.shape}."
            )


def opened(source: Any) -> Any:
    """The array in an .npz, any other file's Path, or else the source as it is."""
    if not isinstance(source, str | Path):
        return source
    path = Path(source).expanduser()
    if not path.exists():
        raise BootlibError(f"{path} does not exist. Check the path.")
    return _array_in(path) if path.suffix.lower() == ".npz" else path


def _array_in(path: Path) -> np.ndarray:
    found = arrays.read_npz(path, ARRAY_NAMES)
    names = [name for name in found if name.lower() in ARRAY_NAMES]
    if len(names) != 1:
        raise BootlibError(f"{path} holds {', '.join(found)}. Save the inputs as x, or as x_test.")
    if len(found) > 1:
        say(f"{path}: predicting on {names[0]} alone, of {', '.join(found)}.")
    return found[names[0]]


def _files(path: Path) -> Examples:
    files, root = [path], path.parent
    if path.is_dir():
        files, root = folders.images_in(path), path
        if not files:
            raise BootlibError(f"{path} holds no images.")
        if unused := folders.left_out(path, files):
            say(f"Not used: {', '.join(unused)}.")
    ids = np.array([folders.shown(file.relative_to(root)) for file in files])
    return Examples(np.array(files, object), ids)
