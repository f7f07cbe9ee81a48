"""Each command's flags."""

import argparse
import re
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from bootlib import recipes, sampling
from bootlib.book import chapters
from bootlib.cli import commands
from bootlib.data import catalogue

# Each is the argument of `Study` that has the same name.
STUDY_OPTIONS = {
    "dataset": f"{', '.join(catalogue.KNOWN)}, a table or .npz file, or a folder of images",
    "scale": f"{', '.join(recipes.SCALES)} (default: gpu if there is one, else laptop)",
    "members": "members an arm (default: 10, or 3 at smoke scale)",
    "seed": "the seed of the whole study (default: 0)",
    "device": "auto, cpu or cuda",
    "workers": "processes that train side by side (default: one a GPU, else one a core)",
    "threads": "threads a worker (default: 1)",
    "store": "where members are kept (default: BOOTLIB_STORE, else ~/.cache/bootlib/store)",
    "model": "mlp, mlp-64-64, tree, extra-tree, ridge, cnn-32-64-128, lenet, fastnet, wrn-28-10, "
    "module:function or file.py:function",
    "epochs": "overrides the scale's",
    "lr": "overrides the scale's peak learning rate",
    "batch_size": "overrides the scale's",
    "train_size": "training examples; overrides the scale's",
    "shift": "move training images at random by up to this many pixels; overrides the scale's",
    "precision": "fp32 or bf16 (default: fp32 on a CPU, mixed on a GPU)",
    "size": "resize every image to SIZE × SIZE",
    "validation": "training examples to hold out",
    "optimizer": "sgd, adam or adamw; overrides the scale's",
    "weight_decay": "overrides the scale's",
    "schedule": f"{', '.join(recipes.SCHEDULES)}; overrides the scale's",
    "task": "classification or regression (default: what the learner or the target implies)",
    "target": "a table's column to predict",
    "test": "a second table to test on (default: 20%% of the rows are held out)",
    "group": "a column whose rows stay on one side of the split, and are resampled together",
    "decimal": "the decimal mark of a CSV that has commas in its numbers: , or .",
    "encoding": "a CSV's, such as cp1252 (default: utf-8)",
    "separator": "what parts a CSV's cells, if that is ambiguous: one character, or tab",
    "date_format": "how dates are written, in strptime's codes, such as %%d/%%m/%%Y",
    "time": "a column of dates or numbers, whose latest 20%% of the rows are the test set; "
    "none splits dated rows at random",
    "folds": "cross-validate with this many folds, so that every example is tested once",
    "backbone": "a pretrained timm model, such as resnet18.a1_in1k, to embed the images with",
}
STUDY_LISTS = {
    "drop": "columns to leave out",
    "categorical": "columns to take as categories, whatever they look like",
}
STUDY_SWITCHES = {
    "flip": "mirror images at random",
    "variance": "in regression, have networks predict a variance too",
}


def parser() -> ArgumentParser:
    top = ArgumentParser(prog="bootlib", description="Bagging against deep ensembles.")
    subparsers = top.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], None]) -> ArgumentParser:
        about = run.__doc__
        sub = subparsers.add_parser(run.__name__, help=about, description=about, allow_abbrev=False)
        sub.set_defaults(run=run)
        return sub

    train = command(commands.train)
    _add_study(train)
    _add_arm(train, budget="epochs")
    train.add_argument("--json", action="store_true", help="print the result as JSON")

    study = command(commands.study)
    _add_study(study, but="time")
    _add_arms(study)
    _add_chapter(study)
    study.add_argument("--dry-run", action="store_true", help="print the cost, and train nothing")
    study.add_argument(
        "--out", help="train only what OUT/SCALE/DATASET lacks, and export each arm as it finishes"
    )
    _add_slurm(study)

    status = command(commands.status)
    _add_study(status, needs_dataset=False)
    _add_arms(status)
    _add_chapter(status)
    status.add_argument("--out", help="count the arms in OUT/SCALE/DATASET as done")

    export = command(commands.export)
    _add_study(export)
    _add_arms(export)
    _add_chapter(export)
    export.add_argument("--out", help="adds to OUT/SCALE/DATASET (default: book/results)")

    verify = command(commands.verify)
    verify.add_argument("--dataset", required=True, help=", ".join(catalogue.PAPER))
    verify.add_argument(
        "--scale", help="default: the one that the book judges by, else the largest"
    )
    verify.add_argument("--device", default="auto", help=STUDY_OPTIONS["device"])
    verify.add_argument("--workers", help=STUDY_OPTIONS["workers"])
    verify.add_argument("--count", default="4", help="members to retrain")

    evaluate = command(commands.evaluate)
    evaluate.add_argument(
        "file", help="an .npz with labels and logits or probs, or targets and means"
    )
    evaluate.add_argument("--against", help="another such file, for the same examples")
    evaluate.add_argument("--json", action="store_true", help="print every size's rows as JSON")

    report = command(commands.report)
    _add_study(report)
    _add_arms(report)
    report.add_argument(
        "--metric",
        help="what decides the answer: accuracy (default), nll, brier or, for two classes, auc; "
        "for numbers rmse (default) or, with --variance, nll or crps",
    )
    report.add_argument("--out", required=True, help="the folder to write")

    predict = command(commands.predict)
    _add_study(predict)
    _add_arm(predict, budget="steps")  # as the report's answer is judged
    predict.add_argument(
        "input", nargs="?", help="a table, an .npz, an image or a folder (default: the test set)"
    )
    predict.add_argument("--out", required=True, help="the file to write: CSV, or .parquet")
    return top


def _add_study(sub: ArgumentParser, needs_dataset: bool = True, but: str = "") -> None:
    for name, text in STUDY_OPTIONS.items():
        required = needs_dataset and name == "dataset"
        if name != but:
            sub.add_argument(f"--{name.replace('_', '-')}", help=text, required=required)
    for name, text in STUDY_LISTS.items():
        sub.add_argument(f"--{name}", nargs="+", action="extend", metavar="COLUMN", help=text)
    for name, text in STUDY_SWITCHES.items():
        sub.add_argument(f"--{name}", action=argparse.BooleanOptionalAction, help=text)
    sub.set_defaults(study_options=[*STUDY_OPTIONS, *STUDY_LISTS, *STUDY_SWITCHES])


def _add_arms(sub: ArgumentParser) -> None:
    arms = sub.add_argument_group(
        "arms", "With any of these, the deep ensemble and every combination replace the usual arms."
    )
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    arms.add_argument(
        "--scheme", help=f"{', '.join(sampling.SCHEMES)} (default: bootstrap)", **several
    )
    arms.add_argument(
        "--fraction", "--fractions", help="of unique points (default: 0.632)", **several
    )
    arms.add_argument("--budget", help="steps (default) or epochs", **several)


def _add_arm(sub: ArgumentParser, budget: str) -> None:
    schemes = ", ".join(sampling.SCHEMES)
    sub.add_argument("--scheme", default="bootstrap", help=f"{schemes} (default: bootstrap)")
    sub.add_argument("--fraction", default="0.632", help="of unique points (default: 0.632)")
    sub.add_argument("--budget", help=f"epochs or steps (a network's default: {budget})")
    sub.set_defaults(usual_budget=budget)


def _add_chapter(sub: ArgumentParser) -> None:
    names = ", ".join(chapters.CHOICES)
    sub.add_argument("--chapter", default="paper", help=f"{names} (default: paper)")


class _MinutesOrColumn(argparse.Action):
    """On `study`, --time is Slurm's as well as the table's."""

    def __call__(self, _: Any, args: argparse.Namespace, value: Any, flag: Any = None) -> None:
        is_minutes = re.fullmatch(r"[\d:.-]+", value.strip())
        setattr(args, "minutes" if is_minutes else "time", value)


def _add_slurm(sub: ArgumentParser) -> None:
    sub.add_argument("--slurm", action="store_true", help="submit what is missing, and exit")
    sub.add_argument("--partition", help="Slurm's partition")
    sub.add_argument(
        "--time",
        action=_MinutesOrColumn,
        help="a number: minutes a job (default: 240); one that runs out is requeued. "
        f"A name: {STUDY_OPTIONS['time']}. Give it twice for both",
    )
    sub.set_defaults(minutes=None)
    sub.add_argument("--gpus", help="GPUs a job: 1 (default) or 0")
    sub.add_argument("--account", help="Slurm's account")
    sub.add_argument("--mem", help="memory a job, such as 16G")
