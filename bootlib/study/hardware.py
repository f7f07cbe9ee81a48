"""Which devices train, and with how many processes."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import joblib

from bootlib.support import inputs
from bootlib.support.messages import BootlibError, warn

# Otherwise glibc returns each step's activations to the kernel, and faults them in again.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**30)}
# The second is how LightGBM and joblib count the cores that they take by default.
THREAD_LIMITS = ("OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


@dataclass(frozen=True)
class Hardware:
    device: str
    workers: int
    threads: int  # of each worker; results on a CPU are bit for bit the same at the same number

    def __str__(self) -> str:
        noun = "worker" if self.workers == 1 else "workers"
        return f"{self.workers} {self.device} {noun}"

    def environment(self, worker: int) -> dict[str, str]:
        """The environment variables of the worker with this number."""
        variables = ALLOCATOR | os.environ | dict.fromkeys(THREAD_LIMITS, str(self.threads))
        if self.device == "cuda":
            cards = [str(card) for card in range(gpus())]
            if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
                cards = visible.split(",")[: len(cards)]
            variables["CUDA_VISIBLE_DEVICES"] = cards[worker % len(cards)]
        return variables


@contextmanager
def as_a_worker(threads: int) -> Iterator[None]:
    """With a worker's number of threads, on which the order of a sum depends."""
    from threadpoolctl import threadpool_limits

    before = {name: os.environ[name] for name in THREAD_LIMITS if name in os.environ}
    os.environ.update(dict.fromkeys(THREAD_LIMITS, str(threads)))
    try:
        with threadpool_limits(threads):
            yield
    finally:
        for name in THREAD_LIMITS:
            del os.environ[name]
        os.environ.update(before)


def choose(device: object = "auto", workers: object = None, threads: object = 1) -> Hardware:
    """By default, one worker for each GPU that the process may use, or else for each core."""
    if inputs.plain(device) == "gpu":
        device = "cuda"
    device = inputs.choice("device", device, ("auto", "cpu", "cuda"))
    threads = inputs.count("threads", threads)
    cards = 0 if device == "cpu" else gpus()
    fault = gpu_fault() if cards else "PyTorch sees no GPU"
    if fault and device == "cuda":
        raise BootlibError(
            f"device is cuda, but {fault}. Use device cpu, or check the driver and "
            "CUDA_VISIBLE_DEVICES."
        )
    if fault and cards:
        warn(f"Training on the CPU, since {fault}.")
        cards = 0
    if workers is None:
        cores = joblib.cpu_count()  # it heeds affinity and a container's quota
        workers = cards or max(cores // threads, 1)
    return Hardware("cuda" if cards else "cpu", inputs.count("workers", workers), threads)


def gpus() -> int:
    import torch

    return torch.cuda.device_count()


@cache
def gpu_fault() -> str:
    """Why torch cannot use the GPU that it counts, such as an old driver. Empty if it can.

    Only a computation can tell. It runs in a process of its own, which keeps no memory there.
    """
    trial = "import torch; torch.ones(1, device='cuda').add(1).item()"
    done = subprocess.run([sys.executable, "-P", "-c", trial], capture_output=True, text=True)
    if done.returncode == 0:
        return ""
    errors = [line for line in done.stderr.splitlines() if "Error: " in line]
    cause = errors[-1] if errors else f"exit code {done.returncode}"
    return f"PyTorch cannot use the GPU ({cause})"
