"""The command line. Values stay text here, and are read where notebooks' parameters are."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from bootlib import beyond, inputs, launch, prose, results, slurm, sources
from bootlib.inputs import BootlibError
from bootlib.members import Arm
from bootlib.store import Store
from bootlib.study import Study

STUDY_OPTIONS = {
    "dataset": f"{', '.join(sources.KNOWN)}, an .npz file or a folder of images",
    "scale": "smoke, laptop, gpu or paper (default: gpu if there is one, else laptop)",
    "members": "members an arm (default: 10, or 3 at smoke scale)",
    "seed": "the seed of the whole study (default: 0)",
    "device": "auto, cpu or cuda",
    "workers": "processes that train side by side (default: one a GPU, else one a core)",
    "threads": "threads a worker (default: 1)",
    "store": "where members are kept (default: BOOTLIB_STORE, else ~/.cache/bootlib/store)",
    "model": "lenet, fastnet, wrn-28-10, cnn-32-64-128, package.module:function or file.py:function",
    "epochs": "overrides the scale's",
    "lr": "overrides the scale's peak learning rate",
    "batch_size": "overrides the scale's",
    "train_size": "training images; overrides the scale's",
    "precision": "fp32 or bf16 (default: fp32 on a CPU, mixed on a GPU)",
    "size": "resize every image to SIZE × SIZE",
    "validation": "training images to hold out",
}
ASSUMED_GPU_FLOPS = 100e12  # for budgeting from a machine that has no GPU


def _study(args: argparse.Namespace) -> Study:
    given = {name: getattr(args, name) for name in [*STUDY_OPTIONS, "flip"]}
    return Study(**{name: value for name, value in given.items() if value is not None})


def train(args: argparse.Namespace) -> None:
    """Train one arm, and print its ensemble's metrics."""
    with redirect_stdout(sys.stderr):  # a user's model may print, and stdout is for the result
        arm, chosen = Arm(args.scheme, args.fraction, args.budget), _study(args)
        trained = chosen.train(arm)
    summary = chosen.score(arm) | {"trained": trained, "reused": chosen.members - trained}
    print(json.dumps(summary) if args.json else f"{arm}: " + ", ".join(f"{k} {v:.4g}" for k, v in summary.items()))


def study(args: argparse.Namespace) -> None:
    """Train every arm of a data set, here or through Slurm."""
    options = {}
    if args.slurm:
        gpus = inputs.count("--gpus", args.gpus or (0 if inputs.plain(args.device) == "cpu" else 1), least=0)
        if gpus > 1:
            raise BootlibError("--gpus must be 0 or 1: each job trains one member on one device.")
        options = {"gpus": gpus, "time": _minutes(args.time or "240"), "partition": args.partition}
        options |= {"account": args.account, "mem": args.mem, "threads": inputs.count("threads", args.threads or 1)}
        args.scale, args.device = args.scale or ("gpu" if gpus else "laptop"), None  # the nodes', not ours
        if not args.dry_run:
            slurm.require()
    elif unused := [name for name in ("partition", "time", "gpus", "account", "mem") if getattr(args, name)]:
        raise BootlibError(f"--{unused[0]} applies only with --slurm. Add that flag, or drop this one.")
    for part, arms in beyond.plan(_study(args), args.chapter):
        if args.dry_run:
            _dry_run(part, arms)
        elif args.slurm:
            sent = slurm.submit(part.missing(*arms), part.data, part.store, **options)
            print(f"Submitted {sent} members. Logs: {slurm.folder(part.store)}. Progress: {part.command('status')}")
        else:
            print(f"Trained {part.train(*arms)} members; all {len(part.members_of(*arms))} are in {part.store.root}.")


def _minutes(text: str) -> int:
    if ":" in text or "-" in text:
        raise BootlibError(f"--time is in whole minutes, such as 240, not {text!r}.")
    return inputs.count("--time", text)


def _dry_run(part: Study, arms: list[Arm]) -> None:
    from bootlib import cost

    missing = part.missing(*arms)
    print(part.describe())
    for arm in arms:
        steps = [member.steps for member in missing if member.arm == arm]
        print(f"{arm!s:<45}{len(steps):>4} members {sum(steps):>12,} steps")
    print(f"To train: {len(missing)} members, {sum(member.steps for member in missing):,} steps.")
    if missing:
        flops, size = cost.flops_and_bytes(missing, part.data)
        print(f"Disk: {size / 1e9:.3g} GB. Arithmetic: {flops / 1e15:,.2f} PFLOP.")
        here, rented = cost.seconds(missing, part.data, part.hardware) / 3600, flops / ASSUMED_GPU_FLOPS / 3600
        print(f"Time: about {here:,.2f} hours here, on {part.hardware};")
        print(f"      {rented:,.2f} GPU hours at an assumed {ASSUMED_GPU_FLOPS / 1e12:g} TFLOP/s.")


def status(args: argparse.Namespace) -> None:
    """Show what is done and left of a study. Without --dataset, list what the store holds."""
    if not args.dataset:
        store = Store(args.store)
        held = Counter(store.describe(path.stem) for path in sorted((store.root / "members").glob("*.safetensors")))
        print(f"{store.root} holds {held.total()} members.", *(f"{n:>5}  {what}" for what, n in held.items()), sep="\n")
        print("Add --dataset to see what is left of a study.")
        return
    for part, arms in beyond.plan(_study(args), args.chapter):
        queued, total = slurm.queued(part.store), Counter[str]()
        print(part.describe())
        for arm in arms:
            states = {member.key: part.store.state(member.key) for member in part.members_of(arm)}
            counts = Counter("queued" if key in queued and state != "done" else state for key, state in states.items())
            print(f"{arm!s:<45}" + ", ".join(f"{n} {state}" for state, n in sorted(counts.items())))
            total += counts
        print(f"{total['done']} done, {total.total() - total['done']} left.")


def export(args: argparse.Namespace) -> None:
    """Write a trained study's tables and manifest."""
    chosen = _study(args)
    standard = not (chosen.options or chosen.data.note) and chosen.data.name in sources.KNOWN
    if not args.out and not (standard and results.root().exists()):
        raise BootlibError(
            "Give --out DIR. Only an unchanged study, in a checkout, goes to the book's tables by default."
        )
    folder = Path(args.out or results.root()).expanduser() / str(chosen.scale) / chosen.data.name
    beyond.results(chosen, args.chapter).save(folder)
    print(f"Wrote {folder}")


def verify(args: argparse.Namespace) -> None:
    """Retrain a few members in a temporary store, and compare them with the shipped rows."""
    from bootlib import verify

    shipped = results.find(inputs.choice("dataset", args.dataset, sources.KNOWN), args.scale)
    if shipped is None:
        raise BootlibError(
            f"{results.root()} has no such tables for {args.dataset}. Set BOOTLIB_RESULTS to their folder."
        )
    print(shipped.describe())
    checks = verify.check(shipped, inputs.count("--count", args.count), args.device or "auto", args.workers)
    print(checks.to_string(index=False, float_format="{:.5g}".format))
    if not checks.agrees.all():
        raise BootlibError(f"{(~checks.agrees).sum()} of {len(checks)} checks disagree with the shipped tables.")
    print(f"All {len(checks)} checks agree.")


def evaluate(args: argparse.Namespace) -> None:
    """Score an ensemble's predictions, from any framework, and compare them with another's."""
    from bootlib import predictions

    table = predictions.evaluate(args.file, args.against)
    print(table.to_json(orient="records") if args.json else prose.evaluation(table))


def report(args: argparse.Namespace) -> None:
    """Train what is missing, and write a self-contained HTML report with its figures and tables."""
    from bootlib import report

    chosen, folder = _study(args), Path(args.out).expanduser()
    inputs.count("members", chosen.members, least=2)
    report.prepare(folder)  # before the training, not after it
    print(f"Wrote {report.write(chosen.run(), folder)}")


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="bootlib", description="Bagging against deep ensembles.")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], None], *shared: str) -> Callable[..., argparse.Action]:
        sub = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__, allow_abbrev=False)
        sub.set_defaults(run=run)
        for name in shared:
            required = name == "dataset" and run is not status
            sub.add_argument(f"--{name.replace('_', '-')}", help=STUDY_OPTIONS[name], required=required)
        if "model" in shared:
            sub.add_argument("--flip", action=argparse.BooleanOptionalAction, help="mirror images at random")
        if run in (study, status, export):
            sub.add_argument("--chapter", default="paper", help=f"{', '.join(beyond.CHOICES)} (default: paper)")
        return sub.add_argument

    add = command(train, *STUDY_OPTIONS)
    add("--scheme", default="bootstrap", help="bootstrap (default), subsample, full or bayesian")
    add("--fraction", default="0.632", help="the share of unique points (default: 0.632)")
    add("--budget", default="epochs", help="epochs (default) or steps")
    add("--json", action="store_true", help="print the result as JSON")
    add = command(study, *STUDY_OPTIONS)
    add("--dry-run", action="store_true", help="print the members, steps, hours and disk, and train nothing")
    add("--slurm", action="store_true", help="submit the missing members as a job array, and exit")
    add("--partition", help="Slurm's partition")
    add("--time", help="minutes a job (default: 240); a job that runs out is requeued")
    add("--gpus", help="GPUs a job: 1 (default) or 0")
    add("--account", help="Slurm's account")
    add("--mem", help="memory a job, such as 16G")
    command(status, *STUDY_OPTIONS)
    command(export, *STUDY_OPTIONS)("--out", help="writes OUT/SCALE/DATASET (default: book/results)")
    command(verify, "dataset", "scale", "device", "workers")("--count", default="4", help="members to retrain")
    add = command(evaluate)
    add("file", help="an .npz with labels, and logits or probs [members, examples, classes]")
    add("--against", help="another such file, for the same examples")
    add("--json", action="store_true", help="print every size's rows as JSON")
    command(report, *STUDY_OPTIONS)("--out", required=True, help="the folder to write")
    return top


def main(argv: list[str] | None = None) -> int:
    args = parser().parse_args(argv)
    try:
        args.run(args)
    except (BootlibError, OSError) as error:
        launch.say(f"bootlib: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
