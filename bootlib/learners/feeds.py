"""A network's inputs. The training set stays on the device, and a batch is one gather from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bootlib.learners.features import Features, blocks, is_vast
from bootlib.recipes import Recipe

STATISTICS_IMAGES = 5000  # enough for each channel's mean and deviation
PACKED_ROWS = 512  # written out at once


def put(array: np.ndarray, device: torch.device) -> Tensor:
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    if device.type == "cuda":
        tensor = tensor.pin_memory()  # then the copy does not wait for the GPU's queue
    return tensor.to(device, non_blocking=True)


class ImageFeed:
    """Standardised images, with random crops and flips in training."""

    def __init__(self, images: np.ndarray, recipe: Recipe, device: torch.device) -> None:
        self.device = device
        self.shape = images.shape[1:]
        height, width, channels = self.shape

        mean, deviation = 0, 255
        if recipe.standardise:
            pixels = images[:STATISTICS_IMAGES].reshape(-1, channels)
            mean, deviation = pixels.mean(0), pixels.std(0).clip(1)
        # A whole row of each, since broadcasting over 3 channels is several times slower.
        self.mean = put(np.full((width, channels), mean, np.float32), device)
        self.scale = put(np.full((width, channels), 1 / deviation, np.float32), device)

        margin = (recipe.shift, recipe.shift)
        padded = put(np.pad(images, ((0, 0), margin, margin, (0, 0))), device)
        versions = padded[None]
        if recipe.flip:
            versions = torch.stack([padded, padded.flip(2)])
        # A view of every crop: [flip, image, down, right, height, width, channels].
        self.crops = versions.unfold(2, height, 1).unfold(3, width, 1).movedim(4, -1)

    def batches(
        self, rows: np.ndarray, batch_size: int, augment: np.random.Generator
    ) -> Iterator[Tensor]:
        """These training images, each with a flip and a crop of its own."""
        flips, _, downs, rights = self.crops.shape[:4]
        flip = augment.integers(flips, size=len(rows))
        down = augment.integers(downs, size=len(rows))
        right = augment.integers(rights, size=len(rows))
        picks = put(np.stack([flip, rows, down, right]), self.device)
        for batch in picks.split(batch_size, dim=1):
            yield self._standardise(self.crops[batch.unbind()])

    def convert(self, images: np.ndarray) -> Tensor:
        """Any images as the network takes them, without augmentation."""
        return self._standardise(put(images, self.device))

    def _standardise(self, pixels: Tensor) -> Tensor:
        """To [batch, channels, height, width], still channels-last in memory."""
        return pixels.float().sub_(self.mean).mul_(self.scale).permute(0, 3, 1, 2)


class TableFeed:
    """Encoded and standardised rows."""

    def __init__(self, x: Any, device: torch.device) -> None:
        self.device = device
        self.features = Features(x, standardise=True)
        self.shape: tuple[int, ...] = (self.features.count,)
        self.rows = self.convert(x)

    def batches(
        self, rows: np.ndarray, batch_size: int, augment: np.random.Generator
    ) -> Iterator[Tensor]:
        for batch in put(rows, self.device).split(batch_size):
            yield self.rows[batch]

    def convert(self, x: Any) -> Any:
        """A tensor, or `Packed` in its place."""
        matrix = self.features.unscaled(x)
        if is_vast(matrix):
            return Packed(matrix, self.features, self.device)
        return put(self.features.scaled(matrix).astype(np.float32), self.device)


class Packed:
    """A sparse matrix's standardised rows, which are written out only as they are asked for."""

    def __init__(self, matrix: Any, features: Features, device: torch.device) -> None:
        count, width = matrix.shape
        # A row with fewer entries than the longest fills up with those of the first column.
        lengths = np.diff(matrix.indptr)
        places = np.zeros((count, lengths.max()), np.int64)
        places[np.arange(lengths.max()) < lengths[:, None]] = matrix.indices
        values = np.empty(places.shape, np.float32)
        for rows in blocks(count, width):
            values[rows] = np.take_along_axis(features.scaled(matrix[rows]), places[rows], 1)
        self.places, self.values = put(places, device), put(values, device)
        self.blank = put(features.scaled(np.zeros(width)).astype(np.float32), device)

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        places = self.places[rows]
        return self.blank.repeat(len(places), 1).scatter_(1, places, self.values[rows])

    def split(self, most: int) -> Iterator[Tensor]:
        step = min(most, PACKED_ROWS)
        return (self[start : start + step] for start in range(0, len(self.places), step))
