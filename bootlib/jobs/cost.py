"""What a study will take, before it runs."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch.utils.flop_counter import FlopCounterMode

from bootlib.data.dataset import Dataset
from bootlib.jobs.hardware import Hardware
from bootlib.jobs.plan import Job
from bootlib.members import Member
from bootlib.train import Run, Trainer, weighted_loss

START_SECONDS = 5  # of a worker
SLOW_STEP_SECONDS = 0.25


@torch.random.fork_rng(devices=[])  # the caller's random state is not ours to reset
def seconds(jobs: Sequence[Job], hardware: Hardware) -> float:
    """Wall time, from a few timed steps of each network."""
    threads = torch.get_num_threads()
    torch.set_num_threads(hardware.threads)
    seconds_an_example: dict[object, float] = {}
    each = []
    for job in jobs:
        data, recipe = job.plan.data, job.plan.recipe
        network = recipe.model, recipe.batch_size, data.shape
        if network not in seconds_an_example:
            seconds_an_example[network] = _time_an_example(job, hardware.device)
        each += [seconds_an_example[network] * examples(member, data) for member in job.members]
    torch.set_num_threads(threads)
    torch.cuda.empty_cache()  # the workers need the memory
    return START_SECONDS + max(sum(each) / hardware.workers, *each)


def _time_an_example(job: Job, device: str) -> float:
    """Batches grow up to the recipe's, so that a slow network is timed on a small one."""
    data, recipe = job.plan.data, job.plan.recipe
    few = data.train[: max(recipe.batch_size, 1000)]
    trainer = Trainer(replace(data, train=few), recipe, device)
    trainer.loss = weighted_loss  # compiling would take longer than an estimate is worth
    smaller = [batch_size for batch_size in (2, 16, 128) if batch_size < recipe.batch_size]
    for batch_size in [*smaller, recipe.batch_size]:
        endless = replace(recipe, batch_size=batch_size, epochs=1000)
        step_seconds = _time_a_step(
            Run(trainer, replace(job.members[0], n=len(few), recipe=endless))
        )
        if step_seconds > SLOW_STEP_SECONDS:
            break
    return step_seconds / batch_size


def _time_a_step(run: Run) -> float:
    steps = run.steps()
    next(steps)  # the first is slow
    float(run.loss)  # waits for a GPU
    times: list[float] = []
    while len(times) < 7 and sum(times) < 0.5:
        started = time.perf_counter()
        next(steps)
        float(run.loss)
        times.append(time.perf_counter() - started)
    return min(times)


def examples(member: Member, data: Dataset) -> float:
    """Training examples, counting a prediction as a third of one."""
    return member.steps * member.recipe.batch_size + _predicted(data) / 3


class Needs(NamedTuple):
    flops: float
    bytes: int


def needs(job: Job) -> Needs:
    """The arithmetic of training these members, and the disk that they fill."""
    data = job.plan.data
    pair = data.train[:2]
    trainer = Trainer(replace(data, train=pair), job.plan.recipe, "cpu")
    model = trainer.model(0).eval()
    with FlopCounterMode(display=False) as counter:
        model(trainer.feed.convert(pair.x)).sum().backward()
    flops_an_example = counter.get_total_flops() / len(pair)
    flops = flops_an_example * sum(examples(member, data) for member in job.members)

    weights = sum(value.nbytes for value in model.state_dict().values())
    outputs = 4 * len(data.classes) * _predicted(data)
    sample = 12 * len(data.train)
    return Needs(flops, len(job.members) * (weights + outputs + sample))


def _predicted(data: Dataset) -> int:
    return sum(len(split) for split in data.splits.values())
