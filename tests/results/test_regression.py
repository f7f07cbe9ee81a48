import runpy

import numpy as np
import pytest
from helpers import ROOT
from scipy import integrate, stats
from sklearn.metrics import root_mean_squared_error

from bootlib.results import scoring

simulate = runpy.run_path(ROOT / "benchmarks" / "coverage.py")["regression_coverage"]


def test_scores_agree_with_scipy():
    rng = np.random.default_rng(0)
    y = 1e6 + rng.normal(size=20)  # far from zero, where second moments lose their digits
    means, variances = y + rng.normal(size=(3, 20)), rng.uniform(0.1, 1, (3, 20))
    found = scoring.scores(np.stack([means, variances], 2), y)

    mixture = stats.norm(means.mean(0), np.sqrt(variances.mean(0) + means.var(0)))
    low, high = mixture.interval(0.9)
    offsets = np.linspace(0, 15, 5001)[:, None]
    squares = mixture.cdf(y - offsets) ** 2 + mixture.sf(y + offsets) ** 2
    expected = {
        "rmse": root_mean_squared_error(y, means.mean(0)),
        "nll": -mixture.logpdf(y).mean(),
        "crps": integrate.simpson(squares, x=offsets[:, 0], axis=0).mean(),
        "coverage": ((low <= y) & (y <= high)).mean(),
        "width": (high - low).mean(),
    }
    assert found == pytest.approx(expected, rel=1e-6)


@pytest.mark.slow
def test_intervals_cover_the_truth():
    for metric, share in simulate("200 test rows", trials=400).items():
        assert 0.91 <= share <= 0.995, metric
