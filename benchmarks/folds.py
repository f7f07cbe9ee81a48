"""How often a cross-validated 95% interval holds the truth: folds.py [TRIALS [CASE...]]

Folds share training rows, which simulated predictions would not show, so real learners are fitted.
Each trial draws a new table. Its truth is the bagged ensemble's score minus the plain one's, for
the training sets of its folds, on new rows and with other members.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

from bootlib import Study, sampling
from bootlib.members import CLASSIC, DEEP
from bootlib.results import intervals, metric_terms, scoring

ROWS, FOLDS, MEMBERS = 200, 5, 10
NEW_ROWS = 1000  # for each fold
METRICS = ("rmse", "accuracy", "brier", "auc")


def table(rng, rows, has_classes):
    """Friedman's first function, with noise. The classes are the two sides of its median."""
    x = rng.uniform(size=(rows, 5)).astype(np.float32)
    a, b, c, d, e = x.T.astype(float)
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + rng.normal(0, 2, rows)
    return x, (y > 14.4).astype(int) if has_classes else y


def bags(rng, arm, rows, count):
    return [
        sampling.SCHEMES[arm.scheme].draw(rows, arm.fraction, rng).indices for _ in range(count)
    ]


def trees(kind, rng, arm, count, x, y, new):
    state, predictions = np.random.RandomState(rng.integers(2**31)), []
    for rows in bags(rng, arm, len(y), count):
        tree = kind(random_state=state).fit(x[rows], y[rows], check_input=False)
        predict = getattr(tree, "predict_proba", tree.predict)
        predictions.append(predict(new, check_input=False).reshape(len(new), -1))
    return np.array(predictions)


def ridge(rng, arm, count, x, y, new):
    x, new = (np.column_stack([each - 0.5, np.full(len(each), 100)]) for each in (x, new))
    rows = np.array(bags(rng, arm, len(y), count))
    transposed = x[rows].transpose(0, 2, 1)
    gram = transposed @ x[rows] + 0.1 * np.eye(x.shape[1])
    return new @ np.linalg.solve(gram, transposed @ y[rows][..., None])


def network(rng, arm, count, x, y, new):
    arrays = {"x_train": x, "y_train": y, "x_test": new, "y_test": np.zeros(len(new))}
    plan = Study(
        arrays, "laptop", count, rng.integers(2**31), task="regression", model="mlp-64-64"
    ).plan(arm)
    training = plan.learner("cpu").start(plan.all_members())
    list(training.steps())
    outputs = np.array([fit.outputs["test"] for fit in training.fits()])
    return outputs[:, np.argsort(plan.data.test.ids)]


# name: (the learner, the arm that meets the plain ensemble, ensembles behind the truth, classes?)
CASES = {
    "tree": (partial(trees, DecisionTreeRegressor), CLASSIC, 2, False),
    "extra-tree": (partial(trees, ExtraTreeRegressor), CLASSIC, 4, False),
    "ridge": (ridge, CLASSIC, 20, False),
    "tree-classes": (partial(trees, DecisionTreeClassifier), CLASSIC, 2, True),
    "network": (network, CLASSIC, 3, False),
    "tie": (partial(trees, ExtraTreeRegressor), DEEP, 0, False),
    "tie-classes": (partial(trees, DecisionTreeClassifier), DEEP, 0, True),
}


def fold_numbers(rows):
    return np.arange(FOLDS).repeat(rows // FOLDS)


def scores(predictions, y):
    if scoring.is_regression(y):
        return scoring.scores(predictions, y)
    terms = metric_terms.deciding_terms(predictions.mean(0), y, fold_numbers(len(y)))
    return {name: each.mean() for name, each in terms.items()}


def trial(rng, case):
    """For each metric, the estimate of the difference, and its truth."""
    learner, bagged, others, has_classes = CASES[case]
    x, y = table(rng, ROWS, has_classes)
    new_x, new_y = table(rng, FOLDS * NEW_ROWS * bool(others), has_classes)
    folds = np.array_split(np.arange(ROWS), FOLDS)
    curves, truths = [], []
    for number, arm in enumerate((bagged, DEEP)):
        tested, new = [], []
        for held, own_new in zip(folds, np.array_split(new_x, FOLDS), strict=True):
            kept = np.setdiff1d(np.arange(ROWS), held)
            inputs = np.concatenate([x[held], own_new])
            predictions = learner(rng, arm, MEMBERS * (1 + others), x[kept], y[kept], inputs)
            tested.append(predictions[:MEMBERS, : len(held)])
            new.append(predictions[MEMBERS:, len(held) :])
        pooled = np.concatenate(tested, 1)
        terms = partial(metric_terms.deciding_terms, folds=fold_numbers(ROWS))
        curve = scoring.curve(number, pooled, y, terms, [MEMBERS])
        curves.append(intervals.across_folds(curve))
        ensembles = np.split(np.concatenate(new, 1), others) if others else []
        truths.append(pd.DataFrame([scores(each, new_y) for each in ensembles]).mean())
    first, second = curves
    for size, metric in first:
        if metric in METRICS:
            truth = truths[0][metric] - truths[1][metric] if others else 0.0
            estimate = first[size, metric] - second[size, metric]
            yield {"metric": metric, "truth": truth} | estimate.summary()


def simulate(case, trials):
    """By metric: the share of intervals that held the truth, and of those that showed a gain."""
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(row for _ in range(trials) for row in trial(rng, case))
    rows["held"] = (rows.low <= rows.truth) & (rows.truth <= rows.high)
    rows["gain"] = np.where(rows.metric.isin(["rmse", "brier"]), rows.high < 0, rows.low > 0)
    return rows.groupby("metric", sort=False)[["held", "gain"]].mean()


if __name__ == "__main__":
    trials, *cases = sys.argv[1:] or ["600"]
    for case in cases or CASES:
        for metric, shares in simulate(case, int(trials)).iterrows():
            print(
                f"{case:<14}{metric:<10}held {shares.held:.1%}, showed a gain {shares.gain:.1%}",
                flush=True,
            )
