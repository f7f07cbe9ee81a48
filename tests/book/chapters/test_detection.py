import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from bootlib.book.chapters import shift
from bootlib.results.intervals import Estimate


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
