"""One function for each command. Its docstring is the command's help."""

import itertools
import json
import re
import sys
from argparse import Namespace
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import pandas as pd

from bootlib import chapters, inputs, predictions
from bootlib.analysis import results
from bootlib.chapters import outlook
from bootlib.cli import retrain
from bootlib.data import catalogue
from bootlib.jobs import slurm
from bootlib.jobs.plan import Job, Plan
from bootlib.jobs.store import Store
from bootlib.members import DEEP, Arm
from bootlib.messages import BootlibError, warn
from bootlib.report import answer, terminal
from bootlib.study import Study

SLURM_FLAGS = ("partition", "time", "gpus", "account", "mem")
ASSUMED_GPU_FLOPS = 100e12  # for budgeting from a machine that has no GPU


def _study(args: Namespace, **instead: Any) -> Study:
    given = {name: getattr(args, name) for name in args.study_options} | instead
    return Study(**{name: value for name, value in given.items() if value is not None})


def _arms(args: Namespace) -> list[Arm]:
    """Those that the flags choose, with the deep ensemble; or none, which means the usual ones."""
    if not (args.scheme or args.fraction or args.budget):
        return []
    if inputs.plain(getattr(args, "chapter", "paper")) != "paper":
        raise BootlibError("A chapter has its own arms. Drop --scheme, --fraction and --budget.")
    choices = args.scheme or ["bootstrap"], args.fraction or [None], args.budget or ["steps"]
    return [DEEP, *itertools.starmap(Arm, itertools.product(*choices))]


def _plans(chosen: Study, args: Namespace) -> list[Plan]:
    if arms := _arms(args):
        return [chosen.plan(*arms)]
    return chapters.plans(chosen, args.chapter)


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
        _dry_run(chosen, args)
        return
    arms = _arms(args)
    trained = chosen.train(*arms) if arms else chapters.train(chosen, args.chapter)
    print(f"Trained {trained} members; all are now in {chosen.store.root}.")


def _submit(args: Namespace) -> None:
    resources = _resources(args)
    if not args.dry_run:
        slurm.require()
    # The nodes' devices decide, not this machine's.
    scale = args.scale or ("gpu" if resources.gpus else "laptop")
    chosen = _study(args, scale=scale, device=None)
    if args.dry_run:
        _dry_run(chosen, args)
        return
    sent = sum(slurm.submit(plan, resources) for plan in _plans(chosen, args))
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


def _dry_run(chosen: Study, args: Namespace) -> None:
    from bootlib.jobs import cost

    print(chosen.describe())
    jobs = [Job(plan, plan.missing()) for plan in _plans(chosen, args)]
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
    gpu_hours = flops / ASSUMED_GPU_FLOPS / 3600
    print(f"Disk: {disk / 1e9:.3g} GB. Arithmetic: {flops / 1e15:,.2f} PFLOP.")
    seconds = cost.seconds(jobs, chosen.hardware)
    if seconds is None:
        print("Time: an estimator's cannot be foreseen.")
        return
    print(f"Time: about {seconds / 3600:,.2f} hours here, on {chosen.hardware};")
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
    for plan in _plans(chosen, args):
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
    """Write the tables and manifest of a chapter, or of the study's arms that are finished."""
    chosen = _study(args)
    if not args.out and not (chosen.is_standard and results.root().exists()):
        raise BootlibError(
            "Give --out DIR. Only an unchanged study, in a checkout, goes to the book's tables by "
            "default."
        )
    folder = Path(args.out or results.root()).expanduser() / chosen.scale / chosen.data.name
    arms = _arms(args)
    if inputs.plain(args.chapter) != "paper":
        made = chapters.results(chosen, args.chapter)
    else:
        made = chosen.results(*(arms or chosen.finished_arms()))
        if not arms and (missing := made.manifest["missing_arms"]):
            warn(f"Left out, since they are not finished: {'; '.join(missing)}.")
    made.save(folder)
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
    """Train what is missing, and write an HTML report that says whether to bag."""
    from bootlib.report import page

    chosen = _study(args)
    inputs.count("members", chosen.members, least=2)
    folder = Path(args.out).expanduser()
    page.prepare(folder)  # before the training, not after it
    made = outlook.explained(chosen, chosen.run(*_arms(args)))
    path = page.write(made, folder)
    print(answer.decide(made))
    print(f"Wrote {path}")


def predict(args: Namespace) -> None:
    """Predict with one arm's ensemble, training what is missing, and write a CSV."""
    out = Path(args.out).expanduser()
    for source in filter(None, (args.dataset, args.test, args.input)):
        if out.exists() and Path(source).expanduser().resolve() == out.resolve():
            raise BootlibError(f"--out would overwrite {source}. Choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    arm = Arm(args.scheme, args.fraction, args.budget)
    with redirect_stdout(sys.stderr):
        table = pd.DataFrame(_study(args).ensemble(arm).table(args.input))
    table.map(_as_text).to_csv(out, index=False, lineterminator="\n")
    print(f"Wrote {len(table):,} predictions of {arm} to {out}")


def _as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe leads."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    if is_formula and not re.fullmatch(r"[+-][\d.]*", str(cell)):
        return f"'{cell}"
    return cell
