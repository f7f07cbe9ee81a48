"""Train members into the store. Workers share one list and take whichever member they can lock."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import Timeout

from bootlib import __version__, custom
from bootlib.data import Dataset
from bootlib.inputs import BootlibError
from bootlib.members import TRAINER_VERSION, Member
from bootlib.store import DamagedFile, Store, Stored
from bootlib.train import Run, Trainer

# report(event, key, value): "step" with the steps taken, "trained", "found", or "note" with a message
Report = Callable[[str, str, Any], None]


def work(members: Iterable[Member], trainer: Trainer, store: Store, report: Report) -> None:
    """Return when every member is in the store, whoever trained it."""
    waiting = list(members)
    while waiting:
        busy = []
        for member in waiting:
            try:
                with store.lock(member.key).acquire(blocking=False):
                    found = store.state(member.key) == "done"
                    if not found:
                        train(member, trainer, store, report)
                    report("found" if found else "trained", member.key, member.steps)
            except Timeout:
                busy.append(member)
        if waiting := busy:
            time.sleep(0.2)  # its owner may die, and then the member is ours


def train(member: Member, trainer: Trainer, store: Store, report: Report) -> None:
    started = saved = reported = time.monotonic()
    interval = float(os.environ.get("BOOTLIB_CHECKPOINT_SECONDS", 30))
    recipe, data = member.recipe, trainer.data
    if recipe.model_fingerprint and recipe.model_fingerprint != custom.fingerprint(
        recipe.model, data.shape, len(data.classes)
    ):
        raise BootlibError(f"model {recipe.model} was edited after this study began. Start it again, in a new process.")
    run = Run(trainer, member)  # after the check, which runs the user's file: a seed in it would reset the GPU's stream
    try:
        if checkpoint := store.read(member.key, "checkpoints"):
            run.restore(checkpoint.arrays)
            started -= checkpoint.record["seconds"]
            report("note", member.key, f"Resuming {member} at step {run.step} of {member.steps}.")
    except DamagedFile as error:
        report("note", member.key, f"{error} Starting {member} again.")
    for step in run.steps():
        if (now := time.monotonic()) - saved >= interval:
            store.write(member.key, Stored({"seconds": now - started}, run.state()), "checkpoints")
            saved = now
        if now - reported >= 1:
            report("step", member.key, step)
            reported = now

    logits, sample = run.logits(), member.sample()
    counts = sample.counts(member.n)
    correct = logits["train"].argmax(1) == data.train.y
    record = asdict(member) | environment(trainer.device) | {
        "dataset": data.name,
        "unique": int(np.count_nonzero(counts)),
        "draws": len(sample.indices),
        "steps": member.steps,
        "own_accuracy": float(correct[counts > 0].mean()),
        "precision": str(trainer.precision).removeprefix("torch."),
        "seconds": time.monotonic() - started,
    }  # fmt: skip
    arrays = {f"logits.{name}": values for name, values in logits.items()} | run.weights()
    arrays["sample.counts"] = counts.astype(np.int32)
    arrays["sample.weights"] = np.bincount(sample.indices, sample.weights, member.n)
    store.write(member.key, Stored(record, arrays))
    store.path(member.key, "checkpoints").unlink(missing_ok=True)


@cache
def environment(device: torch.device) -> dict[str, Any]:
    versions = {"bootlib": __version__, "trainer": TRAINER_VERSION, "python": platform.python_version()}
    return {
        "versions": versions | {"torch": str(torch.__version__), "numpy": np.__version__},
        "commit": _commit(),
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else _processor(),
        "threads": torch.get_num_threads(),
    }


def _commit() -> str:
    # Naming the folder keeps an installed copy from reporting some other repository around it.
    git = ["git", "--git-dir=.git", "describe", "--always", "--dirty", "--abbrev=12"]
    with suppress(OSError):
        return subprocess.run(git, cwd=Path(__file__).parents[1], capture_output=True, text=True).stdout.strip()
    return ""


def _processor() -> str:
    with suppress(OSError, IndexError):
        return "CPU: " + Path("/proc/cpuinfo").read_text().split("model name")[1].split("\n")[0].strip("\t: ")
    return "CPU: " + platform.machine()


def serve(report: Report, members: list[Member], data: Dataset, root: Path, device: str, threads: int) -> None:
    """A worker process's life."""
    try:
        torch.set_num_threads(threads)
        work(members, Trainer(data, members[0].recipe, device), Store(root), report)
    except BootlibError as error:
        report("error", "", str(error))
        sys.exit(1)
