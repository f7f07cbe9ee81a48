"""A worker's life, and what it tells its parent.

Workers share one list, and each takes whichever members it can lock.
"""

import math
import os
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

from filelock import Timeout

from bootlib.members import Member
from bootlib.study import records
from bootlib.study.hardware import Hardware
from bootlib.study.learners import Learner
from bootlib.study.plan import Job, Plan
from bootlib.study.store import Checkpoint, DamagedFile
from bootlib.support import messages
from bootlib.support.messages import BootlibError

ALIKE = 0.8  # a member trains with longer ones only if it takes this share of their steps


@dataclass(frozen=True)
class Stepped:
    key: str
    step: int


@dataclass(frozen=True)
class Finished:
    key: str
    trained: bool  # otherwise another process had trained it


@dataclass(frozen=True)
class Note:
    message: str


@dataclass(frozen=True)
class Failed:
    message: str


@dataclass(frozen=True)
class Exited:
    code: int  # negative for a signal


Event = Stepped | Finished | Note | Failed | Exited
Report = Callable[[Event], None]


class Shift(NamedTuple):
    """What holds for all of one worker's members."""

    hardware: Hardware
    report: Report
    run: str  # the same in all the workers that were started together; empty under Slurm

    def note(self, message: str) -> None:
        self.report(Note(message))


def main() -> None:
    """Read the orders from stdin, and write events to stdout."""
    # Both pipes move out of the way: a user's model may print, and on Windows a thread that waits
    # on stdin stalls the loading of libraries.
    orders = os.fdopen(os.dup(0), "rb")
    channel = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def report(event: Event) -> None:
        channel.write(pickle.dumps(event))

    def exit_with_parent() -> None:
        os.read(orders.fileno(), 1)  # returns when the parent's end closes, however the parent died
        os._exit(1)

    jobs, hardware, run = pickle.load(orders)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    serve(jobs, hardware, report, run)
    sys.stdout.flush()
    os._exit(0)  # everything is on disk, and unloading torch takes a second


def serve(jobs: Sequence[Job], hardware: Hardware, report: Report, run: str = "") -> None:
    try:
        if any(job.plan.model.library == "torch" for job in jobs):
            import torch

            torch.set_num_threads(hardware.threads)
        work(jobs, hardware, report, run)
    except BootlibError as error:
        report(Failed(str(error)))
        sys.exit(1)


@messages.memory_explained()
def work(jobs: Sequence[Job], hardware: Hardware, report: Report, run: str = "") -> None:
    """Return when every member is in the store, whoever trained it."""
    shift = Shift(hardware, report, run)
    jobs = [part for job in jobs for part in job.by_recipe()]
    # So that no worker takes all the members, and leaves the others idle.
    share = math.ceil(sum(len(job.members) for job in jobs) / hardware.workers)
    while True:
        left = [_take_what_is_free(job, share, shift) for job in jobs]
        jobs = [job for job in left if job.members]
        if not jobs:
            return
        time.sleep(0.2)  # their owners may die, and then they are ours


def _take_what_is_free(job: Job, share: int, shift: Shift) -> Job:
    """Train the job's members, longest first. Return those that other processes hold."""
    plan = job.plan
    waiting = deque(sorted(job.members, key=lambda member: -member.steps))
    learner = None
    held = []
    while waiting:
        with ExitStack() as locks:
            taken: list[Member] = []
            while waiting and _has_room(taken, waiting[0], learner, share):
                member = waiting.popleft()
                try:
                    locks.enter_context(plan.store.lock(member.key).acquire(blocking=False))
                except Timeout:
                    held.append(member)
                    continue
                if plan.store.state(member.key) == "done":
                    shift.report(Finished(member.key, trained=False))
                    if not taken:
                        break  # which frees its lock
                    continue
                plan.model.refuse_edits()
                learner = learner or plan.learner(shift.hardware.device, shift.note)
                taken.append(member)
            if learner and taken:
                _resume(taken, plan, learner, shift)
    return Job(plan, held)


def _has_room(taken: list[Member], member: Member, learner: Learner | None, share: int) -> bool:
    if not (taken and learner):
        return True
    return len(taken) < min(learner.together, share) and member.steps >= ALIKE * taken[0].steps


def _resume(members: list[Member], plan: Plan, learner: Learner, shift: Shift) -> None:
    """Members go on together only from the same step."""
    by_step: dict[int, dict[Member, Checkpoint | None]] = {}
    for member in members:
        try:
            checkpoint = plan.store.read_checkpoint(member.key)
        except DamagedFile as error:
            shift.note(f"{error} Starting {member} again.")
            checkpoint = None
        step = checkpoint.step if checkpoint else 0
        if step:
            shift.note(f"Resuming {member} at step {min(step, member.steps)} of {member.steps}.")
        by_step.setdefault(step, {})[member] = checkpoint
    for checkpoints in by_step.values():
        saved = [checkpoint for checkpoint in checkpoints.values() if checkpoint]
        with plan.model.blamed():
            _train(list(checkpoints), saved, plan, learner, shift)


def _train(
    members: list[Member],
    checkpoints: list[Checkpoint],
    plan: Plan,
    learner: Learner,
    shift: Shift,
) -> None:
    checkpoint_seconds = float(os.environ.get("BOOTLIB_CHECKPOINT_SECONDS", 30))
    started = saved = reported = time.monotonic()
    training = learner.start(members)
    if checkpoints:
        training.restore([checkpoint.state for checkpoint in checkpoints])
        started -= sum(checkpoint.seconds for checkpoint in checkpoints)

    def seconds_each() -> float:
        return (time.monotonic() - started) / len(members)

    def report_step() -> None:
        for member in members:
            shift.report(Stepped(member.key, min(training.step, member.steps)))

    report_step()
    for _ in training.steps():
        now = time.monotonic()
        if now - saved >= checkpoint_seconds:
            for member, state in zip(members, training.states(), strict=True):
                plan.store.write_checkpoint(member.key, Checkpoint(seconds_each(), state))
            saved = now
        if now - reported >= 1:
            report_step()
            reported = now

    fits = training.fits()
    seconds = seconds_each()
    for member, fit in zip(members, fits, strict=True):
        stored = records.stored(member, plan, learner, fit, seconds, shift.hardware.threads)
        stored.record["run"] = shift.run
        plan.store.write(stored)
        shift.report(Finished(member.key, trained=True))
