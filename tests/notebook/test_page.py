import shutil

import pytest
from helpers import ROOT

from bootlib import BootlibError, Results
from bootlib.analysis import results
from bootlib.notebook import Page, page, panels, tables, with_budget


@pytest.fixture(autouse=True)
def shown(monkeypatch):
    """What the page displays, as text."""
    outputs = []
    monkeypatch.delenv("BOOTLIB_RESULTS", raising=False)
    monkeypatch.setattr(page, "check_parameters", lambda: None)
    monkeypatch.setattr(page, "display", lambda output: outputs.append(output.data))
    monkeypatch.setattr(page, "show", lambda figure, alt: outputs.append(alt))
    return outputs


def draw(this):
    rows = this.load("paper", ["mnist"])["ensembles"]
    words = {"alt": "Lines.", "caption": "Up is good.", "finding": "It lost."}
    this.figure(panels(1, 1, 2)[0], "3", rows=rows, tables=["ensembles"], **words)


def test_the_sentences_were_written_for_every_shipped_folder():
    shipped = {
        f"{path.parents[1].name}/{path.parent.name}"
        for path in ROOT.glob("book/results/*/*/manifest.json")
    }
    assert shipped and shipped <= tables.WRITTEN_FOR


def test_a_figure_of_the_books_tables_has_its_finding_and_links_them(shown):
    draw(Page())
    alt, caption = shown
    assert alt == "Lines. It lost."
    assert caption.startswith("**Figure 3. It lost.** Up is good.")
    assert '/mnist/ensembles.csv"' in caption


def test_other_tables_in_the_books_folder_get_no_finding(shown, tmp_path, monkeypatch):
    ours = Results.load(results.SHIPPED / "laptop" / "mnist")
    Results(ours.manifest | {"scale": "gpu"}, ours.tables).save(tmp_path / "gpu" / "mnist")
    monkeypatch.setattr(results, "SHIPPED", tmp_path)
    draw(Page())
    assert "draws no conclusion" in shown[0] and "It lost" not in "".join(shown)


def test_nor_do_tables_from_elsewhere(shown, tmp_path, monkeypatch):
    shutil.copytree(results.SHIPPED / "laptop" / "mnist", tmp_path / "laptop" / "mnist")
    monkeypatch.setenv("BOOTLIB_RESULTS", str(tmp_path))
    draw(Page())
    assert "draws no conclusion" in shown[0] and "It lost" not in "".join(shown)


def test_a_larger_study_replaces_a_smaller_one_only_once_it_has_as_many_arms():
    small = Results.load(results.SHIPPED / "laptop" / "fashion_mnist")
    partial = Results.load(results.SHIPPED / "paper" / "fashion_mnist")
    whole = Results(small.manifest | {"scale": "paper"}, small.tables)
    for larger, expected in ((partial, "laptop"), (whole, "paper")):
        (chosen,) = tables.Tables([larger, small]).most_arms().studies
        assert chosen.manifest["scale"] == expected


def test_a_budget_has_the_deep_ensemble_and_each_bootstrap_once():
    members = Results.load(results.SHIPPED / "laptop" / "cifar10")["members"]
    steps = {
        budget: with_budget(members, budget).groupby("fraction").steps
        for budget in ("epochs", "steps")
    }
    assert steps["epochs"].count().tolist() == steps["steps"].count().tolist() == [10] * 6
    assert steps["steps"].mean().nunique() == 1 < steps["epochs"].mean().nunique()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"dataset": "own.npz"}, "Your own dataset applies only to training"),
        ({"seed": 0}, "seed applies only to training"),
        ({"scale": "gpu"}, "has no tables of paper"),
        ({"dataset": "wave", "scale": "smoke", "train": True}, "figures are for classes"),
    ],
)
def test_parameters_that_cannot_be_drawn_are_refused(parameters, message):
    with pytest.raises(BootlibError, match=message):
        Page(**parameters).load("paper")
