import itertools
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import digits, toy_run

from bootlib import Arm
from bootlib.study.networks import Resumable, SideBySide
from bootlib.support import devices

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
RECIPES = {
    "muon": {},
    "adam": {"model": "lenet", "optimizer": "adam", "lr": 1e-3},
    "sgd": {"model": "wrn-10-1", "optimizer": "sgd", "lr": 0.01},
}


@pytest.fixture
def repeatable():
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        yield


def of_unequal_lengths(member):
    fractions = (0.7, 0.8, 0.7, 0.9)
    return [replace(member, arm=Arm("bootstrap", f), index=n) for n, f in enumerate(fractions)]


def finish(training):
    list(training.steps())
    return [fit.outputs["test"] for fit in training.fits()]


def interrupted(start, after):
    """A new training that has the first one's checkpoint."""
    first, second = start(), start()
    list(itertools.islice(first.steps(), after))
    second.restore(first.states())
    return second


def test_each_member_takes_its_own_steps_across_an_interruption(monkeypatch):
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)
    run = toy_run()
    members = of_unequal_lengths(run.member)
    after = members[0].steps + 1  # the shortest has ended by then
    resumed = interrupted(lambda: SideBySide([Resumable(run.trainer, m) for m in members]), after)
    assert list(resumed.steps()) == list(range(after + 1, members[-1].steps + 1))
    alone = [finish(Resumable(run.trainer, member))[0] for member in members]
    np.testing.assert_array_equal(finish(resumed), alone)


@needs_gpu
@pytest.mark.parametrize("changes", RECIPES.values(), ids=RECIPES)
def test_a_replayed_member_learns_what_a_plain_one_does(repeatable, changes):
    plain = toy_run(device="cuda", precision=torch.float32, dataset=digits(), **changes)
    (replayed,) = finish(plain.trainer.start([plain.member]))
    untrained = Resumable(plain.trainer, plain.member).fits()[0].outputs["test"]
    (expected,) = finish(plain)
    assert np.abs(replayed - expected).max() < 0.01 * np.abs(untrained - expected).max()


@needs_gpu
@pytest.mark.parametrize("changes", RECIPES.values(), ids=RECIPES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_neither_company_nor_an_interruption_changes_a_member(repeatable, changes, dtype):
    run = toy_run(device="cuda", precision=dtype, dataset=digits(), epochs=12, **changes)
    members = of_unequal_lengths(run.member)
    alone = [finish(run.trainer.start([member]))[0] for member in members]
    together = interrupted(lambda: run.trainer.start(members), after=10)
    np.testing.assert_array_equal(finish(together), alone)


def test_a_replaying_run_takes_the_same_steps(monkeypatch):
    """With a stand-in for the graph, which a CPU lacks."""
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)
    monkeypatch.setattr(torch.cuda, "Stream", lambda: SimpleNamespace(synchronize=lambda: None))
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(devices, "Replayed", type("Direct", (partial,), {}))
    run = toy_run()
    (replayed,) = finish(Resumable(run.trainer, run.member, replays=True))
    np.testing.assert_allclose(replayed, finish(toy_run())[0], atol=1e-3)
