"""Worker processes on this machine, and their progress."""

import json
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import joblib
from tqdm import tqdm

from bootlib import inputs
from bootlib.data import Dataset
from bootlib.inputs import BootlibError
from bootlib.members import Member
from bootlib.store import Store

# Otherwise glibc returns each step's activations to the kernel, and faults them in again in the next.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": str(2**30), "MALLOC_MMAP_THRESHOLD_": str(2**30)}
GO_ON = "Finished members are kept. Run the same command again to go on."


@dataclass(frozen=True)
class Hardware:
    device: str
    workers: int
    threads: int  # of each worker; results on a CPU are bit for bit the same at the same number

    def __str__(self) -> str:
        return f"{self.workers} {self.device} worker{'s' * (self.workers > 1)}"


def gpus() -> int:
    import torch

    return torch.cuda.device_count()


def hardware(device: object = "auto", workers: object = None, threads: object = 1) -> Hardware:
    """By default, one worker for each GPU that the process may use, or else for each core."""
    device = inputs.choice("device", "cuda" if inputs.plain(device) == "gpu" else device, ("auto", "cpu", "cuda"))
    threads = inputs.count("threads", threads)
    visible = 0 if device == "cpu" else gpus()
    if device == "cuda" and not visible:
        raise BootlibError("device is cuda, but PyTorch sees no GPU. Use device cpu, or check CUDA_VISIBLE_DEVICES.")
    default = visible or max(joblib.cpu_count() // threads, 1)  # it heeds affinity and a container's quota
    workers = inputs.count("workers", default if workers is None else workers)
    return Hardware("cuda" if visible else "cpu", workers, threads)


def say(message: str) -> None:
    """Progress goes to stderr, which keeps stdout for results. A notebook would paint stderr as a warning."""
    tqdm.write(message, file=sys.stdout if "ipykernel" in sys.modules else sys.stderr)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


class Progress:
    """A bar in a terminal; elsewhere a plain line for each member, and at least one a minute."""

    def __init__(self, members: list[Member]) -> None:
        self.members = {member.key: member for member in members}
        self.total = sum(member.steps for member in members)
        self.steps: dict[str, int] = {}
        self.done: set[str] = set()
        self.started = self.printed = time.monotonic()
        self.bar = tqdm(total=self.total, unit="step", smoothing=0, disable=not sys.stderr.isatty())

    def update(self, event: str, key: str, steps: int) -> None:
        self.steps[key] = steps
        if event != "step":
            self.done.add(key)
        taken, now = sum(self.steps.values()), time.monotonic()
        status = f"{len(self.done)}/{len(self.members)} members"
        self.bar.set_description(status, refresh=False)
        self.bar.update(taken - self.bar.n)
        if self.bar.disable and (event == "trained" or now - self.printed > 60):
            seconds = (now - self.started) * (self.total - taken) / taken
            left = f", about {duration(seconds)} left" if seconds else ""
            latest = f" (trained {self.members[key]})" if event == "trained" else ""
            say(f"{status}, {taken / self.total:.0%} of the steps{left}{latest}")
            self.printed = now


def run(members: list[Member], data: Dataset, store: Store, machine: Hardware) -> int:
    """Train the members, longest first, and return how many this call trained."""
    members = sorted(members, key=lambda member: -member.steps)
    job = pickle.dumps((members, data, store.root, machine.device, machine.threads))
    events: queue.Queue[Any] = queue.Queue()
    progress, workers, trained = Progress(members), [], 0
    try:
        for number in range(min(machine.workers, len(members))):
            workers.append(_start(number, machine))
            threading.Thread(target=_talk, args=(workers[-1], job, events), daemon=True).start()
        running = len(workers)
        while running:
            event, key, value = events.get()
            if event == "error":
                raise BootlibError(value)
            if event == "exit" and value:
                how = f"was killed by signal {-value}; if memory ran out, use fewer workers"
                raise BootlibError(f"A worker {how if value < 0 else 'failed with the error above'}. {GO_ON}")
            if event == "exit":
                running -= 1
            elif event == "note":
                say(value)
            else:
                trained += event == "trained"
                progress.update(event, key, value)
    except KeyboardInterrupt:
        say(f"Interrupted. {GO_ON}")
        raise
    finally:
        progress.bar.close()
        for worker in workers:
            worker.kill()
            worker.wait()
    return trained


def _start(number: int, machine: Hardware) -> "subprocess.Popen[bytes]":
    environment = ALLOCATOR | os.environ | {"OMP_NUM_THREADS": str(machine.threads)}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)  # the worker must import what we would
    if machine.device == "cuda":
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        cards = (visible.split(",") if visible else list(map(str, range(gpus()))))[: gpus()]
        environment["CUDA_VISIBLE_DEVICES"] = cards[number % len(cards)]
    # Not multiprocessing: it would run a user's script again in each worker. In a group of its own,
    # the worker leaves Ctrl-C to us.
    command = [sys.executable, "-P", "-c", "from bootlib.launch import be_worker; be_worker()"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, process_group=0)


def _talk(worker: "subprocess.Popen[bytes]", job: bytes, events: "queue.Queue[Any]") -> None:
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError), worker.stdin, worker.stdout:
        worker.stdin.write(job)
        worker.stdin.flush()
        for line in worker.stdout:
            events.put(json.loads(line))
        worker.wait()
    events.put(("exit", "", worker.wait()))


def be_worker() -> None:
    def exit_with_parent() -> None:
        os.read(0, 1)  # returns when the parent's end closes, however the parent died
        os._exit(1)

    job = pickle.load(sys.stdin.buffer)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    channel = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # a user's model may print
    from bootlib import worker

    worker.serve(lambda *event: print(json.dumps(event), file=channel), *job)
    sys.stdout.flush()
    os._exit(0)  # everything is on disk, and unloading torch takes a second
