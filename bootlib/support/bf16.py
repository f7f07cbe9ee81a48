"""Our own bf16 kernels for a CPU: quicker ones where it has bf16, and an imitation elsewhere."""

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
TILE = 4  # Winograd's method gives 4×4 outputs for 36 products, where the plain sum needs 144
POINTS = (0, 1, -1, 0.5, -2)  # and infinity. Any will do, but large ones lose digits.


class Shortcuts(TorchFunctionMode):
    """A 3×3 convolution of small maps as matrix products between their Fourier transforms.

    On a 4×4 map that takes 37 products where the plain sum takes 144. Winograd's method takes 36,
    but its transforms are far from orthogonal, and would lose most of bf16's few digits.
    """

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


class Imitation(TorchFunctionMode):
    """In place of autocast, for the built-in networks, of which it would cast only these layers.

    Without bf16 instructions, torch's own kernels are ten times as slow. A native kernel takes bf16
    values, sums their products in fp32, and rounds the sum. The same follows from rounding what
    goes into and comes out of an fp32 kernel. Autograd goes back through the same casts, so the
    gradients are rounded too.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func not in (F.conv2d, F.linear):
            return func(*args, **(kwargs or {}))
        rounded = [each.bfloat16().float() if torch.is_tensor(each) else each for each in args]
        if func is F.conv2d and suits(*rounded, **(kwargs or {})):
            return _winograd(*rounded[:2])
        return func(*rounded, **(kwargs or {})).bfloat16()


def _winograd(maps: Tensor, filters: Tensor) -> Tensor:
    """A 3×3 convolution as 36 matrix products. Its error is far below bf16's rounding."""
    images, channels, side, _ = maps.shape
    of_maps, of_filters, back = _winograd_transforms(side)
    tiles = _mix_positions(of_maps, maps.permute(0, 2, 3, 1).flatten(1, 2))
    weights = _mix_positions(of_filters, filters.permute(0, 2, 3, 1).flatten(1, 2))

    by_point = tiles.view(-1, len(of_filters), channels).transpose(0, 1)
    products = torch.bmm(by_point, weights.permute(1, 2, 0)).transpose(0, 1)

    outputs = _mix_positions(back, products).bfloat16()
    grid = outputs.view(images, side // TILE, side // TILE, TILE, TILE, -1)
    return grid.transpose(2, 3).reshape(images, side, side, -1).permute(0, 3, 1, 2)


def _mix_positions(transform: Tensor, values: Tensor) -> Tensor:
    """Of values [items, positions, channels]. torch.matmul would copy them first."""
    return torch.bmm(transform.expand(len(values), -1, -1), values)


@cache
def _winograd_transforms(side: int) -> tuple[Tensor, ...]:
    """Those of the maps, the filters and the products, from polynomials' values at the points."""

    def evaluation(terms: int) -> np.ndarray:
        return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])

    padded = np.eye(side + 2)[:, 1:-1]
    windows = [padded[start : start + TILE + 2] for start in range(0, side, TILE)]
    spans = [np.linalg.inv(evaluation(TILE + 2)).T @ window for window in windows]
    transforms = (
        np.vstack([np.kron(rows, columns) for rows in spans for columns in spans]),
        np.kron(evaluation(3), evaluation(3)),
        np.kron(evaluation(TILE), evaluation(TILE)).T,
    )
    return tuple(torch.from_numpy(each).float().contiguous() for each in transforms)
