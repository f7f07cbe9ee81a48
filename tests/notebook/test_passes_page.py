"""The page must hold, with no edit, at each stage of the experiment that it reports."""

import shutil

import jupytext
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

from bootlib import Results
from bootlib.analysis import results, scoring
from bootlib.analysis.memorising import BASIS
from bootlib.chapters import passes
from bootlib.members import CLASSIC, DEEP
from bootlib.notebook import page

FIRST_TESTS = ("full/cifar100", "paper/mnist")  # of the rule: the page's sentences describe them


def cell(train_size, epochs, *arms):
    rng = np.random.default_rng(train_size)
    labels = rng.integers(3, size=60)
    curves = {}
    for arm in arms:
        probabilities = (rng.dirichlet([1, 1, 1], (3, 60)) + 0.2 * np.eye(3)[labels]) / 1.2
        curves[arm] = scoring.curve((arm, epochs), probabilities, labels, sizes=[1, 3])
    return passes.Cell(train_size, epochs, 60, 3, dict.fromkeys(arms, 0.9), curves)


def run_page(cells, tmp_path, monkeypatch):
    """Its text, and its names."""
    shutil.copy(results.SHIPPED / "written_for.txt", tmp_path)
    for name in FIRST_TESTS:
        shutil.copytree(results.SHIPPED / name, tmp_path / name)
    for name in BASIS.study[BASIS.study.str.contains("/")]:
        study = Results.load(results.SHIPPED / name)
        kept = {table: study[table] for table in results.REPLICATION}
        if name == "full/cifar10":
            kept |= {table: pd.DataFrame(rows) for table, rows in passes.rows(cells).items()}
        Results(study.manifest, kept).save(tmp_path / name)

    shown, names = [], {}
    monkeypatch.setenv("BOOTLIB_RESULTS", str(tmp_path))
    monkeypatch.setattr(page, "check_parameters", lambda: None)
    monkeypatch.setattr(page, "display", lambda output: shown.append(output.data))
    monkeypatch.setattr(page, "show", lambda *args, **options: None)
    for each in jupytext.read(ROOT / "notebooks/passes.py").cells:
        if each.cell_type == "code":
            exec(each.source, names)
    assert names["page"].has_findings
    return "\n".join(shown), names


@pytest.mark.slow
def test_a_forecast_is_shown_before_it_is_measured(tmp_path, monkeypatch):
    text, _ = run_page([cell(5000, 80, DEEP)], tmp_path, monkeypatch)
    assert "not yet" in text and "so far: 3. Of those, measured and new: 2." in text


@pytest.mark.slow
def test_only_a_new_setting_counts_towards_the_errors(tmp_path, monkeypatch):
    new = cell(5000, 8, DEEP, CLASSIC)
    cells = [new, cell(50_000, 8, DEEP, CLASSIC, passes.LONG), cell(50_000, 37, DEEP)]
    text, names = run_page(cells, tmp_path, monkeypatch)
    effect = new.estimates(CLASSIC)["accuracy"].value - new.estimates(DEEP)["accuracy"].value
    effects = [effect]
    for name in FIRST_TESTS:
        study = Results.load(results.SHIPPED / name)
        effects.append(study.value(CLASSIC, "accuracy") - study.value(DEEP, "accuracy"))
    errors = [each["no_difference"] for each in names["errors"] if each["metric"] == "accuracy"]
    assert sorted(errors) == pytest.approx(sorted(np.abs(effects)), abs=1e-5) and effect
    assert "Mean absolute error" in text and "that trains as long" in text
