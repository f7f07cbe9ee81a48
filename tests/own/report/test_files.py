import shutil
from pathlib import Path

import pytest
from helpers import ROOT

from bootlib import BootlibError, Results, report
from bootlib.data import files as atomic
from bootlib.own.report import files, page

RELEASE = ROOT / "tests/release/1fd3688"
CONTENTS = {
    "index.html": b"page\n",
    "figures/members.png": b"picture",
    "tables/verdicts.csv": b"a,b\n",
}


@pytest.fixture(scope="module")
def results():
    return Results.load(RELEASE / "tables/laptop/ward.csv")


def held(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def put(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def write(folder, contents):
    page.prepare(folder, "mnist")
    files.replace(folder, contents)


@pytest.mark.parametrize("has_report", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "index.html",
        "figures/answer.png",
        "figures/members.png",
        "figures/ensemble_size.pdf",
        "tables/answer.csv",
        "tables/verdicts.csv",
        "tables/members.csv",
        "bootlib-report.json",
    ],
)
def test_a_users_file_is_refused_before_anything_is_written(name, has_report, tmp_path):
    if has_report:
        write(tmp_path, CONTENTS)
    put(tmp_path, {name: b"mine"})
    before = held(tmp_path)
    with pytest.raises(BootlibError, match=Path(name).name):
        page.prepare(tmp_path, "mnist")
    assert held(tmp_path) == before


def test_write_refuses_too(results, tmp_path):
    put(tmp_path, {"index.html": b"mine"})
    with pytest.raises(BootlibError, match="did not write"):
        report.write(results, tmp_path)
    assert held(tmp_path) == {"index.html": b"mine"}


def test_a_rewrite_removes_the_old_files_and_none_of_the_users(tmp_path):
    write(tmp_path, CONTENTS | {"figures/calibration.png": b"ours"})
    users = {
        "notes.txt": b"mine",
        "figures/copy.png": CONTENTS["figures/members.png"],
        "figures/calibration.png": b"annotated",
    }
    put(tmp_path, users)
    files.replace(tmp_path, {"index.html": b"new"})
    found = held(tmp_path)
    del found[files.CHECKSUMS]
    assert found == users | {"index.html": b"new"}


@pytest.mark.parametrize("written", range(len(CONTENTS) + 2))
def test_a_report_that_was_cut_short_is_whole_and_can_be_rewritten(written, tmp_path, monkeypatch):
    write(tmp_path, dict.fromkeys(CONTENTS, b"old"))
    allowed, write_one = iter(range(written)), atomic.write

    def until_interrupted(path, content):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        write_one(path, content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(atomic, "write", until_interrupted)
        write(tmp_path, CONTENTS)
    assert all(held(tmp_path)[name] in (b"old", new) for name, new in CONTENTS.items())
    write(tmp_path, CONTENTS)
    assert held(tmp_path).items() > CONTENTS.items()


def test_a_report_without_checksums_is_rewritten_once_its_page_is_deleted(results, tmp_path):
    folder = shutil.copytree(RELEASE / "report", tmp_path / "report")
    with pytest.raises(BootlibError, match=r"index\.html"):
        report.write(results, folder)
    (folder / "index.html").unlink()
    shutil.rmtree(folder / "figures")
    assert "<h2>Fit the " in report.write(results, folder).read_text()


def test_a_tilde_means_one_folder(results, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    assert report.write(results, "~/rep") == tmp_path / "home/rep/index.html"
    assert all(name.startswith("home/rep/") for name in held(tmp_path))
    assert {"tables/members.csv", "figures/answer.png"} <= held(tmp_path / "home/rep").keys()
