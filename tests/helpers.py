import resource
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits

from bootlib import Arm, Study
from bootlib.members import Member
from bootlib.study import given, worker
from bootlib.study.hardware import Hardware
from bootlib.study.networks import NetworkLearner, Resumable
from bootlib.study.plan import Job

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
SMOKE = ["--dataset", "fashion_sample", "--scale", "smoke", "--device", "cpu"]


def start(*args, prefix=(), **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*prefix, BIN / "bootlib", *map(str, args)], **pipes | options)


def run(*args, **options):
    process = start(*args, **options)
    out, err = process.communicate(timeout=300)
    return subprocess.CompletedProcess(args, process.returncode, out, err)


def wait_for(condition, seconds=120, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return value


@contextmanager
def full_disk(room):
    """No file of this process can grow past so many bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def train_here(study, *arms):
    """Train in this process, which saves the seconds that a worker takes to start."""
    train_plan(study.plan(*arms))


def train_plan(plan):
    plan.store.prepare()
    worker.work([Job(plan, plan.missing())], Hardware("cpu", 1, 1), lambda event: None)


def stored(study, arm):
    return study.plan().stored(arm)


def assert_same_members(first, second):
    for a, b in zip(first, second, strict=True):
        assert a.arrays.keys() == b.arrays.keys()
        for name in a.arrays:
            np.testing.assert_array_equal(a.arrays[name], b.arrays[name], err_msg=name)


def toy_arrays(n=60, shape=(8, 8, 3), classes=3, seed=0):
    """Images whose brightness gives their class away."""
    rng, arrays = np.random.default_rng(seed), {}
    for split, size in (("train", n), ("test", n // 2)):
        y = np.arange(size) % classes
        level = (y * 150 // classes).reshape(-1, *[1] * len(shape))
        arrays[f"x_{split}"] = (rng.integers(100, size=(size, *shape)) + level).astype(np.uint8)
        arrays[f"y_{split}"] = y
    return arrays


def toy_run(arm=None, device="cpu", precision=None, dataset=None, **changes):
    """A run on 60 small images."""
    study = Study(dataset or toy_arrays(), "smoke", train_size=60, size=8)
    recipe = replace(study.recipe, **{"batch_size": 20} | changes)
    trainer = NetworkLearner(study.data, recipe, device, precision)
    return Resumable(trainer, Member(recipe, "toy", 60, arm or Arm(), 0, 0))


def accuracy(run):
    list(run.steps())
    return (run.fits()[0].outputs["test"].argmax(1) == run.trainer.data.test.y).mean()


def digits():
    found = load_digits()
    return {"x_train": found.images / 16, "y_train": found.target}


CLEAN = toy_arrays(shape=(9, 12, 3))


def changed(prefix, change):
    """CLEAN, with a change to the arrays whose names start so."""
    return CLEAN | {name: change(CLEAN[name]) for name in CLEAN if name.startswith(prefix)}


def load_npz(tmp_path, content):
    path = tmp_path / "mes données.npz"
    np.savez(path, **content)
    return given.data(path)


def write_folder(root, content=CLEAN, names=("0", "1", "2"), suffix=".png"):
    for split in ("train", "test"):
        for number, image in enumerate(content[f"x_{split}"]):
            folder = root / split / names[content[f"y_{split}"][number]]
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(folder / f"{number}{suffix}")
    return root


def houses(rows=120, seed=0):
    """A table with numbers, text, gaps and a numeric target."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "area": rng.uniform(30, 200, rows).round(2),
            "rooms": rng.integers(1, 7, rows),
            "town": rng.choice(["Köln", "Saint, Paul", "Ely"], rows),
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.uniform(0, 90, rows).round(1)),
        }
    )
    price = 2 * table.area + 100 * (table.town == "Ely") + rng.normal(0, 10, rows)
    return table.assign(price=price.round(3))


def trained_here(*args, arms=(), **options):
    study = Study(*args, device="cpu", **options)
    train_here(study, *arms or (Arm(), Arm("bootstrap")))
    return study


def stored_files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("store/members/*")}


def after_its_program(release, scratch, deleted=()):
    """A copy of a release's folder, once the user's program has run in it."""
    copy = shutil.copytree(release, scratch / "user", ignore=shutil.ignore_patterns(*deleted))
    command = [sys.executable, "program.py", "found.json"]
    done = subprocess.run(command, cwd=copy, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return copy
