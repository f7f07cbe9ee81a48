"""A worker's life. Workers share one list, and each takes whichever member it can lock."""

import os
import pickle
import sys
import threading
import time
from collections.abc import Sequence

import torch
from filelock import Timeout

from bootlib.jobs import records
from bootlib.jobs.events import Event, Failed, Finished, Note, Report, Stepped
from bootlib.jobs.hardware import Hardware
from bootlib.jobs.plan import Job, Plan
from bootlib.jobs.store import Checkpoint, DamagedFile
from bootlib.learners import user_model
from bootlib.members import Member
from bootlib.messages import BootlibError
from bootlib.train import Run, Trainer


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
    serve(jobs, hardware, report)
    sys.stdout.flush()
    os._exit(0)  # everything is on disk, and unloading torch takes a second


def serve(jobs: Sequence[Job], hardware: Hardware, report: Report) -> None:
    torch.set_num_threads(hardware.threads)
    try:
        work(jobs, hardware.device, report)
    except BootlibError as error:
        report(Failed(str(error)))
        sys.exit(1)


def work(jobs: Sequence[Job], device: str, report: Report) -> None:
    """Return when every member is in the store, whoever trained it."""
    while True:
        left = [_take_what_is_free(job, device, report) for job in jobs]
        jobs = [job for job in left if job.members]
        if not jobs:
            return
        time.sleep(0.2)  # their owners may die, and then they are ours


def _take_what_is_free(job: Job, device: str, report: Report) -> Job:
    """Train the job's members, longest first. Return those that other processes hold."""
    store = job.plan.store
    trainer = None
    held = []
    for member in sorted(job.members, key=lambda member: -member.steps):
        try:
            with store.lock(member.key).acquire(blocking=False):
                needed = store.state(member.key) != "done"
                if needed:
                    trainer = trainer or Trainer(job.plan.data, job.plan.recipe, device)
                    _train(member, job.plan, trainer, report)
                report(Finished(member.key, trained=needed))
        except Timeout:
            held.append(member)
    return Job(job.plan, held)


def _train(member: Member, plan: Plan, trainer: Trainer, report: Report) -> None:
    started = saved = reported = time.monotonic()
    checkpoint_seconds = float(os.environ.get("BOOTLIB_CHECKPOINT_SECONDS", 30))
    # First, since it runs the user's file, and a seed there would reset the GPU's stream.
    _refuse_an_edited_model(plan)
    run = Run(trainer, member)
    try:
        if checkpoint := plan.store.read_checkpoint(member.key):
            run.restore(checkpoint.state)
            started -= checkpoint.seconds
            report(Note(f"Resuming {member} at step {run.step} of {member.steps}."))
    except DamagedFile as error:
        report(Note(f"{error} Starting {member} again."))

    for step in run.steps():
        now = time.monotonic()
        if now - saved >= checkpoint_seconds:
            plan.store.write_checkpoint(member.key, Checkpoint(now - started, run.state()))
            saved = now
        if now - reported >= 1:
            report(Stepped(member.key, step))
            reported = now

    outputs = run.outputs()
    seconds = time.monotonic() - started
    stored = records.stored(
        member, plan.data, outputs, run.weights(), seconds, trainer.device, trainer.dtype
    )
    plan.store.write(stored)


def _refuse_an_edited_model(plan: Plan) -> None:
    recipe, data = plan.recipe, plan.data
    if not recipe.model_fingerprint:
        return
    now = user_model.fingerprint(recipe.model, data.shape, len(data.classes))
    if now != recipe.model_fingerprint:
        raise BootlibError(
            f"model {recipe.model} was edited after this study began. "
            "Start it again, in a new process."
        )
