import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT
from sklearn.calibration import calibration_curve

from bootlib import metrics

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
    terms = metrics.all_terms(probs, labels)
    for name, row in {"ece": 0, "class_ece": 1, "sce": 4, "tace": 11}.items():
        assert terms[name].mean() == pytest.approx(values[row], abs=1e-9)
    assert terms["gap"].mean() == pytest.approx(probs.max(1).mean() - REFERENCE[0]["accuracy"])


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
    code = "import sys, bootlib.metrics, bootlib.cli, bootlib.report.page\n"
    code += "print({'torch', 'IPython'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
