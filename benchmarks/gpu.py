"""Check a GPU's results against the CPU's, and measure the GPU targets. Needs no Jupyter.

Set BOOTLIB_COMPILE to measure a compiled loop. `--rehearse` runs every line on a CPU at toy sizes; its figures
mean nothing.
"""

import argparse
import itertools
import sys
import time
from dataclasses import replace

import torch
from peers import plain_loop

from bootlib import Arm, Study, cost, launch
from bootlib.train import Run, Trainer


def timed(work, device):
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    wait()
    started = time.perf_counter()
    result = work()
    wait()
    return time.perf_counter() - started, result


def check(study, device):
    """The same member's first batch, loss and gradient, in full precision on the CPU and as the device trains."""
    found = []
    for where, precision in (("cpu", None), (device, torch.bfloat16 if device == "cpu" else None)):
        trainer, member = (
            Trainer(study.data, study.recipe, where, precision),
            study.members_of(Arm("bootstrap", 0.7))[0],
        )
        model, batch = trainer.model(0), next(trainer.batches(member))
        with trainer.autocast():
            loss = trainer.loss(model, *batch)
        (1024 * loss).backward()  # scaled, as fp16 needs
        found.append((batch[0].cpu(), loss.item(), torch.cat([p.grad.cpu().flatten() for p in model.parameters()])))
    (images, loss, gradient), (other_images, other_loss, other_gradient) = found
    cosine = torch.cosine_similarity(gradient.double(), other_gradient.double(), 0).item()
    agrees = torch.allclose(images, other_images, atol=1e-4) and abs(loss - other_loss) < 0.02 and cosine > 0.95
    print(
        f"check: loss {loss:.4f} against {other_loss:.4f}, gradient cosine {cosine:.4f}: "
        f"{'agrees' if agrees else 'DIFFERS'}"
    )
    return agrees


def fast_members(study, device, loaders):
    trainer, times = Trainer(study.data, study.recipe, device), []
    for member in study.members_of(Arm())[:4]:

        def train(member=member):
            list((run := Run(trainer, member)).steps())
            return run.logits()["test"]

        seconds, logits = timed(train, device)
        times.append(seconds)
        print(
            f"{member}: {(logits.argmax(1) == study.data.test.y).mean():.2%} in {seconds:.2f} s (target: 93% "
            "in 2.5 s, once warm)"
        )
    each, members = sum(times[1:]) / 3, study.members_of(*study.arms())
    whole = each * sum(cost.images(m, study.data) for m in members) / cost.images(members[0], study.data)
    print(f"whole study, extrapolated: {launch.duration(whole + times[0] - each)} (target: 10 min)")
    short = study.but(recipe=replace(study.recipe, epochs=3))
    seconds, _ = timed(lambda: plain_loop(short, loaders, device, members=1), device)
    n = len(study.data.train)
    print(f"images/s: bootlib {study.recipe.epochs * n / each:,.0f}, plain loop {3 * n / seconds:,.0f}")


def wide_resnet(study, device, side, steps):
    member, trainer = study.members_of(Arm())[0], Trainer(study.data, study.recipe, device)
    matrix = torch.randn(side, side, device=device, dtype=trainer.precision)
    matrix @ matrix
    peak = 100 * 2 * side**3 / timed(lambda: sum((matrix @ matrix)[0, 0] for _ in range(100)), device)[0]
    run = Run(trainer, member).steps()
    list(itertools.islice(run, steps // 10))
    images = steps * study.recipe.batch_size / timed(lambda: list(itertools.islice(run, steps)), device)[0]
    rate = images * cost.flops_and_bytes([member], study.data)[0] / cost.images(member, study.data)
    print(
        f"{study.recipe.model}: {images:,.0f} images/s, {rate / peak:.0%} of {peak / 1e12:,.1f} TFLOP/s in "
        f"{trainer.precision} (target: 40%)"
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
    fast = fast.but(data=fast.data.subset(None, 16 if args.rehearse else None))
    agrees = check(fast, device)
    fast_members(fast, device, 0 if args.rehearse else min(launch.hardware("cpu").workers, 12))
    paper = Study(args.dataset, "paper", **toy, model="wrn-10-1" if args.rehearse else None)
    wide_resnet(paper, device, *((64, 10) if args.rehearse else (8192, 200)))
    sys.exit(not agrees)
