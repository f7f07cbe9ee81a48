"""One function for each command. Its docstring is the command's help."""

import json
import sys
from argparse import Namespace
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from bootlib import chapters, inputs, predictions
from bootlib.analysis import results
from bootlib.cli import retrain
from bootlib.data import catalogue
from bootlib.jobs import slurm
from bootlib.jobs.plan import Job, Plan
from bootlib.jobs.store import Store
from bootlib.members import Arm
from bootlib.messages import BootlibError
from bootlib.report import terminal
from bootlib.study import Study

SLURM_FLAGS = ("partition", "time", "gpus", "account", "mem")
ASSUMED_GPU_FLOPS = 100e12  # for budgeting from a machine that has no GPU


def _study(args: Namespace, **instead: Any) -> Study:
    given = {name: getattr(args, name) for name in args.study_options} | instead
    return Study(**{name: value for name, value in given.items() if value is not None})


def train(args: Namespace) -> None:
    """Train one arm, and print its ensemble's metrics."""
    arm = Arm(args.scheme, args.fraction, args.budget)
    with redirect_stdout(sys.stderr):  # a user's model may print, and stdout is for the result
        chosen = _study(args)
        trained = chosen.train(arm)
        summary = chosen.score(arm) | {"trained": trained, "reused": chosen.members - trained}
    if args.json:
        print(json.dumps(summary))
    else:
        print(f"{arm}: " + ", ".join(f"{name} {value:.4g}" for name, value in summary.items()))


def study(args: Namespace) -> None:
    """Train every arm of a data set, here or through Slurm."""
    if args.slurm:
        _submit(args)
        return
    for flag in SLURM_FLAGS:
        if getattr(args, flag):
            raise BootlibError(f"--{flag} applies only with --slurm. Add that, or drop this one.")
    chosen = _study(args)
    if args.dry_run:
        _dry_run(chosen, args.chapter)
    else:
        trained = chapters.train(chosen, args.chapter)
        print(f"Trained {trained} members; all are now in {chosen.store.root}.")


def _submit(args: Namespace) -> None:
    resources = _resources(args)
    if not args.dry_run:
        slurm.require()
    # The nodes' devices decide, not this machine's.
    scale = args.scale or ("gpu" if resources.gpus else "laptop")
    chosen = _study(args, scale=scale, device=None)
    if args.dry_run:
        _dry_run(chosen, args.chapter)
        return
    sent = sum(slurm.submit(plan, resources) for plan in chapters.plans(chosen, args.chapter))
    print(f"Submitted {sent} members. Logs: {slurm.folder(chosen.store)}.")
    print(f"Progress: {chosen.command('status', args.chapter)}")


def _resources(args: Namespace) -> slurm.Resources:
    usual_gpus = 0 if inputs.plain(args.device) == "cpu" else 1
    gpus = inputs.count("--gpus", args.gpus or usual_gpus, least=0)
    if gpus > 1:
        raise BootlibError("--gpus must be 0 or 1: each job trains one member on one device.")
    minutes = args.time or "240"
    if ":" in minutes or "-" in minutes:
        raise BootlibError(f"--time is in whole minutes, such as 240, not {minutes!r}.")
    return slurm.Resources(
        gpus=gpus,
        threads=inputs.count("threads", args.threads or 1),
        minutes=inputs.count("--time", minutes),
        partition=args.partition,
        account=args.account,
        memory=args.mem,
    )


def _dry_run(chosen: Study, chapter: str) -> None:
    from bootlib.jobs import cost

    print(chosen.describe())
    jobs = [Job(plan, plan.missing()) for plan in chapters.plans(chosen, chapter)]
    for job in jobs:
        for arm in job.plan.arms:
            steps = [member.steps for member in job.members if member.arm == arm]
            print(f"{_name(job.plan, arm):<45}{len(steps):>4} members {sum(steps):>12,} steps")
    steps = [member.steps for job in jobs for member in job.members]
    print(f"To train: {len(steps)} members, {sum(steps):,} steps.")
    jobs = [job for job in jobs if job.members]
    if not jobs:
        return
    needs = [cost.needs(job) for job in jobs]
    flops = sum(each.flops for each in needs)
    disk = sum(each.bytes for each in needs)
    hours = cost.seconds(jobs, chosen.hardware) / 3600
    gpu_hours = flops / ASSUMED_GPU_FLOPS / 3600
    print(f"Disk: {disk / 1e9:.3g} GB. Arithmetic: {flops / 1e15:,.2f} PFLOP.")
    print(f"Time: about {hours:,.2f} hours here, on {chosen.hardware};")
    print(f"      {gpu_hours:,.2f} GPU hours at an assumed {ASSUMED_GPU_FLOPS / 1e12:g} TFLOP/s.")


def _name(plan: Plan, arm: Arm) -> str:
    return ", ".join([str(arm), *(f"{name} {value}" for name, value in plan.setting.items())])


def status(args: Namespace) -> None:
    """Show what is done and left of a study. Without --dataset, list what the store holds."""
    if not args.dataset:
        _list(Store(args.store))
        return
    chosen = _study(args)
    queued = slurm.queued(chosen.store)
    total: Counter[str] = Counter()
    print(chosen.describe())
    for plan in chapters.plans(chosen, args.chapter):
        for arm in plan.arms:
            states: Counter[str] = Counter()
            for member in plan.members_of(arm):
                state = plan.store.state(member.key)
                if state != "done" and member.key in queued:
                    state = "queued"
                states[state] += 1
            counts = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
            print(f"{_name(plan, arm):<44} {counts}")
            total += states
    print(f"{total['done']} done, {total.total() - total['done']} left.")


def _list(store: Store) -> None:
    held = Counter(map(store.describe, store.keys()))
    print(f"{store.root} holds {held.total()} members.")
    for description, count in held.items():
        print(f"{count:>5}  {description}")
    print("Add --dataset to see what is left of a study.")


def export(args: Namespace) -> None:
    """Write a trained study's tables and manifest."""
    chosen = _study(args)
    if not args.out and not (chosen.is_standard and results.root().exists()):
        raise BootlibError(
            "Give --out DIR. Only an unchanged study, in a checkout, goes to the book's tables by "
            "default."
        )
    folder = Path(args.out or results.root()).expanduser() / chosen.scale / chosen.data.name
    chapters.results(chosen, args.chapter).save(folder)
    print(f"Wrote {folder}")


def verify(args: Namespace) -> None:
    """Retrain a few members in a temporary store, and compare them with the shipped rows."""
    shipped = results.find(inputs.choice("dataset", args.dataset, catalogue.KNOWN), args.scale)
    if shipped is None:
        raise BootlibError(
            f"{results.root()} has no such tables for {args.dataset}. "
            "Set BOOTLIB_RESULTS to their folder."
        )
    print(shipped.describe())
    checks = retrain.check(shipped, inputs.count("--count", args.count), args.device, args.workers)
    print(checks.to_string(index=False, float_format="{:.5g}".format))
    if failed := (~checks.agrees).sum():
        raise BootlibError(f"{failed} of {len(checks)} checks disagree with the shipped tables.")
    print(f"All {len(checks)} checks agree.")


def evaluate(args: Namespace) -> None:
    """Score an ensemble's predictions, from any framework, and compare them with another's."""
    table = predictions.evaluate(args.file, args.against)
    print(table.to_json(orient="records") if args.json else terminal.evaluation(table))


def report(args: Namespace) -> None:
    """Train what is missing, and write a self-contained HTML report with its figures and tables."""
    from bootlib.report import page

    chosen = _study(args)
    inputs.count("members", chosen.members, least=2)
    folder = Path(args.out).expanduser()
    page.prepare(folder)  # before the training, not after it
    print(f"Wrote {page.write(chosen.run(), folder)}")
