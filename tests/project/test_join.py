"""book/join.py, against one export of all the arms."""

import runpy
import sys

import pandas as pd
import pytest
from helpers import ROOT, toy_arrays, trained_here

from bootlib import Arm, Results

FIRST, SECOND = Arm("bootstrap"), Arm("bootstrap", 0.99)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    return trained_here(toy_arrays(), "smoke", 2, store=store, arms=[Arm(), FIRST, SECOND])


@pytest.fixture
def join(study, tmp_path, monkeypatch):
    """Joins its argument to the tables of FIRST, as the command does."""
    study.results(FIRST).save(tmp_path / "old")
    monkeypatch.setattr(sys, "argv", ["join.py", tmp_path / "new", tmp_path / "old"])

    def run(new):
        new.save(tmp_path / "new")
        runpy.run_path(ROOT / "book" / "join.py", run_name="__main__")
        return Results.load(tmp_path / "old")

    return run


def test_only_the_comparisons_across_the_two_exports_are_lacking(study, join, tmp_path):
    study.results(FIRST, SECOND).save(tmp_path / "whole")
    whole = Results.load(tmp_path / "whole")
    joined = join(study.results(SECOND))

    within = whole["differences"].query("against != 'first_fraction'").reset_index(drop=True)
    assert len(within) < len(whole["differences"])
    assert joined.tables.keys() == whole.tables.keys()
    for name, table in (whole.tables | {"differences": within}).items():
        pd.testing.assert_frame_equal(joined[name], table, check_exact=True)
    for name in whole.manifest.keys() - {"checksums"}:
        assert joined.manifest[name] == whole.manifest[name], name


def test_the_arms_end_in_the_usual_order_whichever_came_first(study):
    join = runpy.run_path(ROOT / "book" / "join.py")["join"]
    assert join(study.results(SECOND), study.results(FIRST)).arms == [Arm(), FIRST, SECOND]


def test_another_machine_is_named_and_its_times_may_differ(study, join):
    new = study.results(SECOND)
    new.manifest["device"] = ["CPU: another"]
    new["members"]["seconds"] += 100
    joined = join(new)
    assert joined.manifest["device"][1:] == ["CPU: another"]
    assert (joined["members"].seconds > 100).tolist() == [False] * 4 + [True] * 2


@pytest.mark.parametrize("cause", ["different studies", "members.csv disagree"])
def test_a_refusal_names_its_cause_and_changes_nothing(study, join, tmp_path, cause):
    new = study.results(SECOND)
    if cause == "different studies":
        new.manifest["seed"] = 1
    else:
        new["members"].loc[0, "nll"] += 0.001
    before = {path: path.read_bytes() for path in (tmp_path / "old").iterdir()}
    with pytest.raises(SystemExit, match=cause):
        join(new)
    assert {path: path.read_bytes() for path in (tmp_path / "old").iterdir()} == before
