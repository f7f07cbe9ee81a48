"""bootlib against torchensemble and a plain DataLoader loop, on an otherwise idle CPU.

All train two bagged members of one network at one precision, on the same images with the same
crops and flips, and then score them. Times are wall times, with the start of any worker. The last
line is the ratio for the small CNN in fp32. Needs the `benchmark` extra.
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
from dataclasses import replace
from pathlib import Path

import psutil
import torch
from peers import MEMBERS, workload

from bootlib import Study, metrics
from bootlib.members import CLASSIC
from bootlib.study import hardware, launch
from bootlib.study.networks import NetworkLearner, Resumable
from bootlib.study.plan import Job
from bootlib.study.store import Store
from bootlib.train import weighted_loss

CNN = "cnn-32-64-128"
CASES = [("lenet", "fp32"), ("lenet", "bf16"), (CNN, "bf16"), (CNN, "fp32")]
MACHINE = hardware.choose("cpu")


@contextmanager
def memory():
    """The peak memory of the processes started within: of the largest, and of all together."""
    peaks, done = {"largest": 0, "total": 0}, threading.Event()

    def watch():
        while not done.wait(0.5):
            with suppress(psutil.Error):
                sizes = [
                    child.memory_info().rss / 1e9
                    for child in psutil.Process().children(recursive=True)
                ]
                peaks.update(
                    largest=max([peaks["largest"], *sizes]), total=max(peaks["total"], sum(sizes))
                )

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()


def ours(plan):
    with tempfile.TemporaryDirectory() as root, memory() as peaks:
        plan = replace(plan, store=Store(root))
        plan.store.prepare()
        started = time.perf_counter()
        launch.run([Job(plan, plan.all_members())], MACHINE)
        seconds = time.perf_counter() - started
        member = sum(record["seconds"] for record in plan.records()) / plan.members
        accuracy = metrics.accuracy(plan.predictions(CLASSIC).mean(0), plan.data.test.y)
        return {"seconds": seconds, "member": member, "accuracy": accuracy} | peaks


def peer(*settings):
    command = [sys.executable, Path(__file__).with_name("peers.py"), *map(str, settings)]
    with memory() as peaks:
        out = subprocess.check_output(command)
    return json.loads(out.splitlines()[-1]) | peaks


def share_of_bare_rate(plan, rounds=15):
    """Forward and backward on one fixed batch, against whole steps, in turn so drift cancels."""
    torch.set_num_threads(1)
    trainer = NetworkLearner(plan.data, plan.recipe, "cpu")
    member = plan.members_of(CLASSIC)[0]
    steps = Resumable(trainer, member).steps()
    model, batch = trainer.model(member), next(trainer.batches(member))
    bare, whole = [], []
    for _ in range(rounds):
        started = time.perf_counter()
        for _ in range(5):
            weighted_loss(model, *batch).backward()
            model.zero_grad()
        bare.append(time.perf_counter() - started)
        started = time.perf_counter()
        list(itertools.islice(steps, 5))
        whole.append(time.perf_counter() - started)
    return sum(bare[1:]) / sum(whole[1:])


def contenders(args):
    """The peers, each with its threads and processes. The loop's are tried on the CNN in fp32."""
    cores = MACHINE.workers
    trial = "DataLoader", CNN, "fp32", args.dataset, args.images, 2
    settings = {(cores, 0), (max(cores - 1, 1), 1), (cores, 1), (cores, cores)}
    times = {each: round(peer(*trial, *each)["seconds"], 1) for each in sorted(settings)}
    print(f"DataLoader trials, (threads, processes): seconds: {times}")
    # torchensemble races both ways, since the start of its workers would decide a short trial.
    return [
        ("DataLoader", *min(times, key=times.get)),
        ("torchensemble", cores, 1),
        ("torchensemble", max(cores // 2, 1), 2),
    ]


def race(case, peers, args):
    """Print each contender's rate, and return ours over the better peer's."""
    task = *case, args.dataset, args.images, args.epochs
    runs = {f"bootlib, {MACHINE}": ours(workload(*task))}
    for name, threads, processes in peers:
        title = f"{name}, {threads} threads, {processes} processes"
        runs[title] = peer(name, *task, threads, processes)
    print(*case)
    for name, run in runs.items():
        rate = MEMBERS * args.images * args.epochs / run["seconds"]
        print(
            f"  {name:<42}{rate:>7,.0f} images/s  accuracy {run['accuracy']:.1%}  "
            f"memory {run['total']:.2f} GB"
        )
    own, *others = (run["seconds"] for run in runs.values())
    print(f"  {min(others) / own:.2f} times the better peer", flush=True)
    return min(others) / own


def compare(args):
    peers = contenders(args)
    if args.case:
        race(args.case, peers, args)
        return
    ratios = {case: race(case, peers, args) for case in CASES}
    sgd = share_of_bare_rate(workload(CNN, "fp32", args.dataset, args.images, args.epochs))
    muon = share_of_bare_rate(Study(args.dataset, "laptop").plan())
    print(f"share of the bare rate: {sgd:.1%}; with the laptop recipe, Muon included: {muon:.1%}")
    print(f"ratio {ratios[CNN, 'fp32']:.2f}")


def scaling(args):
    for members, images in ((2, 5000), (20, 5000), (2, 50_000)):
        study = Study(args.dataset, "laptop", members, epochs=1, train_size=images)
        run = ours(replace(study.plan(CLASSIC), data=study.data.subset(None, images // 5)))
        print(
            f"{members:>2} members, {images:>6,} images: {run['member']:.1f} s a member, "
            f"{run['largest']:.2f} GB a worker"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="cifar10")
    parser.add_argument("--images", type=int, default=10_000)
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument(
        "--case", nargs=2, metavar=("MODEL", "PRECISION"), help="run one race, such as: lenet bf16"
    )
    parser.add_argument(
        "--scaling",
        action="store_true",
        help="measure ten times the members and the images instead",
    )
    args = parser.parse_args()
    (scaling if args.scaling else compare)(args)
