"""The global generators of torch, numpy and Python: a user's model may draw from any of them."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from bootlib.learners.interface import Arrays
from bootlib.learners.user_code import GENERATORS


def seed(number: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(number)
    if device.type == "cuda":
        torch.cuda.manual_seed(number)
    np.random.seed(number % 2**32)
    random.seed(number)


def state(device: torch.device) -> Arrays:
    _, keys, position, has_gauss, gauss = np.random.get_state()
    _, words, next_gauss = random.getstate()
    found = {
        "rng": torch.get_rng_state().numpy(),
        "numpy_rng": np.array([*keys, position, has_gauss, gauss], np.float64),
        "python_rng": np.array([*words, next_gauss], np.float64),  # None becomes NaN
    }
    if device.type == "cuda":
        found["cuda_rng"] = torch.cuda.get_rng_state().numpy()
    return found


def restore(saved: Arrays, device: torch.device) -> None:
    """A checkpoint may lack any generator but torch's."""
    torch.set_rng_state(torch.tensor(saved["rng"]))
    if device.type == "cuda" and "cuda_rng" in saved:
        torch.cuda.set_rng_state(torch.tensor(saved["cuda_rng"]))
    if "numpy_rng" in saved:
        *keys, position, has_gauss, gauss = saved["numpy_rng"]
        keys_array = np.array(keys, np.uint32)
        np.random.set_state(("MT19937", keys_array, int(position), int(has_gauss), gauss))
        *words, next_gauss = saved["python_rng"].tolist()
        pending = None if np.isnan(next_gauss) else next_gauss
        random.setstate((random.Random.VERSION, tuple(map(int, words)), pending))


@contextmanager
def preserved(device: torch.device | None = None) -> Iterator[None]:
    """The caller's random state is not ours to move, nor a model file's to reset."""
    device = device or torch.device("cpu")
    with GENERATORS:
        before = state(device)
        try:
            yield
        finally:
            restore(before, device)
