import itertools
from functools import partial

import numpy as np
import pytest
import torch
from helpers import houses, stored, toy_arrays, train_here, trained_here

from bootlib import Arm, BootlibError, Study
from bootlib.optimizer import ADAM_EPSILON
from bootlib.study.store import Checkpoint

ARMS = [Arm(), Arm("bootstrap", 0.9), Arm("bayesian")]
OPTIMIZERS = {
    "sgd": partial(torch.optim.SGD, momentum=0.9, nesterov=True),
    "adam": partial(torch.optim.Adam, eps=ADAM_EPSILON),
    "adamw": partial(torch.optim.AdamW, eps=ADAM_EPSILON),
}


def small(**options):
    options = {"target": "price", "model": "mlp-8-5", "epochs": 5} | options
    return Study(houses(), "laptop", 2, device="cpu", **options)


def finish(training):
    list(training.steps())
    return [fit.outputs["test"] for fit in training.fits()]


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_member_equals_a_plain_torch_loop(optimizer):
    plan = small(optimizer=optimizer, weight_decay=0.1, schedule="cosine").plan(*ARMS)
    learner, members = plan.learner("cpu"), plan.all_members()
    for member, found in zip(members, finish(learner.start(members)), strict=True):
        layers = [torch.nn.Linear(*pair) for pair in itertools.pairwise(learner.widths)]
        initial = map(torch.tensor, learner.initial(member))
        for layer in layers:
            layer.load_state_dict({"weight": next(initial).T, "bias": next(initial)[0]})
        relu = torch.nn.ReLU()
        model = torch.nn.Sequential(layers[0], relu, layers[1], relu, layers[2])
        inner = OPTIMIZERS[optimizer](model.parameters(), weight_decay=0.1)
        drawn = next(member.passes(32 * member.steps))
        for step in range(member.steps):
            batch = slice(32 * step, 32 * step + 32)
            rows, weights = drawn.indices[batch], torch.tensor(drawn.weights[batch])
            errors = model(learner.feed.rows[rows])[:, 0] - learner.y[rows]
            inner.param_groups[0]["lr"] = plan.recipe.rate(step, member.steps)
            inner.zero_grad()
            (weights * errors**2 / 2).mean().backward()
            inner.step()
        expected = model(learner.x["test"]).detach().numpy() * plan.data.train.y.std()
        np.testing.assert_allclose(found, expected + plan.data.train.y.mean(), rtol=1e-4)


def test_a_member_does_not_depend_on_its_company():
    plan = small(model="mlp-64-64", epochs=40).plan(*ARMS)
    learner, members = plan.learner("cpu"), plan.all_members()
    together = finish(learner.start(members))
    for position in (0, 3):
        (alone,) = finish(learner.start([members[position]]))
        np.testing.assert_allclose(alone, together[position], rtol=1e-3)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_members_resume_from_whatever_steps_they_reached(optimizer, tmp_path):
    whole, broken = (small(optimizer=optimizer, store=tmp_path / name) for name in "ab")
    train_here(whole, Arm())
    plan = broken.plan(Arm())
    plan.store.prepare()
    training = plan.learner("cpu").start(plan.all_members())
    steps = training.steps()
    for position, member in enumerate(plan.all_members()):
        list(itertools.islice(steps, 4))
        plan.store.write_checkpoint(member.key, Checkpoint(1000, training.states()[position]))
    train_here(broken, Arm())
    assert all(saved.record["seconds"] > 1000 for saved in stored(broken, Arm()))
    np.testing.assert_allclose(*(each.predictions(Arm())[0] for each in (whole, broken)), rtol=1e-5)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_resuming_is_bit_for_bit(optimizer):
    plan = small(optimizer=optimizer, variance=True, epochs=60).plan(*ARMS)
    learner, members = plan.learner("cpu"), plan.all_members()
    whole, resumed = learner.start(members), learner.start(members)
    steps = whole.steps()
    list(itertools.islice(steps, 70))
    resumed.restore(whole.states())
    assert list(resumed.steps()) == list(steps)
    np.testing.assert_equal(resumed.states(), whole.states())


def test_a_checkpoint_keeps_the_released_names_and_shapes():
    plan = small(model="mlp-8", variance=True).plan(Arm())
    learner = plan.learner("cpu")
    state, _ = learner.start(plan.all_members()).states()
    expected = {"step": ()}
    for number, shape in enumerate([(learner.widths[0], 8), (1, 8), (8, 2), (1, 2)]):
        for name in ("model.{}", "optimizer.{}.exp_avg", "optimizer.{}.exp_avg_sq"):
            expected[name.format(number)] = shape
    assert {name: array.shape for name, array in state.items()} == expected


def test_a_predicted_variance_is_the_noise_in_the_targets_units():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (1500, 1))
    y = 5000 + 100 * x[:, 0] + rng.normal(0, 30, 1500)
    study = trained_here({"x_train": x, "y_train": y}, members=2, variance=True, epochs=10)
    scores = study.score(Arm())
    assert scores["rmse"] == pytest.approx(30, rel=0.15)
    assert scores["width"] == pytest.approx(2 * 1.645 * 30, rel=0.15)
    assert scores["coverage"] == pytest.approx(0.9, abs=0.06)


def test_classes_of_a_table_and_of_images():
    assert trained_here(houses(300), members=2, target="town").score(Arm())["accuracy"] > 0.5
    assert trained_here(toy_arrays(), members=2, model="mlp-16").score(Arm())["accuracy"] > 0.6


def test_divergence_is_an_error():
    with pytest.raises(BootlibError, match="diverged"):
        train_here(small(optimizer="sgd", lr=1e4), Arm())
