"""The global generators of torch, numpy and Python: a user's model may draw from any of them.

torch's count only once it is loaded, which scikit-learn's estimators do not need.
"""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

# Held by whoever seeds the generators, which all of a process's threads share.
GENERATORS = threading.RLock()


def seed(number: int, on_gpu: bool = False) -> None:
    np.random.seed(number % 2**32)
    random.seed(number)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(number)
        if on_gpu:
            torch.cuda.manual_seed(number)


def state(on_gpu: bool = False) -> dict[str, np.ndarray]:
    _, keys, position, has_gauss, gauss = np.random.get_state()
    _, words, next_gauss = random.getstate()
    found = {
        "numpy_rng": np.array([*keys, position, has_gauss, gauss], np.float64),
        "python_rng": np.array([*words, next_gauss], np.float64),  # None becomes NaN
    }
    if torch := sys.modules.get("torch"):
        found["rng"] = torch.get_rng_state().numpy()
        if on_gpu:
            found["cuda_rng"] = torch.cuda.get_rng_state().numpy()
    return found


def restore(saved: dict[str, np.ndarray], on_gpu: bool = False) -> None:
    *keys, position, has_gauss, gauss = saved["numpy_rng"]
    np.random.set_state(
        ("MT19937", np.array(keys, np.uint32), int(position), int(has_gauss), gauss)
    )
    *words, next_gauss = saved["python_rng"].tolist()
    pending = None if np.isnan(next_gauss) else next_gauss
    random.setstate((random.Random.VERSION, tuple(map(int, words)), pending))
    if "rng" in saved:
        torch = sys.modules["torch"]
        torch.set_rng_state(torch.tensor(saved["rng"]))
        if on_gpu and "cuda_rng" in saved:  # it may have been saved on a CPU
            torch.cuda.set_rng_state(torch.tensor(saved["cuda_rng"]))


@contextmanager
def preserved(on_gpu: bool = False) -> Iterator[None]:
    """The caller's random state is not ours to move, nor a model file's to reset."""
    with GENERATORS:
        before = state(on_gpu)
        try:
            yield
        finally:
            restore(before, on_gpu)
