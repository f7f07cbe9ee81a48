"""A worker's life. Workers share one list, and each takes whichever members it can lock."""

import math
import os
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext

from filelock import Timeout

from bootlib.jobs import cost, learners, records
from bootlib.jobs.events import Event, Failed, Finished, Note, Report, Stepped
from bootlib.jobs.hardware import Hardware
from bootlib.jobs.plan import Job, Plan
from bootlib.jobs.store import Checkpoint, DamagedFile
from bootlib.learners import user_code
from bootlib.learners.interface import Learner
from bootlib.members import Member
from bootlib.messages import BootlibError, duration

ALIKE = 0.8  # a member trains with longer ones only if it takes this share of their steps


def main() -> None:
    """Read the orders from stdin, and write events to stdout."""
    channel = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # a user's model may print

    def report(event: Event) -> None:
        channel.write(pickle.dumps(event))

    def exit_with_parent() -> None:
        os.read(0, 1)  # returns when the parent's end closes, however the parent died
        os._exit(1)

    jobs, hardware = pickle.load(sys.stdin.buffer)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    serve(jobs, hardware, report, estimate=sys.argv[1] == "0")
    sys.stdout.flush()
    os._exit(0)  # everything is on disk, and unloading torch takes a second


def serve(jobs: Sequence[Job], hardware: Hardware, report: Report, estimate: bool = False) -> None:
    try:
        if not all(job.plan.recipe.is_estimator for job in jobs):
            import torch

            torch.set_num_threads(hardware.threads)
        # Here and not in the parent, which would then hold memory on a worker's GPU.
        if estimate and (seconds := cost.seconds(jobs, hardware)):
            report(Note(f"That will take about {duration(seconds)}."))
        work(jobs, hardware, report)
    except BootlibError as error:
        report(Failed(str(error)))
        sys.exit(1)
    except MemoryError:
        report(Failed("A worker ran out of memory. Use fewer workers, or lower train_size."))
        sys.exit(1)


def work(jobs: Sequence[Job], hardware: Hardware, report: Report) -> None:
    """Return when every member is in the store, whoever trained it."""
    # So that no worker takes all the members, and leaves the others idle.
    share = math.ceil(sum(len(job.members) for job in jobs) / hardware.workers)
    while True:
        left = [_take_what_is_free(job, hardware, share, report) for job in jobs]
        jobs = [job for job in left if job.members]
        if not jobs:
            return
        time.sleep(0.2)  # their owners may die, and then they are ours


def _take_what_is_free(job: Job, hardware: Hardware, share: int, report: Report) -> Job:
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
                    report(Finished(member.key, trained=False))
                    if not taken:
                        break  # which frees its lock
                    continue
                plan.model.refuse_edits()
                learner = learner or learners.of(plan, hardware.device)
                taken.append(member)
            if learner and taken:
                _resume(taken, plan, learner, hardware.threads, report)
    return Job(plan, held)


def _has_room(taken: list[Member], member: Member, learner: Learner | None, share: int) -> bool:
    if not (taken and learner):
        return True
    return len(taken) < min(learner.together, share) and member.steps >= ALIKE * taken[0].steps


def _resume(
    members: list[Member], plan: Plan, learner: Learner, threads: int, report: Report
) -> None:
    """Members go on together only from the same step."""
    by_step: dict[int, dict[Member, Checkpoint | None]] = {}
    for member in members:
        try:
            checkpoint = plan.store.read_checkpoint(member.key)
        except DamagedFile as error:
            report(Note(f"{error} Starting {member} again."))
            checkpoint = None
        step = checkpoint.step if checkpoint else 0
        if step:
            report(Note(f"Resuming {member} at step {min(step, member.steps)} of {member.steps}."))
        by_step.setdefault(step, {})[member] = checkpoint
    for checkpoints in by_step.values():
        saved = [checkpoint for checkpoint in checkpoints.values() if checkpoint]
        with blame(plan):
            _train(list(checkpoints), saved, plan, learner, threads, report)


def blame(plan: Plan) -> AbstractContextManager[None]:
    if plan.model.source is None:
        return nullcontext()
    return user_code.blamed(f"model {plan.model.name} failed in training")


def _train(
    members: list[Member],
    checkpoints: list[Checkpoint],
    plan: Plan,
    learner: Learner,
    threads: int,
    report: Report,
) -> None:
    checkpoint_seconds = float(os.environ.get("BOOTLIB_CHECKPOINT_SECONDS", 30))
    started = saved = reported = time.monotonic()
    training = learner.start(members)
    if checkpoints:
        training.restore([checkpoint.state for checkpoint in checkpoints])
        started -= sum(checkpoint.seconds for checkpoint in checkpoints)

    def seconds_each() -> float:
        return (time.monotonic() - started) / len(members)

    for step in training.steps():
        now = time.monotonic()
        if now - saved >= checkpoint_seconds:
            for member, state in zip(members, training.states(), strict=True):
                plan.store.write_checkpoint(member.key, Checkpoint(seconds_each(), state))
            saved = now
        if now - reported >= 1:
            for member in members:
                report(Stepped(member.key, min(step, member.steps)))
            reported = now

    fits = training.fits()
    seconds = seconds_each()
    for member, fit in zip(members, fits, strict=True):
        plan.store.write(records.stored(member, plan.data, learner, fit, seconds, threads))
        report(Finished(member.key, trained=True))
