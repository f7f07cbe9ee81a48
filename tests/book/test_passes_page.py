"""The page must hold, with no edit, at each later stage of the experiment that it reports."""

import shutil

import jupytext
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

from bootlib import Results
from bootlib.book import page
from bootlib.book.chapters import passes
from bootlib.members import CLASSIC, DEEP
from bootlib.results import results, scoring

OTHER_TESTS = ("full/cifar100", "paper/mnist")  # of the rule, besides the map


def cell(train_size, epochs, *arms):
    rng = np.random.default_rng(train_size)
    labels = rng.integers(3, size=60)
    curves = {}
    for arm in arms:
        probabilities = (rng.dirichlet([1, 1, 1], (3, 60)) + 0.2 * np.eye(3)[labels]) / 1.2
        curves[arm] = scoring.curve((arm, epochs), probabilities, labels, sizes=[1, 3])
    return passes.Cell(train_size, epochs, 60, 3, dict.fromkeys(arms, 0.9), curves)


def run_page(cells, tmp_path, monkeypatch):
    """Its text, and its names. The cells replace the shipped map."""
    growing = shutil.ignore_patterns("converged")  # each of its arms would change the counts
    shutil.copytree(results.SHIPPED, tmp_path, ignore=growing, dirs_exist_ok=True)
    study = Results.load(tmp_path / "full/cifar10")
    tables = {table: pd.DataFrame(rows) for table, rows in passes.rows(cells).items()}
    (tmp_path / "written_for.txt").unlink()
    manifest = study.manifest | {"tables": {table: {} for table in tables}}
    Results(manifest, tables).save(tmp_path / "full/cifar10")

    shown, names = [], {}
    monkeypatch.setenv("BOOTLIB_RESULTS", str(tmp_path))
    monkeypatch.setattr(page, "check_parameters", lambda: None)
    monkeypatch.setattr(page, "display", lambda output: shown.append(output.data))
    monkeypatch.setattr(page, "show", lambda *args, **options: None)
    for each in jupytext.read(ROOT / "notebooks/passes.py").cells:
        if each.cell_type == "code":
            exec(each.source, names)
    assert not names["page"].has_findings
    return "\n".join(shown), names


@pytest.mark.slow
def test_a_forecast_is_shown_before_it_is_measured(tmp_path, monkeypatch):
    text, names = run_page([cell(5000, 80, DEEP)], tmp_path, monkeypatch)
    errors = names["scored"].query("forecaster == 'rule'")
    assert "not yet" in text and len(errors) == 2 * len(OTHER_TESTS)


@pytest.mark.slow
def test_only_a_new_setting_counts_towards_the_errors(tmp_path, monkeypatch):
    new = cell(5000, 8, DEEP, CLASSIC)
    text, names = run_page([new, cell(50_000, 8, DEEP, CLASSIC)], tmp_path, monkeypatch)
    effect = new.estimates(CLASSIC)["accuracy"].value - new.estimates(DEEP)["accuracy"].value
    effects = [effect]
    for name in OTHER_TESTS:
        study = Results.load(results.SHIPPED / name)
        effects.append(study.value(CLASSIC, "accuracy") - study.value(DEEP, "accuracy"))
    errors = names["scored"].query("forecaster == 'no_difference' and metric == 'accuracy'").error
    assert sorted(errors / 100) == pytest.approx(sorted(np.abs(effects)), abs=1e-5) and effect
    assert "Mean absolute error" in text


@pytest.mark.slow
def test_a_readers_own_run_shows_its_control(tmp_path, monkeypatch):
    usual, longer = cell(50_000, 8, DEEP, CLASSIC, passes.LONG), cell(50_000, 37, DEEP)
    text, names = run_page([usual, longer], tmp_path, monkeypatch)
    lead = usual.estimates(passes.LONG)["accuracy"].value - longer.estimates(DEEP)["accuracy"].value
    assert list(names["control"].value) == pytest.approx([lead], abs=1e-5) and lead
    assert "that trains as long" in text
