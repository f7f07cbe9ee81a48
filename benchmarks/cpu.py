"""bootlib against torchensemble and a plain DataLoader loop, on an otherwise idle CPU.

All train two bagged members of one network, on the same images with the same crops and flips, and then score
them. Times are wall times, with the start of any worker. Needs the `benchmark` extra.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import torch
from peers import MEMBERS, workload

from bootlib import Study, launch
from bootlib.members import CLASSIC
from bootlib.train import Run, Trainer, weighted_loss


@contextmanager
def memory():
    """The peak resident memory of the processes started within: of the largest, and of all together."""
    peaks, done = {"largest": 0, "total": 0}, threading.Event()

    def watch():
        while not done.wait(0.5):
            with suppress(psutil.Error):
                sizes = [child.memory_info().rss / 1e9 for child in psutil.Process().children(recursive=True)]
                peaks.update(largest=max([peaks["largest"], *sizes]), total=max(peaks["total"], sum(sizes)))

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def ours(study):
    with tempfile.TemporaryDirectory() as root, memory() as peaks:
        study = study.but(store=type(study.store)(root))
        study.store.prepare()
        started = time.perf_counter()
        launch.run(study.members_of(CLASSIC), study.data, study.store, study.hardware)
        seconds = time.perf_counter() - started
        member = sum(stored.record["seconds"] for stored in study.stored(CLASSIC)) / study.members
        return {"seconds": seconds, "member": member, "accuracy": study.score(CLASSIC)["accuracy"]} | peaks


def peer(name, *settings):
    with memory() as peaks:
        out = subprocess.check_output([sys.executable, Path(__file__).with_name("peers.py"), name, *map(str, settings)])
    return json.loads(out.splitlines()[-1]) | peaks


def share_of_bare_rate(study, rounds=15):
    """Forward and backward alone on one fixed batch, against whole steps. They alternate, so drift cancels."""
    torch.set_num_threads(1)
    trainer, member = Trainer(study.data, study.recipe, "cpu"), study.members_of(CLASSIC)[0]
    steps, model, batch = Run(trainer, member).steps(), trainer.model(0), next(trainer.batches(member))
    bare = whole = 0
    for turn in range(rounds):
        times = [time.perf_counter()]
        for _ in range(5):
            weighted_loss(model, *batch).backward()
            model.zero_grad()
        times.append(time.perf_counter())
        list(itertools.islice(steps, 5))
        if turn:
            bare, whole = bare + times[1] - times[0], whole + time.perf_counter() - times[1]
    return bare / whole


def compare(args):
    study, cores = workload(args.dataset, args.images, args.epochs), launch.hardware("cpu").workers
    images = MEMBERS * len(study.data.train) * args.epochs
    # (threads, loader workers or parallel jobs); each peer runs in full at its best of these
    trials = {
        "DataLoader": {(cores, 0), (max(cores - 1, 1), 1), (cores, 1), (cores, cores)},
        "torchensemble": {(cores, 1), (max(cores // 2, 1), 2)},
    }
    found = {f"bootlib, {study.hardware}": ours(study)}
    for name, settings in trials.items():
        # Two epochs, or the start of torchensemble's workers would decide the trial.
        times = {each: peer(name, args.dataset, args.images, 2, *each)["seconds"] for each in sorted(settings)}
        print(f"{name} trials, (threads, processes): seconds:", {each: round(s, 1) for each, s in times.items()})
        best = min(times, key=times.get)
        found[f"{name}, {best[0]} threads, {best[1]} processes"] = peer(
            name, args.dataset, args.images, args.epochs, *best
        )
    for name, run in found.items():
        print(
            f"{name:<42}{images / run['seconds']:>7,.0f} images/s  accuracy {run['accuracy']:.1%}  memory "
            f"{run['total']:.2f} GB"
        )
    laptop = share_of_bare_rate(Study(args.dataset, "laptop"))
    print(
        f"share of the bare rate: {share_of_bare_rate(study):.1%}; with the laptop recipe, Muon included: {laptop:.1%}"
    )
    own, *others = (run["seconds"] for run in found.values())
    print(f"ratio {min(others) / own:.2f}")


def scaling(args):
    for members, images in ((2, 5000), (20, 5000), (2, 50_000)):
        study = Study(args.dataset, "laptop", members, device="cpu", epochs=1, train_size=images)
        run = ours(study.but(data=study.data.subset(None, images // 5)))
        print(
            f"{members:>2} members, {images:>6,} images: {run['member']:.1f} s a member, {run['largest']:.2f} "
            "GB a worker"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="cifar10")
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--scaling", action="store_true", help="measure ten times the members and the images instead")
    args = parser.parse_args()
    (scaling if args.scaling else compare)(args)
