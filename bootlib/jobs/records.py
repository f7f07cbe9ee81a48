"""What is kept with a trained member: its sample, its fit, and where it was trained."""

import platform
import subprocess
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np
import torch

from bootlib.data.dataset import Dataset
from bootlib.jobs.store import Arrays, Stored
from bootlib.members import TRAINER_VERSION, VERSION, Member, Record


def stored(
    member: Member,
    data: Dataset,
    outputs: Arrays,
    weights: Arrays,
    seconds: float,
    device: torch.device,
    dtype: torch.dtype,
) -> Stored:
    sample = member.sample()
    drawn = sample.counts(member.n) > 0
    correct = outputs["train"].argmax(1) == data.train.y
    record = Record(
        key=member.key,
        recipe=member.recipe.to_dict(),
        data=member.data,
        dataset=data.name,
        n=member.n,
        arm=asdict(member.arm),
        seed=member.seed,
        index=member.index,
        unique=int(drawn.sum()),
        draws=len(sample.indices),
        steps=member.steps,
        own_accuracy=float(correct[drawn].mean()),
        seconds=seconds,
        precision=str(dtype).removeprefix("torch."),
        device=_device_name(device),
        threads=torch.get_num_threads(),
        commit=_commit(),
        versions={
            "bootlib": VERSION,
            "trainer": TRAINER_VERSION,
            "python": platform.python_version(),
            "torch": str(torch.__version__),
            "numpy": np.__version__,
        },
    )
    return Stored.of(record, outputs, weights, sample)


@cache
def _commit() -> str:
    # Naming the folder keeps an installed copy from reporting some other repository around it.
    git = ["git", "--git-dir=.git", "describe", "--always", "--dirty", "--abbrev=12"]
    checkout = Path(__file__).parents[2]
    with suppress(OSError):
        return subprocess.run(git, cwd=checkout, capture_output=True, text=True).stdout.strip()
    return ""


@cache
def _device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            name, _, value = line.partition(":")
            if name.strip() == "model name":
                return f"CPU: {value.strip()}"
    return f"CPU: {platform.machine()}"
