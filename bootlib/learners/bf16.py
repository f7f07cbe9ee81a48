"""bf16 on a CPU that has no instructions for it, where torch's own kernels are ten times as slow.

A native kernel takes bf16 values, sums their products in fp32, and rounds the sum. The same
follows from rounding what goes into and comes out of an fp32 kernel.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from bootlib.learners import fourier

TILE = 4  # Winograd's method gives 4×4 outputs for 36 products, where the plain sum needs 144
POINTS = (0, 1, -1, 0.5, -2)  # and infinity. Any will do, but large ones lose digits.


def is_native() -> bool:
    if hasattr(torch.cpu, "get_capabilities"):
        features = torch.cpu.get_capabilities()
        return any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return bool(torch.cpu._is_avx512_bf16_supported())


class Imitation(TorchFunctionMode):
    """In place of autocast, for the built-in networks, of which it would cast only these layers.

    Autograd goes back through the same casts, so the gradients are rounded too.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func not in (F.conv2d, F.linear):
            return func(*args, **(kwargs or {}))
        rounded = [each.bfloat16().float() if torch.is_tensor(each) else each for each in args]
        if func is F.conv2d and fourier.suits(*rounded, **(kwargs or {})):
            return _winograd(*rounded[:2])
        return func(*rounded, **(kwargs or {})).bfloat16()


def _winograd(maps: Tensor, filters: Tensor) -> Tensor:
    """A 3×3 convolution as 36 matrix products. Its error is far below bf16's rounding."""
    images, channels, side, _ = maps.shape
    of_maps, of_filters, back = _transforms(side)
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
def _transforms(side: int) -> tuple[Tensor, ...]:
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
