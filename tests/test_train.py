import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import accuracy, digits, toy_arrays, toy_run, train_here

from bootlib import Arm, BootlibError, Study
from bootlib.heads import Head
from bootlib.sampling import draw
from bootlib.study.networks import Resumable
from bootlib.train import outputs, train, weighted_loss

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def test_repeats_give_the_gradient_of_the_weighted_loss():
    torch.manual_seed(0)
    x, y, sample = (
        torch.randn(30, 5).double(),
        torch.randint(3, (30,)),
        draw(30, "bootstrap", 0.9, 0),
    )
    model, rows, counts = (
        torch.nn.Linear(5, 3).double(),
        torch.tensor(sample.indices),
        torch.tensor(sample.counts(30)),
    )
    equation_4 = -(counts * model(x).log_softmax(1)[range(30), y]).sum()
    repeated = weighted_loss(model, x[rows], y[rows], torch.ones(len(rows))) * len(rows)
    weighted = weighted_loss(model, x, y, counts) * 30
    expected, *found = (
        torch.autograd.grad(loss, model.weight)[0] for loss in (equation_4, repeated, weighted)
    )
    for gradient in found:
        torch.testing.assert_close(gradient, expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("arm", [Arm("bootstrap", 0.9), Arm("subsample", 0.1), Arm("bayesian")])
def test_batches_are_full_and_pass_over_the_sample(arm):
    run = toy_run(arm, standardise=False)
    sample, data = run.member.sample(), run.trainer.data
    batches = list(
        itertools.islice(run.trainer.batches(run.member), len(sample.indices))
    )  # 20 passes
    assert {images.shape for images, _, _ in batches} == {(20, 3, 8, 8)}
    images, labels, weights = map(torch.cat, zip(*batches, strict=True))
    row_of = {image.tobytes(): row for row, image in enumerate(data.train.x)}
    rows = [
        row_of[image.tobytes()]
        for image in (255 * images).round().byte().permute(0, 2, 3, 1).numpy()
    ]
    np.testing.assert_array_equal(np.bincount(rows, minlength=60), 20 * sample.counts(60))
    np.testing.assert_array_equal(labels, data.train.y[rows])
    np.testing.assert_allclose(
        weights, sample.weights[rows] if arm.scheme == "bayesian" else 1, rtol=1e-6
    )


def test_augmentation_is_a_padded_crop_and_a_flip():
    run = toy_run(standardise=False, shift=1, flip=True)
    padded = F.pad(torch.tensor(run.trainer.data.train.x).permute(0, 3, 1, 2), (1, 1, 1, 1))
    moves = {}
    for down, right, flip in itertools.product(range(3), range(3), (False, True)):
        crops = padded[:, :, down : down + 8, right : right + 8]
        moves |= {
            crop.numpy().tobytes(): (down, right, flip)
            for crop in (crops.flip(3) if flip else crops)
        }
    images = torch.cat(
        [batch[0] for batch in itertools.islice(run.trainer.batches(run.member), 15)]
    )
    assert len({moves[image.numpy().tobytes()] for image in (255 * images).round().byte()}) == 18
    assert next(run.trainer.batches(run.member))[0].is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("shared", [True, False])
def test_shared_initialisation(shared):
    first = toy_run(Arm("bootstrap", 0.632, shared_init=shared))
    second = Resumable(first.trainer, replace(first.member, index=1))
    assert torch.equal(first.model[1].weight, second.model[1].weight) == shared
    assert not np.array_equal(first.member.sample().indices, second.member.sample().indices)


def test_divergence_is_an_error_and_stores_nothing():
    study = Study(toy_arrays(), "smoke", 1, model="lenet", lr=1e9)
    with pytest.raises(BootlibError, match=r"diverged.*Lower lr"):
        train_here(study, Arm())
    assert study.plan(Arm()).missing()


def test_a_step_stays_on_the_device_and_reads_nothing_back(monkeypatch):
    # A meta tensor has no values, so .item() raises; mixing it with a CPU tensor raises too.
    # torch has no fused meta kernel, so the optimiser's own step is the one part left out.
    monkeypatch.setattr(torch.optim.SGD, "step", lambda self: None)
    run = toy_run(device="meta", model="fastnet", shift=2, flip=True)
    assert list(itertools.islice(run.steps(), 4)) == [1, 2, 3, 4]
    tensors = [
        run.loss,
        *next(run.trainer.batches(run.member)),
        *run.model.state_dict().values(),
        *run.optimizer.velocities,
    ]
    assert {tensor.device.type for tensor in tensors} == {"meta"}
    assert all(group["fused"] for group in run.optimizer.inner.param_groups)


@pytest.mark.slow
def test_one_compilation_serves_every_member(monkeypatch):
    graphs, real = [], torch.compile

    def counting(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    eager = toy_run()
    monkeypatch.setenv("BOOTLIB_COMPILE", "default")
    monkeypatch.setattr(
        torch,
        "compile",
        lambda function, mode, **options: real(function, backend=counting, **options),
    )
    first = toy_run()
    for run in (
        eager,
        first,
        *(
            Resumable(first.trainer, replace(first.member, arm=Arm(s, 0.7)))
            for s in ("bootstrap", "subsample")
        ),
    ):
        list(run.steps())
        run.fits()
    assert len(graphs) == 1
    np.testing.assert_allclose(
        first.fits()[0].outputs["test"], eager.fits()[0].outputs["test"], atol=1e-3
    )


@needs_gpu
def test_the_gpu_learns_without_waiting_in_a_step():
    run = toy_run(device="cuda", dataset=digits(), epochs=12)
    steps = run.steps()
    next(steps)
    torch.cuda.set_sync_debug_mode("error")
    try:
        list(steps)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert accuracy(run) > 0.5


def test_the_plain_function_trains_the_member_that_a_study_stores():
    study, arm = Study(toy_arrays(), "smoke", 1, flip=True, shift=1), Arm("bootstrap", 0.7)
    train_here(study, arm)
    data, before = study.data, torch.get_rng_state()
    network = train(study.plan().member(arm, 0), data.train.x, data.train.y)
    np.testing.assert_array_equal(network.predict(data.test.x), study.predictions(arm)[0][0])
    assert torch.equal(torch.get_rng_state(), before)


def test_the_plain_function_refuses_other_images_than_the_members():
    study = Study(toy_arrays(), "smoke", 1)
    member, x, y = study.plan().member(Arm(), 0), study.data.train.x, study.data.train.y
    with pytest.raises(BootlibError, match="must be uint8"):
        train(member, x / 255, y)
    with pytest.raises(BootlibError, match="needs 60 images"):
        train(member, x[1:], y[1:])
    for labels in (y + 0.5, np.where(y == 0, -100, y), y * 0):  # torch would skip a -100
        with pytest.raises(BootlibError, match="labels must be integers from 0"):
            train(member, x, labels)
    with pytest.raises(BootlibError, match="Unknown device"):
        train(member, x, y, "cuda:1")


def test_the_plain_function_refuses_what_it_would_ignore():
    run = toy_run()
    member, data = run.member, run.trainer.data.train
    with pytest.raises(BootlibError, match="options of arm “fast” in the member's Recipe"):
        train(replace(member, arm=Arm(name="fast", lr=1)), data.x, data.y)
    with pytest.raises(BootlibError, match="Unknown optimizer 'none'"):
        train(replace(member, recipe=replace(member.recipe, optimizer="none")), data.x, data.y)


def test_outputs_forbid_tf32_unless_told_otherwise():
    allowed = []
    model = torch.nn.Linear(1, 2)
    model.register_forward_hook(lambda *_: allowed.append(torch.backends.cudnn.conv.fp32_precision))
    head = Head(np.arange(2), classes=2)
    outputs(model, [torch.zeros(1, 1)], head)
    outputs(model, [torch.zeros(1, 1)], head, exact=False)
    assert allowed == ["ieee", "tf32"]
