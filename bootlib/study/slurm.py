"""Submit members to Slurm, one array task each. Their status is read from the store."""

import importlib.util
import json
import pickle
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from bootlib.data import files
from bootlib.members import Member
from bootlib.study.hardware import ALLOCATOR, Hardware
from bootlib.study.plan import Job, Plan, pack
from bootlib.study.store import Store
from bootlib.support.messages import BootlibError

JOB_NAME = "bootlib"
ARRAY_LIMIT = 1000  # Slurm's default MaxArraySize is 1001


@dataclass(frozen=True)
class Resources:
    """What each task asks Slurm for."""

    gpus: int
    threads: int
    minutes: int
    partition: str | None
    account: str | None
    memory: str | None


@dataclass(frozen=True)
class Task:
    member: Member
    plan_file: Path  # shared, since a plan holds its data
    hardware: Hardware

    def __call__(self) -> None:
        from bootlib.study import worker

        plan = pickle.loads(self.plan_file.read_bytes())  # ours, beside submitit's own pickles
        job = Job(plan, [self.member])
        worker.serve([job], self.hardware, lambda event: print(event, flush=True))

    def checkpoint(self) -> Any:
        """submitit's hook on pre-emption or timeout. The same task resumes from the store."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def require() -> None:
    if not (shutil.which("sbatch") and shutil.which("srun")):
        raise BootlibError(
            "--slurm needs Slurm, but sbatch and srun are not on PATH. Drop the flag to train here."
        )
    if not importlib.util.find_spec("submitit"):
        raise BootlibError(
            "--slurm needs submitit. Install bootlib's slurm extra, or run: pip install submitit"
        )


def folder(store: Store) -> Path:
    """Logs and pickles stay beside the store, not in it."""
    return store.root.with_name(store.root.name + "-slurm")


def queued(store: Store) -> dict[str, str]:
    """The job of each member that is waiting or running, by key."""
    ledger = folder(store) / "jobs.json"
    if not (ledger.exists() and shutil.which("squeue")):
        return {}
    squeue = ["squeue", "--noheader", "--array", "--all", "--name", JOB_NAME, "--format", "%i"]
    listing = subprocess.run(squeue, capture_output=True, text=True)
    if listing.returncode:
        raise BootlibError(
            f"squeue failed, so queued members cannot be told apart: {listing.stderr.strip()}"
        )
    live = listing.stdout.split()
    return {key: job for key, job in json.loads(ledger.read_text()).items() if job in live}


def submit(plan: Plan, resources: Resources) -> int:
    """Queue the plan's members that are neither done nor queued, and return their number."""
    from submitit.core.utils import FailedJobError

    plan.store.prepare()
    logs = folder(plan.store)
    logs.mkdir(exist_ok=True)
    executor = _executor(logs, resources)
    hardware = Hardware("cuda" if resources.gpus else "cpu", 1, resources.threads)
    with FileLock(logs / "jobs.lock"):
        jobs = queued(plan.store)
        members = [member for member in plan.missing() if member.key not in jobs]
        members.sort(key=lambda member: -member.steps)
        plan_file = logs / f"{plan.all_members()[0].key}.plan"
        files.write(plan_file, pack(plan), is_locked=True)
        for start in range(0, len(members), ARRAY_LIMIT):
            array = members[start : start + ARRAY_LIMIT]
            tasks = [Task(member, plan_file, hardware) for member in array]
            try:
                sent = executor.submit_array(tasks)
            except FailedJobError as error:
                raise BootlibError(
                    f"sbatch refused the jobs. Check the partition, time and GPUs: {error}"
                ) from None
            for member, job in zip(array, sent, strict=True):
                jobs[member.key] = job.job_id
            files.write(logs / "jobs.json", json.dumps(jobs).encode(), is_locked=True)
    return len(members)


def _executor(logs: Path, resources: Resources) -> Any:
    import submitit

    executor = submitit.SlurmExecutor(logs, max_num_timeout=1000)
    executor.update_parameters(
        job_name=JOB_NAME,
        gpus_per_node=resources.gpus or None,
        cpus_per_task=resources.threads,
        time=resources.minutes,
        partition=resources.partition,
        account=resources.account,
        mem=resources.memory,
        setup=[f"export {name}={shlex.quote(value)}" for name, value in ALLOCATOR.items()],
        signal_delay_s=min(90, 20 * resources.minutes),  # a short limit must leave time to train
        additional_parameters={"requeue": True},
    )
    return executor
