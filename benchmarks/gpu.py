"""Check a GPU's results against the CPU's, and measure the GPU targets. Needs no Jupyter.

Set BOOTLIB_COMPILE to measure a compiled loop. `--rehearse` runs every line on a CPU at toy sizes;
its figures mean nothing.
"""

import argparse
import itertools
import sys
import time
from dataclasses import replace

import torch
from peers import plain_loop

from bootlib import Arm, Study
from bootlib.study import cost, hardware
from bootlib.study.networks import NetworkLearner, Resumable
from bootlib.study.plan import Job
from bootlib.support.messages import duration


def timed(work, device):
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    wait()
    started = time.perf_counter()
    result = work()
    wait()
    return time.perf_counter() - started, result


def check(plan, device):
    """One member's first batch, loss and gradient: in fp32 on the CPU, and as the device trains."""
    found = []
    for where, precision in (("cpu", None), (device, torch.bfloat16 if device == "cpu" else None)):
        trainer, member = (
            NetworkLearner(plan.data, plan.recipe, where, precision),
            plan.members_of(Arm("bootstrap", 0.7))[0],
        )
        model, batch = trainer.model(member), next(trainer.batches(member))
        with trainer.backend.autocast():
            loss = trainer.loss_of(model, *batch)
        (1024 * loss).backward()  # scaled, as fp16 needs
        found.append(
            (
                batch[0].cpu(),
                loss.item(),
                torch.cat([p.grad.cpu().flatten() for p in model.parameters()]),
            )
        )
    (images, loss, gradient), (other_images, other_loss, other_gradient) = found
    cosine = torch.cosine_similarity(gradient.double(), other_gradient.double(), 0).item()
    agrees = (
        torch.allclose(images, other_images, atol=1e-4)
        and abs(loss - other_loss) < 0.02
        and cosine > 0.95
    )
    print(
        f"check: loss {loss:.4f} against {other_loss:.4f}, gradient cosine {cosine:.4f}: "
        f"{'agrees' if agrees else 'DIFFERS'}"
    )
    return agrees


def fast_members(plan, device, loaders):
    trainer, times = NetworkLearner(plan.data, plan.recipe, device), []
    for member in plan.members_of(Arm())[:4]:

        def train(member=member):
            training = trainer.start([member])
            list(training.steps())
            return training.fits()[0].outputs["test"]

        seconds, logits = timed(train, device)
        times.append(seconds)
        accuracy = (logits.argmax(1) == plan.data.test.y).mean()
        print(f"{member}: {accuracy:.2%} in {seconds:.2f} s (target: 93% in 2.5 s, once warm)")
    each, members = sum(times[1:]) / 3, plan.all_members()
    whole = each * sum(cost.examples(m, plan) for m in members) / cost.examples(members[0], plan)
    print(f"whole study, extrapolated: {duration(whole + times[0] - each)} (target: 10 min)")
    short = replace(plan, recipe=replace(plan.recipe, epochs=3))
    seconds, _ = timed(lambda: plain_loop(short, loaders, device, members=1), device)
    n = len(plan.data.train)
    print(
        f"images/s: bootlib {plan.recipe.epochs * n / each:,.0f}, plain loop {3 * n / seconds:,.0f}"
    )


def steps_a_second(training, device, count):
    steps = training.steps()
    list(itertools.islice(steps, count // 10))
    seconds, taken = timed(lambda: list(itertools.islice(steps, count)), device)
    return len(taken) / seconds


def replay(plan, device, steps):
    """What a CUDA graph gains, and then what training members side by side adds."""
    trainer = NetworkLearner(plan.data, plan.recipe, device)
    members = plan.members_of(Arm())[: trainer.together]
    rates = {
        "step by step": steps_a_second(Resumable(trainer, members[0]), device, steps),
        "replayed": steps_a_second(trainer.start(members[:1]), device, steps),
    }
    if len(members) > 1:
        rates["side by side"] = steps_a_second(trainer.start(members), device, steps) * len(members)
    batch_size = plan.recipe.batch_size
    figures = ", ".join(f"{name} {rate * batch_size:,.0f}" for name, rate in rates.items())
    print(f"{plan.recipe.model} in {trainer.precision}, images/s: {figures}")


def wide_resnet(plan, device, side, steps):
    member, trainer = plan.members_of(Arm())[0], NetworkLearner(plan.data, plan.recipe, device)
    matrix = torch.randn(side, side, device=device, dtype=trainer.backend.dtype)
    matrix @ matrix
    seconds, _ = timed(lambda: sum((matrix @ matrix)[0, 0] for _ in range(100)), device)
    peak = 100 * 2 * side**3 / seconds
    images = plan.recipe.batch_size * steps_a_second(trainer.start([member]), device, steps)
    rate = images * cost.needs(Job(plan, [member])).flops / cost.examples(member, plan)
    print(
        f"{plan.recipe.model}: {images:,.0f} images/s, {rate / peak:.0%} of "
        f"{peak / 1e12:,.1f} TFLOP/s in {trainer.backend.dtype} (target: 40%)"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", default="cifar10")
    parser.add_argument("--rehearse", action="store_true")
    args = parser.parse_args()
    if not (args.rehearse or torch.cuda.is_available()):
        sys.exit("PyTorch sees no GPU. Add --rehearse to try the script on a CPU.")
    device, toy = ("cpu", {"train_size": 16, "batch_size": 8}) if args.rehearse else ("cuda", {})
    print("REHEARSAL on a CPU: not measurements" if args.rehearse else torch.cuda.get_device_name())
    fast = Study(args.dataset, "gpu", **toy, epochs=1 if args.rehearse else None)
    fast = replace(fast.plan(), data=fast.data.subset(None, 16 if args.rehearse else None))
    agrees = check(fast, device)
    fast_members(fast, device, 0 if args.rehearse else min(hardware.choose("cpu").workers, 12))
    lenet = Study(args.dataset if args.rehearse else "mnist", "paper", **toy, precision="fp32")
    for plan in (fast, Study(args.dataset, "full", **toy).plan(), lenet.plan()):
        replay(plan, device, 10 if args.rehearse else 300)
    paper = Study(args.dataset, "paper", **toy, model="wrn-10-1" if args.rehearse else None)
    wide_resnet(paper.plan(), device, *((64, 10) if args.rehearse else (8192, 100)))
    sys.exit(not agrees)
