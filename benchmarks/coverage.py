"""How often the 95% interval of two ensembles' difference holds the truth: coverage.py [TRIALS]

Each trial draws a new test set and new members. The truth is the mean difference over all trials,
so for ECE it includes the estimator's bias.
"""

import sys

import numpy as np
import pandas as pd

from bootlib import metrics
from bootlib.results import intervals, metric_terms, scoring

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
# name: (members, test examples, the noise's degrees of freedom)
REGRESSION_CASES = {
    "Gaussian noise": (10, 1000, 1000),
    "200 test rows": (10, 200, 1000),
    "3 members": (3, 1000, 1000),
    "heavy-tailed noise": (10, 200, 3),
}


def shares_held(differences):
    """From each trial's difference by metric, to how often its interval held the mean of all."""
    shares = {}
    for metric in differences[0]:
        trials = pd.DataFrame(each[metric] for each in differences)
        truth = trials.value.mean()
        shares[metric] = ((trials.low < truth) & (truth < trials.high)).mean()
    return shares


def regression_coverage(case, trials):
    members, examples, freedom = REGRESSION_CASES[case]
    rng, differences = np.random.default_rng(0), []
    for _ in range(trials):
        noise = np.exp(0.3 * rng.normal(size=examples))
        targets = noise * rng.standard_t(freedom, examples)
        curves = []
        for arm, diversity in enumerate((0.3, 0.6)):
            quality = np.exp(0.1 * rng.normal(size=(members, 1)))
            bias = 0.3 * rng.normal(size=examples)
            means = bias + diversity * quality * rng.normal(size=(members, examples))
            predictions = np.stack([means, (noise * quality) ** 2], 2)
            curves.append(scoring.curve(arm, predictions, targets, sizes=[members]))
        first, second = curves
        differences.append({key[1]: (first[key] - second[key]).summary() for key in first})
    return shares_held(differences)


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
            curves.append(intervals.size_curve(arm, probs, labels, metric_terms.main_terms, [size]))
        first, second = curves
        found.append({name: (first[size, name] - second[size, name]).summary() for name in METRICS})
    return shares_held(found)


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    for simulate, cases in ((coverage, CASES), (regression_coverage, REGRESSION_CASES)):
        for case in cases:
            shares = [f"{metric} {share:.1%}" for metric, share in simulate(case, trials).items()]
            print(f"{case:<28}", *shares, flush=True)
