"""A 3×3 convolution of small maps as matrix products between their Fourier transforms.

On a 4×4 map that takes 37 products where the plain sum takes 144. Winograd's method takes 36, but
its transforms are far from orthogonal, and would lose most of bf16's few digits.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

SMALL_MAPS = ((4, 4), (8, 8))  # on larger ones, the transforms cost more than they save


class Convolutions(TorchFunctionMode):
    """Inside this, every convolution that suits the method goes through it, in bf16."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is F.conv2d and suits(*args, **(kwargs or {})):
            return convolve(args[0].bfloat16(), args[1].bfloat16())
        return func(*args, **(kwargs or {}))


def suits(maps: Tensor, filters: Tensor, *options: Any, **named: Any) -> bool:
    plain = (None, (1, 1), (1, 1), (1, 1), 1)  # bias, stride, padding, dilation and groups
    return maps.shape[2:] in SMALL_MAPS and filters.shape[2:] == (3, 3) and options == plain


def convolve(maps: Tensor, filters: Tensor) -> Tensor:
    images, channels, side, _ = maps.shape
    of_maps, of_filters, back = _transforms(side, maps.dtype)
    spectra = of_maps @ maps.permute(2, 3, 0, 1).reshape(side * side, -1)
    weights = of_filters @ filters.permute(2, 3, 1, 0).reshape(9, -1)
    products = spectra.view(-1, images, channels) @ weights.view(-1, channels, len(filters))
    outputs = (back @ products.flatten(1)).view(side, side, images, -1)
    return outputs.permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)


@cache
def _transforms(side: int, dtype: torch.dtype) -> tuple[Tensor, ...]:
    """Those of the maps, the filters and the products.

    The period is one longer than the map, so that one row and column of zeros pad all its sides.
    A complex product is three real ones, of cosines whose phases are a third of a turn apart.
    """
    period = side + 1
    every = itertools.product(range(period), repeat=2)
    frequencies = np.array([(u, v) for u, v in every if (u, v) < (-u % period, -v % period)])

    def waves(places: Sequence[int], thirds: Sequence[int]) -> np.ndarray:
        points = np.array(list(itertools.product(places, repeat=2)))
        turns = frequencies @ points.T / period
        cosines = [np.cos(2 * np.pi * (turns + third / 3)) for third in thirds]
        return np.vstack([np.ones(len(points)), *cosines])

    back = waves(range(side), (0, 2, 4)) / period**2
    back[1:] *= 8 / 3
    transforms = waves(range(side), (0, 1, 2)), waves((1, 0, -1), (0, 1, 2)), back.T
    return tuple(torch.tensor(each, dtype=dtype).contiguous() for each in transforms)
