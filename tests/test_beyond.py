import numpy as np
import pandas as pd
import pytest
from helpers import toy_arrays, train_here
from sklearn.metrics import roc_auc_score, roc_curve

from bootlib import Results, Study, answers, beyond, metrics, shift, temperature
from bootlib.intervals import Estimate, pool
from bootlib.out_of_bag import OutOfBag


def calibrated(n=4000, seed=0):
    rng = np.random.default_rng(seed)
    probs = metrics.softmax(2 * rng.normal(size=(n, 4)))
    return probs, (probs.cumsum(1) < rng.random((n, 1))).sum(1)


def test_brier_splits_into_loss_and_diversity():
    rng = np.random.default_rng(0)
    probs, labels = metrics.softmax(rng.normal(size=(5, 100, 3))), rng.integers(3, size=100)
    parts = {name: estimate.value for name, estimate in beyond.decompose(0, probs, labels).items()}
    assert parts["diversity"] == pytest.approx(probs.var(0).sum(1).mean(), abs=1e-12)
    assert parts["brier"] == pytest.approx(metrics.brier(probs.mean(0), labels), abs=1e-12)
    votes = probs.argmax(2)
    assert parts["disagreement"] == pytest.approx((votes[:, None] != votes).mean() * 5 / 4)


@pytest.mark.parametrize("true", [0.3, 1, 4])
def test_the_temperature_is_recovered(true):
    probs, labels = calibrated()
    assert temperature.fit(temperature.scale(probs, 1 / true), labels) == pytest.approx(true, rel=0.06)


@pytest.mark.parametrize("seed", range(20))
def test_a_temperature_is_positive_and_never_raises_nll(seed):
    rng = np.random.default_rng(seed)
    probs, labels = metrics.softmax(10.0 ** rng.integers(-2, 4) * rng.normal(size=(5, 3))), rng.integers(3, size=5)
    fitted = temperature.fit(probs, labels)
    assert fitted > 0
    assert metrics.nll(temperature.scale(probs, fitted), labels) <= metrics.nll(probs, labels) + 1e-9


def test_no_point_is_scored_by_a_temperature_that_saw_its_label():
    probs, labels = calibrated(20)
    for point in range(20):
        other = np.where(np.arange(20) == point, (labels + 1) % 4, labels)
        np.testing.assert_array_equal(*(temperature.cross_fit(probs, y)[point] for y in (labels, other)))


@pytest.mark.parametrize("name", shift.CORRUPTIONS)
def test_corruptions_are_seeded_and_grow(name):
    images = toy_arrays(shape=(28, 28, 1))["x_test"]
    versions = [shift.corrupt(images, name, severity) for severity in shift.SEVERITIES]
    harm = [np.abs(version.astype(int) - images).mean() for version in versions]
    assert (np.diff([0, *harm]) > 0).all()
    np.testing.assert_array_equal(versions[2], shift.corrupt(images, name, 3))


def test_detection_agrees_with_scikit_learn_and_its_errors_with_simulation():
    rng, strange = np.random.default_rng(0), np.arange(1500) >= 1000
    scores = rng.normal(size=(300, 1500)) + 2 * strange
    tied = scores[0].round(1)
    assert shift.auroc_terms(tied, strange).mean() == pytest.approx(roc_auc_score(strange, tied))
    false, true, _ = roc_curve(~strange, -scores[0], drop_intermediate=False)
    assert shift.fpr95_terms(scores[0], strange).mean() == pytest.approx(false[np.searchsorted(true, 0.95)])
    for terms in (shift.auroc_terms, shift.fpr95_terms):
        found = pd.DataFrame(Estimate(*pool(terms(score, strange))).summary() for score in scores)
        assert found.se.mean() == pytest.approx(found.value.std(), rel=0.15)


def test_mutual_information_tells_disagreement_from_doubt():
    unsure, divided = [[0.5, 0.5]] * 2, [[1.0, 0.0], [0.0, 1.0]]
    probs = np.array([unsure, divided]).swapaxes(0, 1)
    terms = shift.detection_terms(shift.with_entropy(probs).mean(0), np.array([False, True]))
    assert (terms["auroc/mutual_information"].mean(), terms["auroc/entropy"].mean()) == (1, 0.5)


def test_only_members_that_missed_a_point_vote_on_it():
    probs = np.array([[[1.0, 0]] * 3, [[0, 1.0]] * 3])
    bag = OutOfBag.of(probs, np.array([[0, 2, 1], [1, 0, 1]]), np.array([0, 0, 0]))
    np.testing.assert_array_equal(bag.mean, [[1, 0], [0, 1]])


def test_the_adjusted_estimate_is_nearer_the_full_ensemble():
    rng, labels = np.random.default_rng(0), np.zeros(20_000, int)
    probs = metrics.softmax(
        rng.normal(size=(20_000, 4)) + np.array([2, 0, 0, 0]) + 1.5 * rng.normal(size=(10, 20_000, 4))
    )
    bag, truth = OutOfBag.of(probs, rng.poisson(size=(10, 20_000)), labels), metrics.accuracy(probs.mean(0), labels)
    raw, adjusted = (bag.accuracy_terms(adjusted).mean() for adjusted in (False, True))
    assert abs(adjusted - truth) < abs(raw - truth) / 2


def test_a_sample_that_misses_no_point_has_no_estimate():
    study, arm = Study(toy_arrays(), "smoke", epochs=1), beyond.BOOTSTRAPS[-1]  # 99% of 60 points is all
    train_here(study, arm)
    assert {name: estimate.value for name, estimate in beyond._bag_estimates(study, arm).items()} == {"coverage": 0}


def test_one_voter_has_the_bias_of_one_member(trained):
    arm = beyond.BOOTSTRAPS[-1]
    probs, labels = trained.predictions(arm)[0], trained.data.test.y
    bias = beyond._bag_estimates(trained, arm)["bias_raw"].summary()
    expected = (probs.argmax(2) == labels).mean() - metrics.accuracy(probs.mean(0), labels)
    assert bias["low"] < expected < bias["high"]


def test_out_of_bag_is_at_chance_on_memorised_random_labels():
    study = Study("fashion_sample", "smoke", epochs=25)
    study = study.but(data=study.data.with_label_noise(0.9, 0))
    train_here(study, beyond.CLASSIC)
    assert all(stored.record["own_accuracy"] > 0.8 for stored in study.stored(beyond.CLASSIC))
    estimate = beyond._bag_estimates(study, beyond.CLASSIC)["accuracy_raw"].summary()
    assert estimate["low"] < 0.1 < estimate["high"] < 0.2


@pytest.mark.parametrize(("again", "words"), [(0.05, "in 1 of 9 cells, and loses in 8"), (0.001, "in none of 9 cells")])
def test_a_win_counts_only_on_fresh_seeds(again, words, smoke):
    study = Study("fashion_sample", "smoke")
    row = vars(beyond.CLASSIC) | {"metric": "accuracy", "against": "deep", "se": 0.005, "df": 50, "run": "first"}
    rows = [
        row | {"train_size": n, "noise": noise, "value": 0.05 if (n, noise) == (75, 0.4) else -0.05}
        for n, noise in beyond._cells(study)
    ]
    ((cell, fresh),) = beyond._fresh_cells(study, rows).items()
    assert (cell, fresh.seed) == ((75, 0.4), 1)
    assert fresh.data.fingerprint != beyond._cells(study)[cell].data.fingerprint
    rows.append(row | {"train_size": 75, "noise": 0.4, "value": again, "run": "fresh"})
    sentences = answers.regimes(Results(smoke.manifest, {"regimes": pd.DataFrame(rows)}))
    assert words in sentences[0]
    assert ("not confirmed" in sentences[1]) == (again < 0.01)


def test_worth_is_the_size_at_which_the_deep_ensemble_catches_up():
    noise = np.array([0.001, -0.001] * 50)
    found = beyond.worth([Estimate(gap, noise) for gap in (-0.3, -0.1, 0.1, 0.2)])
    reach = Estimate(0, noise).summary()["high"] / 0.2  # the gap rises by 0.2 a member there
    assert found == pytest.approx({"value": 2.5, "low": 2.5 - reach, "high": 2.5 + reach})
    assert beyond.worth([Estimate(gap, noise) for gap in (-0.3, -0.2, -0.1)])["low"] == 3


@pytest.mark.parametrize(
    ("after", "words"),
    [(0.05, "leaves the ranking as it was"), (0.0, "reverses no ranking"), (-0.05, "reverses the ranking")],
)
def test_the_answer_on_scaling_follows_its_table(after, words, smoke):
    rows = [
        vars(arm) | {"stage": stage, "metric": "nll", "against": "deep", "value": value, "se": 0.005, "df": 50}
        for arm in beyond.BOOTSTRAPS
        for stage, value in (("before", 0.05), ("after", after))
    ]
    rows += [vars(arm) | {"metric": "worth", "value": 2.5, "low": 1, "high": 3} for arm in beyond.BOOTSTRAPS]
    answer, worth = answers.temperature(Results(smoke.manifest, {"temperature": pd.DataFrame(rows)}))
    assert words in answer
    assert "2.5 [≤1, ≥3] at 0.632" in worth


def test_a_corruption_of_no_strength_gives_the_stored_predictions(trained, monkeypatch):
    monkeypatch.setattr(shift, "CORRUPTIONS", {"noise": 0.0})
    table = beyond.results(trained, " Shift")["shift"]
    values = table.pivot(index=["scheme", "metric", "against"], columns=["corruption", "severity"], values="value")
    np.testing.assert_allclose(values.sub(values["none", 0], axis=0), 0, atol=1e-6)
