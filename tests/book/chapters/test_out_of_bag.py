from dataclasses import replace

import numpy as np
import pytest
from helpers import toy_arrays, train_here, train_plan

from bootlib import Study, metrics
from bootlib.book.chapters import out_of_bag
from bootlib.book.chapters.out_of_bag import OutOfBag
from bootlib.members import CLASSIC, EQUAL_STEPS


def test_a_sample_that_misses_no_point_has_no_estimate():
    study, arm = Study(toy_arrays(), "smoke", epochs=1), EQUAL_STEPS[-1]  # 99% of 60 points is all
    train_here(study, arm)
    assert {
        name: estimate.value for name, estimate in out_of_bag.estimates(study.plan(), arm).items()
    } == {"coverage": 0}


def test_one_voter_has_the_bias_of_one_member(trained):
    arm = EQUAL_STEPS[-1]
    probs, labels = trained.predictions(arm)[0], trained.data.test.y
    bias = out_of_bag.estimates(trained.plan(), arm)["bias_raw"].summary()
    expected = (probs.argmax(2) == labels).mean() - metrics.accuracy(probs.mean(0), labels)
    assert bias["low"] < expected < bias["high"]


@pytest.mark.slow
def test_out_of_bag_is_at_chance_on_memorised_random_labels():
    study = Study("fashion_sample", "smoke", epochs=25)
    plan = replace(study.plan(CLASSIC), data=study.data.with_label_noise(0.9, 0))
    train_plan(plan)
    assert all(record["own_accuracy"] > 0.8 for record in plan.records())
    estimate = out_of_bag.estimates(plan, CLASSIC)["accuracy_raw"].summary()
    # Each kind of processor trains other members, and a 95% interval would miss on one in twenty.
    assert estimate["value"] == pytest.approx(0.1, abs=3.5 * estimate["se"])
    assert estimate["high"] < 0.2


def test_only_members_that_missed_a_point_vote_on_it():
    probs = np.array([[[1.0, 0]] * 3, [[0, 1.0]] * 3])
    bag = OutOfBag.of(probs, np.array([[0, 2, 1], [1, 0, 1]]), np.array([0, 0, 0]))
    np.testing.assert_array_equal(bag.mean, [[1, 0], [0, 1]])


def test_the_adjusted_estimate_is_nearer_the_full_ensemble():
    rng, labels = np.random.default_rng(0), np.zeros(20_000, int)
    probs = metrics.softmax(
        rng.normal(size=(20_000, 4))
        + np.array([2, 0, 0, 0])
        + 1.5 * rng.normal(size=(10, 20_000, 4))
    )
    bag, truth = (
        OutOfBag.of(probs, rng.poisson(size=(10, 20_000)), labels),
        metrics.accuracy(probs.mean(0), labels),
    )
    raw, adjusted = (bag.accuracy_terms(adjusted).mean() for adjusted in (False, True))
    assert abs(adjusted - truth) < abs(raw - truth) / 2
