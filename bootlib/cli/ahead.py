"""`bootlib study` when it trains nothing here: it prices the work, or hands it to Slurm."""

from argparse import Namespace
from dataclasses import replace

from bootlib.cli import chosen
from bootlib.study import slurm
from bootlib.study.plan import Job, Plan
from bootlib.study.study import Study
from bootlib.support import inputs
from bootlib.support.messages import BootlibError

# By the names that the parser gives them.
SLURM_FLAGS = {
    "partition": "--partition",
    "minutes": "--time in minutes",
    "gpus": "--gpus",
    "account": "--account",
    "mem": "--mem",
}
ASSUMED_GPU_FLOPS = 100e12  # for budgeting from a machine that has no GPU


def refuse_slurm_flags(args: Namespace) -> None:
    for name, flag in SLURM_FLAGS.items():
        if getattr(args, name):
            raise BootlibError(f"{flag} applies only with --slurm. Add that, or drop this one.")


def submit(args: Namespace) -> None:
    resources = _resources(args)
    if not args.dry_run:
        slurm.require()
    # The nodes' devices decide, not this machine's.
    scale = args.scale or ("gpu" if resources.gpus else "laptop")
    study = chosen.study(args, scale=scale, device=None)
    if args.dry_run:
        dry_run(study, args)
        return
    plans = _not_exported(study, args)
    sent = sum(slurm.submit(plan, resources) for plan in plans)
    print(f"Submitted {sent} members. Logs: {slurm.folder(study.store)}.")
    arms = plans[0].arms if plans and not chosen.is_chapter(args) else ()
    print(f"Progress: {study.command('status', args.chapter, arms)}")
    if args.out:
        print("When they are done, export them with this command again, without Slurm's flags.")


def _not_exported(study: Study, args: Namespace) -> list[Plan]:
    plans = chosen.plans(args, study)
    exported = chosen.exported(args, study, plans)
    left = [replace(plan, arms=tuple(a for a in plan.arms if a not in exported)) for plan in plans]
    return [plan for plan in left if plan.arms]


def _resources(args: Namespace) -> slurm.Resources:
    usual_gpus = 0 if inputs.plain(args.device) == "cpu" else 1
    gpus = inputs.count("--gpus", args.gpus or usual_gpus, least=0)
    if gpus > 1:
        raise BootlibError("--gpus must be 0 or 1: each job trains one member on one device.")
    minutes = args.minutes or "240"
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


def dry_run(study: Study, args: Namespace) -> None:
    from bootlib.study import cost

    print(study.describe())
    jobs = [Job(plan, plan.missing()) for plan in _not_exported(study, args)]
    for number, job in enumerate(jobs, start=1):
        for arm in job.plan.arms:
            name = chosen.name(job.plan, arm, fold=number if study.folds else None)
            steps = [member.steps for member in job.members if member.arm == arm]
            print(f"{name:<45}{len(steps):>4} members {sum(steps):>12,} steps")
    steps = [member.steps for job in jobs for member in job.members]
    print(f"To train: {len(steps)} members, {sum(steps):,} steps.")
    jobs = [job for job in jobs if job.members]
    if not jobs:
        return
    needs = [cost.needs(job) for job in jobs]
    flops = sum(each.flops for each in needs)
    disk = sum(each.bytes for each in needs)
    gpu_hours = flops / ASSUMED_GPU_FLOPS / 3600
    print(f"Disk: {disk / 1e9:.3g} GB. Arithmetic: {flops / 1e15:,.2f} PFLOP.")
    seconds = cost.seconds(jobs, study.hardware)
    if seconds is None:
        print("Time: an estimator's cannot be foreseen.")
        return
    print(f"Time: about {seconds / 3600:,.2f} hours here, on {study.hardware};")
    print(f"      {gpu_hours:,.2f} GPU hours at an assumed {ASSUMED_GPU_FLOPS / 1e12:g} TFLOP/s.")
