from dataclasses import replace

import pytest
import torch
from helpers import toy_arrays
from torch import nn

from bootlib import Arm, BootlibError, Study, models, recipes
from bootlib.members import Member
from bootlib.optimizer import orthogonalise
from bootlib.study.networks import NetworkLearner, Resumable


@pytest.mark.parametrize(
    ("dataset", "shape", "classes", "count"),
    [
        ("cifar10", (32, 32, 3), 10, 36_479_194),
        ("cifar100", (32, 32, 3), 100, 36_536_884),
        ("mnist", (28, 28, 1), 10, 545_546),
    ],
)
@pytest.mark.slow
def test_the_paper_networks_and_a_real_step(dataset, shape, classes, count):
    recipe = replace(recipes.recipe("paper", dataset), batch_size=2)
    data = Study(toy_arrays(classes, shape, classes), "paper").data
    run = Resumable(NetworkLearner(data, recipe, "cpu"), Member(recipe, "", classes, Arm(), 0, 0))
    assert sum(parameter.numel() for parameter in run.model.parameters()) == count
    before = [parameter.clone() for parameter in run.model.parameters()]
    next(run.steps())
    assert run.loss.isfinite()
    assert not any(
        torch.equal(old, new) for old, new in zip(before, run.model.parameters(), strict=True)
    )


def test_any_wide_resnet():
    assert models.build("wrn-16-2", (8, 12, 1), 7)(torch.zeros(2, 1, 8, 12)).shape == (2, 7)
    with pytest.raises(BootlibError, match="6n"):
        models.build("wrn-15-2", (8, 8, 1), 7)


def test_whitening_decorrelates_and_muon_orthogonalises():
    torch.manual_seed(0)
    images, layer = torch.randn(200, 1, 8, 8).cumsum(3), models.Whiten(1, stride=2)
    layer.fit(images)
    torch.testing.assert_close(
        layer(images).transpose(0, 1).flatten(1).cov(), torch.eye(4), atol=0.02, rtol=0
    )
    for matrix in (torch.randn(8, 40), torch.randn(40, 8)):
        left, _, right = torch.linalg.svd(matrix, full_matrices=False)
        assert torch.linalg.matrix_norm(orthogonalise(matrix) - left @ right, 2) < 0.35


def test_lenet_computes_what_the_usual_order_does_from_the_same_weights():
    def stage(before, after):
        return nn.Conv2d(before, after, 5, padding=2), nn.ReLU()

    usual = nn.Sequential(
        *(*stage(3, 6), nn.MaxPool2d(2), *stage(6, 16), nn.MaxPool2d(2), *stage(16, 120)),
        *(nn.Flatten(), nn.Linear(720, 84), nn.ReLU(), nn.Linear(84, 4)),
    )
    ours = models.build("lenet", (9, 12, 3), 4).to(memory_format=torch.channels_last)
    ours.load_state_dict(usual.state_dict())
    x = torch.randn(5, 3, 9, 12)
    torch.testing.assert_close(ours(x), usual(x))
    gradients = (
        torch.autograd.grad(net(x).square().sum(), net.parameters()) for net in (ours, usual)
    )
    torch.testing.assert_close(*gradients)
