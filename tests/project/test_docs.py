"""The README's and the manual's examples, run at smoke scale."""

import re
import runpy
import shlex
import sys

import pytest
from helpers import ROOT

from bootlib import cli, recipes
from bootlib.jobs import launch, worker
from bootlib.jobs.hardware import Hardware

PAGES = [ROOT / "README.md", *sorted((ROOT / "book" / "manual").glob("*.md"))]
WRITES = {"README": "members.pdf", "own_data": "members.pdf", "tables": "report_python/index.html"}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = (
        line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()
    )
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("bootlib ")]


def run_here(jobs, hardware):
    """In place of `launch.run`, since starting workers would take most of the time."""
    worker.work(jobs, Hardware("cpu", 1, 1), lambda event: None)
    return sum(len(job.members) for job in jobs)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem
)
@pytest.mark.slow
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launch, "run", run_here)
    monkeypatch.setitem(recipes.BASE, "laptop", recipes.BASE["smoke"])
    monkeypatch.setitem(recipes.BASE, "gpu", recipes.BASE["smoke"])
    monkeypatch.setattr(recipes, "TABLE", recipes.SMOKE_TABLE)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    names = {"__name__": "__main__"}  # as in a notebook
    for block in blocks(page, "python"):
        if file := re.match(r"# (\w+\.py)\n", block):
            (tmp_path / file[1]).write_text(block)
        else:
            exec(block, names)
    scores = names["results"]["ensembles"]
    if page.stem == "own_data":
        assert scores.query("metric == 'accuracy'").value.min() > 0.5
    else:
        assert scores.query("metric == 'rmse'").value.min() < names["study"].data.test.y.std()
    assert (tmp_path / WRITES[page.stem]).exists()
    for words in commands(page) if page.stem != "README" else ():  # its table is the reader's own
        assert cli.main([*words, *["--members", "2"] * (words[0] != "evaluate")]) == 0, words


@pytest.mark.parametrize(
    "words", [words for page in PAGES for words in commands(page)], ids=" ".join
)
def test_documented_commands_parse(words):
    assert cli.parser().parse_args(words).run.__name__ == words[0]


def test_the_readme_states_what_the_shipped_tables_show():
    assert runpy.run_path(ROOT / "book" / "readme.py")["FINDING"] in PAGES[0].read_text(), (
        "run: make readme"
    )
