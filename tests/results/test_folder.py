import itertools
import os
from pathlib import Path

import pytest
from helpers import houses, trained_here

from bootlib import Arm, BootlibError, Results

ARM, OTHER = Arm("bootstrap"), Arm("subsample", 0.8)
DISK_CALLS = ((os, "fsync"), (Path, "rename"), (Path, "replace"), (Path, "rmdir"))


def results(arm=ARM, **options):
    options = {"target": "price", "model": "tree", "members": 2} | options
    return trained_here(houses(), arms=[Arm(), arm], **options).results(arm)


def test_a_damaged_table_is_refused_but_other_line_ends_are_not(tmp_path):
    results().save(tmp_path)
    path = tmp_path / "differences.csv"
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines).replace(b"\n", b"\r\n"))
    assert len(Results.load(tmp_path)["differences"]) == len(lines) - 1
    for damaged in (b"".join(lines[:4]), b"".join(lines).replace(b"1", b"2"), b""):
        path.write_bytes(damaged)
        with pytest.raises(BootlibError, match=r"differences\.csv is damaged"):
            Results.load(tmp_path)


@pytest.mark.parametrize("second", [{"arm": OTHER}, {"seed": 1}])
def test_replaced_results_are_announced_and_kept(second, tmp_path, capsys):
    first = results()
    first.save(tmp_path)
    first.save(tmp_path)
    assert "Replacing" not in capsys.readouterr().err
    results(**second).save(tmp_path)
    assert "Replacing the results" in capsys.readouterr().err
    assert list(Results.load(tmp_path / "replaced-1")["members"].key) == list(first["members"].key)


@pytest.mark.parametrize("cause", [KeyboardInterrupt, OSError(28, "No space left on device")])
def test_a_save_cut_short_anywhere_leaves_the_old_set_or_the_new(cause, tmp_path, monkeypatch):
    old, new = results(), results(seed=1)
    keys = {each.manifest["seed"]: list(each["members"].key) for each in (old, new)}
    outcomes = []
    for allowed in itertools.count():
        folder = tmp_path / str(allowed)
        old.save(folder)
        calls = itertools.count()

        def failing(real, calls=calls, allowed=allowed):
            def call(*args):
                if next(calls) == allowed:
                    raise cause
                return real(*args)

            return call

        with monkeypatch.context() as patch:
            for owner, name in DISK_CALLS:
                patch.setattr(owner, name, failing(getattr(owner, name)))
            try:
                new.save(folder)
                break
            except (KeyboardInterrupt, BootlibError):
                pass
        found = Results.load(folder)
        outcomes.append(found.manifest["seed"])
        assert list(found["members"].key) == keys[outcomes[-1]]
        new.save(folder)
        assert not list(folder.glob(".*"))
    assert outcomes == sorted(outcomes) and set(outcomes) == {0, 1}


def test_arms_that_differ_only_in_their_initialisation_stay_apart(tmp_path):
    shared = Arm(shared_init=True)
    results(shared).save(tmp_path)
    assert Results.load(tmp_path).arms == [Arm(), shared]


def test_saving_a_chapter_keeps_every_other_table(tmp_path):
    study = results()
    study.save(tmp_path)
    for name in ("first", "second"):
        Results(study.manifest, {name: study["members"]}).save(tmp_path)
    assert list(Results.load(tmp_path).tables) == [*study.tables, "first", "second"]
