import pytest
import torch
from helpers import toy_run
from torch import nn

from bootlib import models
from bootlib.support import bf16, devices

LAYERS = {
    "one tile": (lambda: nn.Conv2d(24, 10, 3, padding=1, bias=False), (24, 4, 4)),
    "four tiles": (lambda: nn.Conv2d(6, 20, 3, padding=1, bias=False), (6, 8, 8)),
    "an oblong map": (lambda: nn.Conv2d(6, 7, 3, padding=1, bias=False), (6, 8, 4)),
    "a stride": (lambda: nn.Conv2d(6, 7, 3, 2, padding=1, bias=False), (6, 8, 8)),
    "a bias": (lambda: nn.Conv2d(6, 7, 3, padding=1), (6, 4, 4)),
    "no padding": (lambda: nn.Conv2d(6, 7, 3, bias=False), (6, 4, 4)),
    "linear": (lambda: nn.Linear(200, 30), (200,)),
}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.parametrize("seed", range(3))
def test_a_layer_and_its_gradients_are_exact_sums_rounded_to_bf16(name, seed):
    torch.manual_seed(seed)
    build, shape = LAYERS[name]
    layer, x = build(), torch.randn(16, *shape, requires_grad=True)
    with bf16.Imitation():
        output = layer(x)
    slope = torch.randn_like(output)
    found = output, *torch.autograd.grad(output, (x, layer.weight), slope)

    layer, x = layer.bfloat16().double(), x.bfloat16().double()
    exact = layer(x)
    expected = exact, *torch.autograd.grad(exact, (x, layer.weight), slope.double())
    assert output.dtype == torch.bfloat16
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours == theirs.bfloat16()).float().mean() > 0.98  # the rest are near a tie
        torch.testing.assert_close(ours.double(), theirs, rtol=2**-8, atol=1e-4)


@pytest.mark.parametrize("name", ["cnn-8-16-24-24", "lenet", "fastnet", "wrn-10-1"])
def test_every_layer_of_a_network_gives_what_autocast_gives(name):
    torch.manual_seed(0)
    model, images = models.build(name, (32, 32, 3), 10), torch.randn(2, 3, 32, 32)
    calls = []
    hooks = []
    for layer in model.modules():
        if isinstance(layer, models.Whiten):
            layer.fit(images)
        if not list(layer.children()):
            hooks.append(layer.register_forward_hook(lambda *call: calls.append(copied(*call))))
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        model(images)
    for hook in hooks:
        hook.remove()

    for layer, x, expected in calls:
        with torch.no_grad(), bf16.Imitation():
            found = layer(x)
        assert found.dtype == expected.dtype
        assert (found == expected).float().mean() > 0.9


def test_a_cpu_without_bf16_takes_the_step_that_one_with_it_takes(monkeypatch):
    def first_loss(native, precision):
        monkeypatch.setattr(devices, "has_bf16", lambda: native)
        run = toy_run(precision=precision)
        next(run.steps())
        return run.trainer.backend.imitates_bf16, float(run.loss)

    flags, (imitated, native, fp32) = zip(
        first_loss(False, torch.bfloat16),
        first_loss(True, torch.bfloat16),
        first_loss(False, torch.float32),
        strict=True,
    )
    assert flags == (True, False, False)
    assert imitated == pytest.approx(native, rel=1e-3)
    assert imitated != fp32


def copied(layer, inputs, output):
    """A ReLU that follows works in place."""
    return layer, inputs[0].clone(), output.clone()
