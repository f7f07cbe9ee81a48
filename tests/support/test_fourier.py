from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from bootlib import Arm, Study
from bootlib.study.networks import NetworkLearner, Resumable
from bootlib.support import bf16, devices


def with_gradients(convolve, maps, filters, upstream):
    inputs = [each.clone().requires_grad_() for each in (maps, filters)]
    outputs = convolve(*inputs)
    return [outputs.detach(), *torch.autograd.grad(outputs, inputs, upstream)]


@pytest.mark.parametrize("side", [4, 8])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-12), (torch.bfloat16, 0.01)])
def test_values_and_gradients_are_those_of_the_plain_sum(side, dtype, tolerance):
    torch.manual_seed(side)
    shapes = (6, 5, side, side), (7, 5, 3, 3), (6, 7, side, side)
    given = [torch.randn(shape, dtype=torch.float64) for shape in shapes]
    expected = with_gradients(lambda *both: F.conv2d(*both, padding=1), *given)
    found = with_gradients(bf16.convolve, *(each.to(dtype) for each in given))
    for ours, exact in zip(found, expected, strict=True):
        assert (ours - exact).norm() < tolerance * exact.norm()


@pytest.mark.parametrize(
    ("change", "is_native", "is_used"),
    [
        ({}, True, True),
        ({}, False, False),
        ({"shortcuts": False}, True, False),
        ({"precision": "fp32"}, True, False),
    ],
)
def test_only_a_recipe_that_asks_takes_the_shortcuts(monkeypatch, change, is_native, is_used):
    calls, convolve = [], bf16.convolve
    monkeypatch.setattr(bf16, "convolve", lambda *both: calls.append(1) or convolve(*both))
    monkeypatch.setattr(devices, "has_bf16", lambda: is_native)
    options = {"model": "cnn-4-4-4", "train_size": 20, "batch_size": 4}
    plan = Study("fashion_sample", "converged", **options).plan(Arm())
    plan = replace(plan, recipe=replace(plan.recipe, **change))
    run = Resumable(NetworkLearner(plan.data, plan.recipe, "cpu"), plan.members_of(Arm())[0])
    next(run.steps())
    assert bool(calls) == is_used == (run.optimizer.muon_dtype == torch.bfloat16)
