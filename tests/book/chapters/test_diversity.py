import numpy as np
import pytest

from bootlib import metrics
from bootlib.book.chapters import diversity


def test_brier_splits_into_loss_and_diversity():
    rng = np.random.default_rng(0)
    probs, labels = metrics.softmax(rng.normal(size=(5, 100, 3))), rng.integers(3, size=100)
    parts = {
        name: estimate.value for name, estimate in diversity.decompose(0, probs, labels).items()
    }
    assert parts["diversity"] == pytest.approx(probs.var(0).sum(1).mean(), abs=1e-12)
    assert parts["brier"] == pytest.approx(metrics.brier(probs.mean(0), labels), abs=1e-12)
    votes = probs.argmax(2)
    assert parts["disagreement"] == pytest.approx((votes[:, None] != votes).mean() * 5 / 4)
