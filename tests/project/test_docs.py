"""The README's and the manual's examples, run at smoke scale."""

import re
import runpy
import shlex
import sys

import pytest
from helpers import ROOT

from bootlib import cli, recipes

PAGES = [ROOT / "README.md", *sorted((ROOT / "book" / "manual").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = (
        line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()
    )
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("bootlib ")]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem
)
@pytest.mark.slow
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(recipes.BASE, "laptop", recipes.BASE["smoke"])
    monkeypatch.setitem(recipes.BASE, "gpu", recipes.BASE["smoke"])
    monkeypatch.setattr(sys, "path", sys.path.copy())
    names = {}
    for block in blocks(page, "python"):
        if file := re.match(r"# (\w+\.py)\n", block):
            (tmp_path / file[1]).write_text(block)
        else:
            exec(block, names)
    assert names["results"]["ensembles"].query("metric == 'accuracy'").value.min() > 0.5
    assert (tmp_path / "members.pdf").exists()
    for words in commands(page) if page.stem == "own_data" else ():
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
