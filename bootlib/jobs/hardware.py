"""Which devices train, and with how many processes."""

import os
from dataclasses import dataclass

import joblib

from bootlib import inputs
from bootlib.messages import BootlibError

# Otherwise glibc returns each step's activations to the kernel, and faults them in again.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**30)}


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
        variables = ALLOCATOR | os.environ | {"OMP_NUM_THREADS": str(self.threads)}
        if self.device == "cuda":
            cards = [str(card) for card in range(gpus())]
            if visible := os.environ.get("CUDA_VISIBLE_DEVICES"):
                cards = visible.split(",")[: len(cards)]
            variables["CUDA_VISIBLE_DEVICES"] = cards[worker % len(cards)]
        return variables


def choose(device: object = "auto", workers: object = None, threads: object = 1) -> Hardware:
    """By default, one worker for each GPU that the process may use, or else for each core."""
    if inputs.plain(device) == "gpu":
        device = "cuda"
    device = inputs.choice("device", device, ("auto", "cpu", "cuda"))
    threads = inputs.count("threads", threads)
    cards = 0 if device == "cpu" else gpus()
    if device == "cuda" and not cards:
        raise BootlibError(
            "device is cuda, but PyTorch sees no GPU. "
            "Use device cpu, or check CUDA_VISIBLE_DEVICES."
        )
    if workers is None:
        cores = joblib.cpu_count()  # it heeds affinity and a container's quota
        workers = cards or max(cores // threads, 1)
    return Hardware("cuda" if cards else "cpu", inputs.count("workers", workers), threads)


def gpus() -> int:
    import torch

    return torch.cuda.device_count()
