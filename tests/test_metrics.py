import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT
from scipy.special import expit, ndtr
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from bootlib import metrics
from bootlib.results import metric_terms
from bootlib.results.intervals import Estimate

# Values from uncertainty-metrics 0.0.81 and scikit-learn.
REFERENCE = json.loads((ROOT / "tests" / "fixtures" / "metrics.json").read_text())


def rebuild(case):
    rng = np.random.RandomState(case["seed"])
    logits = rng.randn(case["n"], case["k"]) * case["scale"]
    labels = rng.randint(case["k"], size=case["n"])
    logits[np.arange(case["n"]), labels] += case["boost"]
    return metrics.softmax(logits), labels


@pytest.mark.parametrize("case", REFERENCE)
def test_reference_values(case):
    probs, labels = rebuild(case)
    for name in ("accuracy", "nll", "brier"):
        assert getattr(metrics, name)(probs, labels) == pytest.approx(case[name], abs=1e-9)
    for row in case["calibration_error"]:
        options = {name: value for name, value in row.items() if name != "value"}
        assert metrics.calibration_error(probs, labels, **options) == pytest.approx(
            row["value"], abs=1e-9
        )


def test_named_variants_and_the_tables_terms():
    probs, labels = rebuild(REFERENCE[0])
    values = [row["value"] for row in REFERENCE[0]["calibration_error"]]
    named = {"ece": 0, "class_conditional_ece": 1, "sce": 4, "ace": 10, "tace": 11}
    for name, row in named.items():
        assert getattr(metrics, name)(probs, labels) == pytest.approx(values[row], abs=1e-9)
    terms = metric_terms.all_terms(probs, labels)
    for name, row in {"ece": 0, "class_ece": 1, "sce": 4, "tace": 11}.items():
        assert terms[name].mean() == pytest.approx(values[row], abs=1e-9)
    assert terms["gap"].mean() == pytest.approx(probs.max(1).mean() - REFERENCE[0]["accuracy"])


@pytest.mark.parametrize("classes", [2, 10, 100])
@pytest.mark.parametrize("scale", [0.1, 3, 1000])  # from all alike to exact zeros and ones
@pytest.mark.parametrize("name", metric_terms.CALIBRATION_TERMS)
def test_calibration_terms_are_those_of_a_plain_loop_over_classes_and_bins(name, classes, scale):
    probs, labels = rebuild({"seed": 0, "n": 300, "k": classes, "scale": scale, "boost": scale})
    gaps, is_top = np.eye(classes)[labels] - probs, np.eye(classes, dtype=bool)[probs.argmax(1)]
    scored = {"sce": probs >= 0, "tace": probs > 0.01}.get(name, is_top)
    groups = [scored & column for column in np.eye(classes, dtype=bool)]
    each_group = []
    for group in filter(np.any, [scored] if name == "ece" else groups):
        bin_of = metrics.bin_numbers(probs[group], 15, "adaptive" if name == "tace" else "even")
        signed = gaps[group]
        for number in set(bin_of):
            signed[bin_of == number] *= np.sign(signed[bin_of == number].sum())
        terms = np.full(300, signed.mean())
        terms[group.any(1)] += (signed - signed.mean()) * 300 / len(signed)
        each_group.append(terms)
    found = metric_terms.CALIBRATION_TERMS[name](probs, labels)
    np.testing.assert_allclose(found, np.mean(each_group, 0), atol=1e-12)


def test_a_confidence_of_one_is_in_the_last_bin():
    assert metrics.ece([[0.95, 0.05], [1, 0]], [0, 1]) == pytest.approx(0.475)


def test_exact_zeros_are_kept():
    assert metrics.sce([[1, 0], [1, 0]], [0, 1]) == pytest.approx(0.5)


def test_a_class_with_no_pairs_is_left_out():
    assert metrics.class_conditional_ece([[0.8, 0.1, 0.1]], [0]) == pytest.approx(0.2)


def test_l2_takes_one_root_at_the_end():
    probs, labels = [[0.9, 0.1], [0.3, 0.7]], [0, 0]
    assert metrics.class_conditional_ece(probs, labels, norm="l2") == pytest.approx(
        ((0.1**2 + 0.7**2) / 2) ** 0.5
    )


def test_reliability_agrees_with_scikit_learn():
    probs, labels = rebuild(REFERENCE[0])
    curve = metrics.reliability_curve(probs, labels)
    accuracy, confidence = calibration_curve(probs.argmax(1) == labels, probs.max(1), n_bins=15)
    np.testing.assert_allclose(curve["accuracy"][curve["count"] > 0], accuracy)
    np.testing.assert_allclose(curve["confidence"][curve["count"] > 0], confidence)


@pytest.mark.parametrize(
    "metric", [metrics.accuracy, metrics.nll, metrics.brier, metrics.ece, metrics.reliability_curve]
)
@pytest.mark.parametrize(
    ("probs", "labels", "cause"),
    [
        ([[2.0, -1.0]], [0], "logits"),
        ([[0.9, 0.9]], [0], "logits"),
        ([[np.nan, 1.0]], [0], "NaN"),
        ([[0.5, 0.5]], [2], "labels"),
        ([[0.5, 0.5]], [-1], "labels"),
        ([[0.5, 0.5]], [0.5], "labels"),
        ([[0.5, 0.5]], [0, 1], "examples"),
    ],
)
def test_bad_input(metric, probs, labels, cause):
    with pytest.raises(ValueError, match=cause):
        metric(probs, labels)


def test_imports_stay_light():
    code = "import sys, bootlib.metrics, bootlib.cli, bootlib.own.report.page\n"
    code += "print({'torch', 'IPython'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def two_classes(rng, positives, negatives, shift=1.0):
    """Scores that are Gaussian in each class, so that the true AUC is Φ(shift / √2)."""
    labels = rng.permutation(np.repeat([1, 0], [positives, negatives]))
    positive = expit(rng.normal(shift * labels))
    return np.stack([1 - positive, positive], 1), labels


@pytest.mark.parametrize("decimals", [1, 8], ids=["ties", "no ties"])
def test_auc_terms_have_scikit_learns_mean_and_delongs_variance(decimals):
    probs, labels = two_classes(np.random.default_rng(0), 12, 80)
    probs = probs.round(decimals)
    terms = metric_terms.all_terms(probs, labels)["auc"]
    assert terms.mean() == pytest.approx(roc_auc_score(labels, probs[:, 1]))
    pairs = (1 + np.sign(probs[labels == 1, 1, None] - probs[labels == 0, 1])) / 2
    delong = pairs.mean(1).var(ddof=1) / 12 + pairs.mean(0).var(ddof=1) / 80
    assert terms.var(ddof=1) / len(terms) == pytest.approx(delong)


def test_auc_keeps_ties_that_rounding_would_break():
    votes = np.array([0.1 + 0.2, 0.1 + 0.2, 0.3, 0.3])
    assert (
        metric_terms.auc_terms(np.stack([1 - votes, votes], 1), np.array([1, 1, 0, 0])).mean()
        == 0.5
    )


def test_auc_intervals_cover_the_true_auc():
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        estimate = Estimate.of_terms(metric_terms.auc_terms(*two_classes(rng, 40, 360))).summary()
        covered.append(estimate["low"] < ndtr(1 / np.sqrt(2)) < estimate["high"])
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize(("classes", "labels"), [(3, [0, 0, 1, 1]), (2, [0, 0, 0, 1]), (2, [0, 0])])
def test_auc_is_left_out_where_it_has_no_variance(classes, labels):
    probs = np.full((len(labels), classes), 1 / classes)
    assert "auc" not in metric_terms.all_terms(probs, np.array(labels))


def test_auc_over_folds_counts_the_pairs_within_each():
    rng = np.random.default_rng(0)
    probs, labels = two_classes(rng, 60, 90)
    folds = rng.integers(3, size=150)
    folds[np.flatnonzero(labels)[:5]] = 3  # a fold of one class has no pairs
    each = [(labels[folds == fold], probs[folds == fold, 1]) for fold in range(3)]
    pairs = [np.bincount(y).prod() for y, _ in each]
    expected = np.average([roc_auc_score(*fold) for fold in each], weights=pairs)
    assert metric_terms.all_terms(probs, labels, folds)["auc"].mean() == pytest.approx(expected)
    assert "auc" not in metric_terms.all_terms(probs, labels, folds=labels)


def test_the_standard_error_of_auc_over_folds_is_its_spread():
    rng, estimates = np.random.default_rng(0), []
    for _ in range(400):
        probs, labels = two_classes(rng, 100, 200)
        folds = rng.integers(3, size=300) + 2 * labels * (rng.random(300) < 0.5)
        estimates.append(Estimate.of_terms(metric_terms.auc_terms(probs, labels, folds)).summary())
    values, errors = np.array([[each["value"], each["se"]] for each in estimates]).T
    assert errors.mean() == pytest.approx(values.std(), rel=0.1)
