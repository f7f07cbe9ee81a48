"""A network's inputs. The training set stays on the device, and a batch is one gather from it."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from bootlib.recipes import Recipe
from bootlib.support.devices import put

STATISTICS_IMAGES = 5000  # enough for each channel's mean and deviation


class Feed(Protocol):
    shape: tuple[int, ...]  # of one example

    def batches(
        self, rows: np.ndarray, batch_size: int, augment: np.random.Generator
    ) -> Iterator[Tensor]:
        """These training examples."""

    def plain(self, x: Any, batch_size: int) -> Iterator[Tensor]:
        """Any examples, without augmentation."""


class Pixels:
    """Standardises images as the training images were. It keeps none of those."""

    def __init__(self, images: np.ndarray, standardise: bool, device: torch.device) -> None:
        _, _, width, channels = images.shape
        mean, deviation = 0, 255
        if standardise:
            pixels = images[:STATISTICS_IMAGES].reshape(-1, channels)
            mean, deviation = pixels.mean(0), pixels.std(0).clip(1)
        # A whole row of each, since broadcasting over 3 channels is several times slower.
        self.mean = put(np.full((width, channels), mean, np.float32), device)
        self.scale = put(np.full((width, channels), 1 / deviation, np.float32), device)

    def __call__(self, pixels: Tensor) -> Tensor:
        """To [batch, channels, height, width], still channels-last in memory."""
        return pixels.float().sub_(self.mean).mul_(self.scale).permute(0, 3, 1, 2)

    def batches(self, images: np.ndarray, batch_size: int) -> Iterator[Tensor]:
        for start in range(0, len(images), batch_size):
            yield self(put(images[start : start + batch_size], self.mean.device))


class ImageFeed:
    """Standardised images, with random shifts and flips in training."""

    def __init__(self, images: np.ndarray, recipe: Recipe, device: torch.device) -> None:
        self.device = device
        self.shape = images.shape[1:]
        self.pixels = Pixels(images, recipe.standardise, device)
        height, width, _ = self.shape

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
            yield self.pixels(self.crops[batch.unbind()])

    def plain(self, x: np.ndarray, batch_size: int) -> Iterator[Tensor]:
        return self.pixels.batches(x, batch_size)
