from dataclasses import replace

import pytest
import torch

from bootlib import heads
from bootlib.own.models import mlp, stacked
from bootlib.study import settings

MEMBERS, BATCH, ROWS = 3, 7, 20
CPU = torch.device("cpu")
HEADS = {"mean": 1, "mean and variance": 2, "two classes": 2, "five classes": 5}


def gradients_both_ways(head, hidden, precision, is_smooth=False):
    """By hand, and by autograd through `mlp.forward` and `heads.losses`."""
    generator = torch.Generator().manual_seed(0)
    parameters = stacked.Stack(MEMBERS, [4, *hidden, HEADS[head]], CPU)
    parameters.flat.normal_(0, 0.4, generator=generator)
    x = torch.randn(ROWS, 4, generator=generator)
    y = torch.randn(ROWS, generator=generator)
    if "classes" in head:
        y = torch.randint(HEADS[head], (ROWS,), generator=generator)
    rows = torch.randint(ROWS, (MEMBERS, BATCH), generator=generator)
    shares = torch.rand(MEMBERS, BATCH, generator=generator)

    gradients = parameters.zeros()
    recipe = replace(settings.TABLE, batch_size=BATCH, precision=precision)
    network = stacked.Backpropagation(parameters, gradients, recipe, is_smooth)
    for batch in (rows.flip(0), rows):  # the first must leave no trace
        outputs = network.forward(x, batch)
        network.backward(stacked.loss_slope(outputs, y[batch][:, None]) * shares[:, None])

    layers = [layer.double().requires_grad_() for layer in parameters.layers]
    for member in range(MEMBERS):
        own = [layer[member] for layer in layers]
        outputs = mlp.forward(own, x[rows[member]].double(), is_smooth)
        (heads.losses(outputs, y[rows[member]]) * shares[member]).sum().backward()
    return gradients.layers, [layer.grad.float() for layer in layers]


@pytest.mark.parametrize("hidden", [[1], [6], [9, 5, 8]])
@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("is_smooth", [False, True])
def test_gradients_equal_autograds(head, hidden, is_smooth):
    both = gradients_both_ways(head, hidden, "fp32", is_smooth)
    torch.testing.assert_close(*both, rtol=1e-4, atol=1e-5)


def test_bf16_rounds_the_gradients_and_no_more():
    for found, expected in zip(*gradients_both_ways("five classes", [6], "bf16"), strict=True):
        assert 1e-5 < (found - expected).norm() / expected.norm() < 0.03


@pytest.mark.parametrize("name", ["sgd", "adam"])
def test_a_dead_units_momentum_never_becomes_subnormal(name):
    parameters = stacked.Stack(1, [1, 1, 1], CPU)
    gradients = parameters.zeros()
    optimizer = stacked.Optimizer(parameters, gradients, replace(settings.TABLE, optimizer=name))
    gradients.flat.fill_(1e-3)
    for number in range(1, 1000):
        optimizer.step(number, torch.ones(1, 1, 1))
        gradients.flat.zero_()
        for moment in optimizer.moments.values():
            assert moment.flat[0] == 0 or moment.flat[0] >= torch.finfo(torch.float32).tiny
