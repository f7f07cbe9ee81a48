"""What networks on a table share: its encoded rows on the device, and the trained members."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bootlib.heads import Head
from bootlib.own.models.features import Features, blocks, is_vast
from bootlib.support.devices import put

BLOCK_ROWS = 8192  # about this many rows go to the device at once
PACKED_ROWS = 512  # written out at once
Network = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Networks:
    features: Features
    head: Head
    networks: list[Network]

    @torch.inference_mode()
    def predict(self, rows: Any) -> np.ndarray:
        matrix, pieces = self.features.unscaled(rows.x), []
        for block in blocks(*matrix.shape):
            x = torch.from_numpy(self.features.scaled(matrix[block]))
            pieces.append([self.head.read(network(x)) for network in self.networks])
        return self.head.predictions(np.concatenate(pieces, axis=1))


def run_module(module: nn.Module, x: Tensor) -> Tensor:
    return torch.cat([module(rows) for rows in x.float().split(BLOCK_ROWS)])


class TableFeed:
    """Encoded and standardised rows."""

    def __init__(self, x: Any, device: torch.device, features: Features | None = None) -> None:
        self.device = device
        self.features = features or Features(x, standardise=True)
        self.shape: tuple[int, ...] = (self.features.count,)
        self.rows = self.convert(x)

    def batches(
        self, rows: np.ndarray, batch_size: int, augment: np.random.Generator
    ) -> Iterator[Tensor]:
        for batch in put(rows, self.device).split(batch_size):
            yield self.rows[batch]

    def plain(self, x: Any, batch_size: int) -> Iterator[Tensor]:
        """All are encoded at once, which costs the same for a few rows as for many."""
        return iter(self.convert(x).split(batch_size) if len(x) else ())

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


@contextmanager
def one_thread_an_operation() -> Iterator[int]:
    """As in a study's workers. Yields the number of threads that torch was allowed.

    A step's operations are too small to share, and on a busy machine the waiting is ruinous.
    """
    allowed = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield allowed
    finally:
        torch.set_num_threads(allowed)
