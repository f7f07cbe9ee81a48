"""Seeded corruptions of images. They are our own, and are not those of CIFAR-10-C."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage

SEVERITIES = range(1, 6)


def noise(x: np.ndarray, deviation: float, rng: Generator) -> np.ndarray:
    return x + deviation * rng.standard_normal(x.shape, np.float32)


def impulse(x: np.ndarray, share: float, rng: Generator) -> np.ndarray:
    """This share of the values turns black or white."""
    struck = rng.random(x.shape, np.float32) < share
    return np.where(struck, rng.integers(2, size=x.shape, dtype=np.uint8), x)


def blur(x: np.ndarray, pixels: float, rng: Generator) -> np.ndarray:
    return ndimage.gaussian_filter(x, (0, pixels, pixels, 0))


def contrast(x: np.ndarray, share: float, rng: Generator) -> np.ndarray:
    """This share of the way to the image's mean."""
    return x + share * (x.mean((1, 2), keepdims=True) - x)


def occlusion(x: np.ndarray, share: float, rng: Generator) -> np.ndarray:
    """A grey rectangle, this share of each side."""
    sides = np.array(x.shape[1:3])
    height, width = (round(share * side) for side in sides)
    room = sides - (height, width) + 1
    covered = x.copy()
    for image, corner in zip(covered, rng.random((len(x), 2)), strict=True):
        top, left = (corner * room).astype(int)
        image[top : top + height, left : left + width] = 0.5
    return covered


class Corruption(NamedTuple):
    apply: Callable[[np.ndarray, float, Generator], np.ndarray]
    strength: float  # at severity 5; severity s applies s/5 of it


CORRUPTIONS = {
    "noise": Corruption(noise, 0.15),
    "impulse": Corruption(impulse, 0.1),
    "blur": Corruption(blur, 1.5),
    "contrast": Corruption(contrast, 0.85),
    "occlusion": Corruption(occlusion, 0.6),
}


def corrupt(images: np.ndarray, name: str, severity: int, seed: int = 0) -> np.ndarray:
    """uint8 [examples, height, width, channels] in and out."""
    rng = np.random.default_rng([seed, list(CORRUPTIONS).index(name)])
    corruption = CORRUPTIONS[name]
    x = corruption.apply(images.astype(np.float32) / 255, corruption.strength * severity / 5, rng)
    return np.rint(255 * x.clip(0, 1)).astype(np.uint8)
