import numpy as np

from bootlib import metrics
from bootlib.book.chapters.out_of_bag import OutOfBag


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
