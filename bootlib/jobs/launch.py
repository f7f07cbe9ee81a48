"""Worker processes on this machine."""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from bootlib.data import limits
from bootlib.jobs.events import Event, Exited, Failed, Note
from bootlib.jobs.hardware import Hardware
from bootlib.jobs.plan import Job, Plan, pack
from bootlib.jobs.progress import Progress
from bootlib.messages import BootlibError, say

GO_ON = "Finished members are kept. Run the same command again to go on."
WORKER = "from bootlib.jobs.worker import main; main()"


def train(plans: Sequence[Plan], hardware: Hardware) -> int:
    """Train what the store lacks of these plans, and return the number of members trained."""
    total = sum(len(plan.arms) * plan.members for plan in plans)
    jobs = [Job(plan, missing) for plan in plans if (missing := plan.missing())]
    if not jobs:
        say(f"All {total} members are in the store; nothing to train.")
        return 0
    for job in jobs:
        _check_memory(job, hardware)
        job.plan.store.prepare()
    arms = [str(arm) for plan in plans for arm in plan.arms]
    names = "; ".join(arms) if len(arms) <= 4 else f"{len(arms)} arms"
    count = sum(len(job.members) for job in jobs)
    say(f"Training {count} of {total} members ({names}) on {hardware}.")
    return run(jobs, hardware)


def _check_memory(job: Job, hardware: Hardware) -> None:
    data, recipe = job.plan.data, job.plan.recipe
    if data.is_table:
        return
    copies = 4 if recipe.flip else 2  # as sent, padded, and in both directions
    if recipe.is_mlp or recipe.is_estimator:
        copies = 13  # as floats
    pixels = sum(split.x.nbytes for split in data.splits.values())
    limits.check_workers(pixels, copies, min(hardware.workers, len(job.members)))


def run(jobs: Sequence[Job], hardware: Hardware) -> int:
    """One set of workers trains all the jobs. Returns how many members they trained."""
    members = [member for job in jobs for member in job.members]
    orders = pack((jobs, hardware))
    events: queue.Queue[Event] = queue.Queue()
    progress = Progress(members)
    workers = []
    try:
        for number in range(min(hardware.workers, len(members))):
            worker = _start(number, hardware)
            workers.append(worker)
            threading.Thread(target=_talk, args=(worker, orders, events), daemon=True).start()
        _follow(events, len(workers), progress)
    except KeyboardInterrupt:
        say(f"Interrupted. {GO_ON}")
        raise
    finally:
        progress.bar.close()
        for worker in workers:
            worker.kill()
            worker.wait()
    return progress.trained


def _follow(events: "queue.Queue[Event]", running: int, progress: Progress) -> None:
    """Return when every worker has ended well, and raise as soon as one has not."""
    while running:
        match event := events.get():
            case Failed(message):
                raise BootlibError(message)
            case Exited(0):
                running -= 1
            case Exited(code) if code < 0:
                raise BootlibError(
                    f"A worker was killed by signal {-code}; if memory ran out, use fewer "
                    f"workers. {GO_ON}"
                )
            case Exited():
                raise BootlibError(f"A worker failed with the error above. {GO_ON}")
            case Note(message):
                say(message)
            case _:
                progress.update(event)


def _start(number: int, hardware: Hardware) -> "subprocess.Popen[bytes]":
    environment = hardware.environment(number)
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)  # it must import what we would
    # Not multiprocessing: it would run a user's script again in each worker.
    return subprocess.Popen(
        [sys.executable, "-P", "-c", WORKER, str(number)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        process_group=0,  # so that Ctrl-C is left to us
    )


def _talk(worker: "subprocess.Popen[bytes]", orders: bytes, events: "queue.Queue[Event]") -> None:
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError), worker.stdin, worker.stdout:
        worker.stdin.write(orders)
        worker.stdin.flush()
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                events.put(pickle.load(worker.stdout))
        worker.wait()  # closing its input any earlier would end it
    events.put(Exited(worker.wait()))
