"""From predictions that were made elsewhere to a paper's table."""

import numpy as np
import pytest

from bootlib import BootlibError, Results, report
from bootlib.predictions import evaluate

LABELS = np.arange(300) % 3


def ensemble(skill, members=4):
    noise = np.random.default_rng(int(10 * skill)).normal(size=(members, 300, 3))
    return {"logits": noise + skill * np.eye(3)[LABELS], "labels": LABELS}


@pytest.fixture(scope="module")
def results():
    return Results.from_predictions({"old": ensemble(1), "50%_new": ensemble(0.5)})


def test_the_table_has_the_numbers_of_evaluate(results):
    rows = evaluate(ensemble(0.5), against=ensemble(1)).query("size == 4 and metric == 'accuracy'")
    new, old, change = (100 * row for row in rows[["value", "low", "high"]].to_numpy())
    expected = "{:+.1f} [{:+.1f}, {:+.1f}]".format(*change).replace("-", "−")
    table = results.table(["accuracy"])
    assert list(table.index) == ["old", "50%_new"]
    assert table.to_numpy().tolist() == [[f"{old[0]:.1f}", ""], [f"{new[0]:.1f}", expected]]


def test_its_latex_is_escaped(results):
    text = results.table().iloc[:, :4].to_latex()
    assert text.isascii() and text.count("%") == text.count(r"\%") == 4
    assert r"50\%\_new & " in text and "[$-$" in text and "{lrrrr}" in text


def test_they_are_saved_and_reported(results, tmp_path):
    page = report.write(results, tmp_path).read_text()
    assert "<b>Do not switch:</b> “50%_new” lowers accuracy" in page and "trained on" not in page
    assert Results.load(tmp_path / "tables").table().equals(results.table())


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (ensemble(1), "under a name"),
        ({}, "under a name"),
        ({"a": ensemble(1), "b": ensemble(2, members=3)}, "as many members"),
        ({"a": ensemble(1), "b": ensemble(2) | {"labels": LABELS[::-1]}}, "same examples"),
    ],
)
def test_ensembles_that_cannot_be_paired_are_refused(given, cause):
    with pytest.raises(BootlibError, match=cause):
        Results.from_predictions(given)
