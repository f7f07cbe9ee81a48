"""How often the 95% interval of two ensembles' difference holds the truth: coverage.py [TRIALS]

Each trial draws a new test set and new members. The truth is the mean difference over all trials,
so for ECE it includes the estimator's bias.
"""

import sys

import numpy as np

from bootlib import metrics
from bootlib.analysis import intervals

METRICS = ("accuracy", "nll", "ece")
# name: (members, size, each arm's diversity, the spread of its members' quality,
#        and optionally the test examples and the label's lead)
CASES = {
    "equal diversity": (10, 10, (1, 1), 0.05),
    "unequal diversity": (10, 10, (0.7, 2), 0.05),
    "members of uneven quality": (10, 10, (1, 2), 0.3),
    "size 5 of 10": (10, 5, (1, 2), 0.1),
    "single members": (10, 1, (1, 2), 0.1),
    "3 members": (3, 3, (1, 2), 0.1),
    "300 easy examples": (10, 10, (0.7, 2), 0.05, 300, 6),
}


def coverage(case, trials, classes=5):
    members, size, diversities, spread, *test = CASES[case]
    examples, lead = test or (1000, 2.2)
    rng, found = np.random.default_rng(0), []
    for _ in range(trials):
        labels = rng.integers(classes, size=examples)
        signal = 1.5 * rng.normal(size=(examples, classes)) + lead * np.eye(classes)[labels]
        curves = []
        for arm, diversity in enumerate(diversities):
            quality = np.exp(spread * rng.normal(size=(members, 1, 1)))
            probs = metrics.softmax(
                quality * signal + diversity * rng.normal(size=(members, *signal.shape))
            )
            curves.append(intervals.size_curve(arm, probs, labels, metrics.main_terms, [size]))
        summaries = (
            (curves[0][size, metric] - curves[1][size, metric]).summary() for metric in METRICS
        )
        found.append(
            [[summary[name] for name in ("value", "low", "high")] for summary in summaries]
        )
    value, low, high = np.moveaxis(found, 2, 0)
    return dict(zip(METRICS, ((low < value.mean(0)) & (value.mean(0) < high)).mean(0), strict=True))


if __name__ == "__main__":
    for case in CASES:
        shares = coverage(case, int(sys.argv[1]) if sys.argv[1:] else 1000)
        print(
            f"{case:<28}",
            *(f"{metric} {share:.1%}" for metric, share in shares.items()),
            flush=True,
        )
