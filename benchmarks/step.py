"""The converged recipe's training step on one CPU core, with and without its shortcuts.

Rates count the products of the plain sums, so the shortcuts gain by what they leave out.
"""

import os
import sys
import time
from dataclasses import replace
from statistics import median

import torch

from bootlib import Arm, Study
from bootlib.study import cost
from bootlib.study.hardware import ALLOCATOR
from bootlib.study.plan import Job

SIDE = 2048
ROUNDS = 40


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


if __name__ == "__main__":
    if not ALLOCATOR.keys() <= os.environ.keys():  # a worker's settings, which are read at startup
        os.execve(sys.executable, [sys.executable, *sys.argv], ALLOCATOR | os.environ)
    torch.set_num_threads(1)
    quick = Study("cifar10", "converged", device="cpu").plan(Arm())
    plain = replace(quick, recipe=replace(quick.recipe, shortcuts=False))
    member = plain.member(Arm(), 0)
    flops_an_image = cost.needs(Job(plain, [member])).flops / cost.examples(member, plain)

    matrix = torch.randn(SIDE, SIDE).bfloat16()
    work = {"matrix": lambda: matrix @ matrix}
    for name, plan in {"plain": plain, "shortcuts": quick}.items():
        work[name] = plan.learner("cpu").start([plan.member(Arm(), 0)]).steps().__next__
    # In turn, so that drift cancels.
    rounds = [{name: seconds(each) for name, each in work.items()} for _ in range(ROUNDS)]
    times = {name: median(each[name] for each in rounds) for name in work}

    peak = 2 * SIDE**3 / times.pop("matrix")
    for name, step in times.items():
        images = member.recipe.batch_size / step
        share = images * flops_an_image / peak
        print(f"{name}: {images:,.0f} images/s, {share:.0%} of {peak / 1e9:.0f} GFLOP/s in bf16")
