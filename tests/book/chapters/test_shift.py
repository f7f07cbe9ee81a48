import numpy as np
import pandas as pd
import pytest
from helpers import toy_arrays
from sklearn.metrics import roc_auc_score, roc_curve

from bootlib.book import chapters
from bootlib.book.chapters import shift
from bootlib.results.intervals import Estimate


def test_a_corruption_of_no_strength_gives_the_stored_predictions(trained, monkeypatch):
    monkeypatch.setattr(shift, "CORRUPTIONS", {"noise": shift.Corruption(shift.noise, 0)})
    table = chapters.results(trained, " Shift")["shift"]
    values = table.pivot(
        index=["scheme", "metric", "against"], columns=["corruption", "severity"], values="value"
    )
    np.testing.assert_allclose(values.sub(values["none", 0], axis=0), 0, atol=1e-6)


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
    assert shift.fpr95_terms(scores[0], strange).mean() == pytest.approx(
        false[np.searchsorted(true, 0.95)]
    )
    for terms in (shift.auroc_terms, shift.fpr95_terms):
        found = pd.DataFrame(Estimate.of_terms(terms(score, strange)).summary() for score in scores)
        assert found.se.mean() == pytest.approx(found.value.std(), rel=0.15)


def test_mutual_information_tells_disagreement_from_doubt():
    unsure, divided = [[0.5, 0.5]] * 2, [[1.0, 0.0], [0.0, 1.0]]
    probs = np.array([unsure, divided]).swapaxes(0, 1)
    terms = shift.terms(shift.with_entropy(probs).mean(0), np.array([False, True]))
    assert (terms["auroc/mutual_information"].mean(), terms["auroc/entropy"].mean()) == (1, 0.5)
