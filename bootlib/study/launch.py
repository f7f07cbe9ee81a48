"""Worker processes on this machine."""

import os
import pickle
import queue
import subprocess
import sys
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bootlib.data import limits
from bootlib.study import worker
from bootlib.study.hardware import Hardware, as_a_worker
from bootlib.study.plan import Job, Plan, pack
from bootlib.study.progress import Progress
from bootlib.study.worker import Event, Exited, Failed
from bootlib.support import randomness
from bootlib.support.messages import BootlibError, say

GO_ON = "Finished members are kept. Run the same command again to go on."
WORKER = "from bootlib.study.worker import main; main()"


def train(plans: Sequence[Plan], hardware: Hardware) -> int:
    """Train what the store lacks of these plans, and return the number of members trained."""
    total = sum(len(plan.arms) * plan.members for plan in plans)
    jobs = [job for plan in plans for job in Job(plan, plan.missing()).by_recipe()]
    if not jobs:
        say(f"All {total} members are in the store; nothing to train.")
        return 0
    for job in jobs:
        plan, workers = job.plan, min(hardware.workers, len(job.members))
        limits.check_workers(plan.data.image_bytes, plan.model.copies(plan.recipe), workers)
        plan.store.prepare()
    arms = list(dict.fromkeys(str(arm) for plan in plans for arm in plan.arms))
    names = "; ".join(arms) if len(arms) <= 4 else f"{len(arms)} arms"
    count = sum(len(job.members) for job in jobs)
    say(f"Training {count} of {total} members ({names}) on {hardware}.")
    return run(jobs, hardware)


def run(jobs: Sequence[Job], hardware: Hardware) -> int:
    """One set of workers trains all the jobs. Returns how many members they trained."""
    name = uuid.uuid4().hex[:16]
    for job in jobs:
        job.plan.model.trust(name)
    try:
        orders = pack((jobs, hardware, name))
    except BootlibError:
        orders = None
        say("The model cannot be sent to workers, so this process trains it alone.")
    progress = Progress([member for job in jobs for member in job.members])
    try:
        if orders:
            _in_workers(orders, hardware, progress)
        else:
            with randomness.preserved(), as_a_worker(hardware.threads):
                worker.work(jobs, replace(hardware, workers=1), progress.update, name)
    except KeyboardInterrupt:
        say(f"Interrupted. {GO_ON}")
        raise
    finally:
        progress.bar.close()
    return progress.trained


def _in_workers(orders: bytes, hardware: Hardware, progress: Progress) -> None:
    events: queue.Queue[Event] = queue.Queue()
    workers = []
    try:
        for number in range(min(hardware.workers, len(progress.members))):
            process = _start(number, hardware)
            workers.append(process)
            threading.Thread(target=_talk, args=(process, orders, events), daemon=True).start()
        _follow(events, len(workers), progress)
    finally:
        for process in workers:
            process.kill()
            process.wait()


def _follow(events: "queue.Queue[Event]", running: int, progress: Progress) -> None:
    """Return when every worker has ended well, and raise as soon as one has not."""
    while running:
        try:
            event = events.get(timeout=1)  # on Windows, Ctrl-C cannot end an endless wait
        except queue.Empty:
            progress.show()
            continue
        match event:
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
            case _:
                progress.update(event)


def _start(number: int, hardware: Hardware) -> "subprocess.Popen[bytes]":
    environment = hardware.environment(number)
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)  # it must import what we would
    # Not multiprocessing: it would run a user's script again in each worker.
    return subprocess.Popen(
        [sys.executable, "-P", "-c", WORKER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        # A group of its own, on Unix and on Windows, so that Ctrl-C is left to us.
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _talk(process: "subprocess.Popen[bytes]", orders: bytes, events: "queue.Queue[Event]") -> None:
    assert process.stdin and process.stdout
    # A pipe to a dead worker raises BrokenPipeError, or on Windows another OSError.
    with suppress(OSError), process.stdin, process.stdout:
        process.stdin.write(orders)
        process.stdin.flush()
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                events.put(pickle.load(process.stdout))
        process.wait()  # closing its input any earlier would end it
    events.put(Exited(process.wait()))
