"""What a study will take, before it runs."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bootlib.members import DEEP, Member
from bootlib.study.hardware import Hardware, gpus
from bootlib.study.learners import Training
from bootlib.study.plan import Job, Plan
from bootlib.support import messages

SLOW_STEP_SECONDS = 0.25


class Needs(NamedTuple):
    flops: float
    bytes: int


@messages.memory_explained()
def seconds(jobs: Sequence[Job], hardware: Hardware) -> float | None:
    """Wall time, from a few timed steps of each network. An estimator's cannot be foreseen."""
    if not all(job.plan.recipe.has_steps for job in jobs):
        return None
    import torch

    torch.set_num_threads(hardware.threads)
    seconds_an_example: dict[object, float] = {}
    each = []
    for job in jobs:
        plan = job.plan
        network = plan.recipe.model, plan.recipe.batch_size, plan.data.shape
        if network not in seconds_an_example:
            plan.model.refuse_edits()
            with plan.model.blamed():
                seconds_an_example[network] = _time_an_example(job, hardware.device)
        each += [seconds_an_example[network] * examples(member, plan) for member in job.members]
    at_once = min(hardware.workers, gpus()) if hardware.device == "cuda" else hardware.workers
    return max(sum(each) / at_once, *each)


def _time_an_example(job: Job, device: str) -> float:
    """On a CPU, batches grow up to the recipe's, so that a slow network is timed on a small one."""
    recipe = job.plan.recipe
    plan = replace(job.plan, data=job.plan.data.few(max(recipe.batch_size, 1000)))
    learner = plan.learner(device)
    company = min(learner.together, len(job.members))
    smaller = [batch_size for batch_size in (2, 16, 128) if batch_size < recipe.batch_size]
    if learner.together > 1 or device == "cuda":
        smaller = []
    for batch_size in [*smaller, recipe.batch_size]:
        endless = replace(recipe, batch_size=batch_size, epochs=1000)
        members = [Member(endless, "", len(plan.data.train), DEEP, 0, n) for n in range(company)]
        step_seconds = _time_a_step(learner.start(members), device)
        if step_seconds > SLOW_STEP_SECONDS:
            break
    return step_seconds / batch_size / company


def _time_a_step(training: Training, device: str) -> float:
    import torch

    from bootlib.support.devices import WARM_UP

    def step() -> float:
        started = time.perf_counter()
        next(steps)
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - started

    steps = training.steps()
    for _ in range(1 + WARM_UP if device == "cuda" else 1):  # these are slow
        step()
    times = [step()]
    while len(times) < 7 and sum(times) < 0.5:
        times.append(step())
    return min(times)


def examples(member: Member, plan: Plan) -> float:
    """Training examples, counting a prediction as a third of one."""
    return member.steps * member.recipe.batch_size + _predicted(plan) / 3


def needs(job: Job) -> Needs:
    """The arithmetic of training these members, and the disk that they fill."""
    plan = job.plan
    flops_an_example, weight_bytes = 0.0, 0
    if plan.recipe.has_steps:
        flops_an_example, weight_bytes = _flops_and_bytes(plan)
    flops = flops_an_example * sum(examples(member, plan) for member in job.members)
    output_bytes = 4 * max(len(plan.data.classes), 2) * _predicted(plan)
    sample_bytes = 12 * len(plan.data.train)
    return Needs(flops, len(job.members) * (weight_bytes + output_bytes + sample_bytes))


def _flops_and_bytes(plan: Plan) -> tuple[float, int]:
    from torch.utils.flop_counter import FlopCounterMode

    # Muon's products are not per example.
    pair = replace(plan.recipe, batch_size=2, optimizer="sgd")
    plan = replace(plan, data=plan.data.few(2), recipe=pair)
    member = Member(pair, "", len(plan.data.train), DEEP, 0, 0)
    training = plan.learner("cpu").start([member])
    (state,) = training.states()
    weight_bytes = sum(array.nbytes for name, array in state.items() if name.startswith("model."))
    with FlopCounterMode(display=False) as counter:
        next(training.steps())
    return counter.get_total_flops() / 2, weight_bytes


def _predicted(plan: Plan) -> int:
    return sum(len(split) for split in plan.data.splits.values())
