"""Train every arm that the book still lacks, and commit each one: train_all.py [--push]

It is safe to kill and repeat, with any store or none. Run it in a clone of its own, since it
commits there. With --push it also pulls and pushes after each commit.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from bootlib import Results, Study, exports, recipes
from bootlib.analysis import folder as disk
from bootlib.chapters import passes
from bootlib.members import CLASSIC, DEEP, paper_arms
from bootlib.study import WITHOUT_REPLACEMENT

BOOK = Path(__file__).resolve().parent
RESULTS, RUNS = BOOK / "results", BOOK / "runs"
PRECISION = {"full": "bf16", "paper": "fp32"}  # fp32, so that anyone can verify the MNISTs


class Run(NamedTuple):
    dataset: str
    scale: str
    folder: Path
    arms: list
    options: dict

    def study(self):
        return Study(self.dataset, self.scale, precision=PRECISION[self.scale], **self.options)

    def lacking(self):
        held = Results.load(self.folder).arms if disk.exists(self.folder) else []
        return [arm for arm in self.arms if arm not in held]


def whole(dataset, scale):
    folder = RESULTS / scale / dataset
    return Run(dataset, scale, folder, paper_arms(dataset in WITHOUT_REPLACEMENT), {})


def the_map():
    usual = whole("cifar10", "full")._replace(arms=[DEEP, CLASSIC])
    own = 50_000, recipes.recipe("full", "cifar10").epochs
    for train_size, epochs in passes.settings(*own):
        options = {"train_size": train_size, "epochs": epochs}
        cell = usual._replace(folder=RUNS / "map" / f"{train_size}x{epochs:g}", options=options)
        yield usual if (train_size, epochs) == own else cell


def runs():
    cifar100, cifar10 = whole("cifar100", "full"), whole("cifar10", "full")
    mnist, fashion = whole("mnist", "paper"), whole("fashion_mnist", "paper")
    return [cifar100, *the_map(), mnist, cifar10, fashion]


def write_forecasts():
    """For each deep ensemble that is exported. This is committed before any bagged arm trains."""
    for cells in ([whole("cifar100", "full")], [whole("mnist", "paper")], list(the_map())):
        exported = [Results.load(cell.folder) for cell in cells if DEEP not in cell.lacking()]
        if exported:
            folder = RESULTS / cells[0].scale / cells[0].dataset
            rows = passes.rows([passes.Cell.exported(each) for each in exported])
            manifest = disk.read_manifest(folder)
            manifest["tables"] = {name: {"command": "python book/train_all.py"} for name in rows}
            Results(manifest, {name: pd.DataFrame(each) for name, each in rows.items()}).save(
                folder
            )


def commit(subject):
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=BOOK)

    folders = [folder for folder in (RESULTS, RUNS) if folder.exists()]
    git("add", *folders)
    if git("diff", "--cached", "--name-only", *folders):
        git("commit", "--message", subject)
    if "--push" in sys.argv:
        git("pull", "--rebase")
        git("push")


if __name__ == "__main__":
    write_forecasts()
    commit("Add the tables of a run that was cut short")
    run = next((run for run in runs() if run.lacking()), None)
    if run:
        arm = run.lacking()[0]
        exports.fill(run.study(), run.folder, [arm])
        write_forecasts()
        commit(f"Add {arm} to {run.folder.relative_to(BOOK)}")
        os.execv(sys.executable, [sys.executable, *sys.argv])  # a pull may have changed the code
    print("Every arm is exported.")
