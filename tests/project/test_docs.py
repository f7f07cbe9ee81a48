"""The README's and the manual's examples, run at smoke scale."""

import ast
import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from helpers import ROOT

from bootlib import cli, recipes
from bootlib.study import launch, settings, worker
from bootlib.study.hardware import Hardware

MANUAL = ROOT / "book" / "manual"
PAGES = [ROOT / "README.md", *sorted(MANUAL.glob("*.md"))]
# Each page, with those whose examples go on from it, and a file that they write.
TOURS = {
    "members.pdf": [ROOT / "README.md"],
    "report_python/index.html": [
        MANUAL / "table_tutorial.md",
        MANUAL / "tables.md",
        MANUAL / "report.md",
        MANUAL / "own_scheme.md",
        MANUAL / "sklearn.md",
    ],
    "report_all/index.html": [
        MANUAL / "image_tutorial.md",
        MANUAL / "own_data.md",
        MANUAL / "learners.md",
    ],
}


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


def run_block(language, block, names):
    if file := re.match(r"# (\w+\.py)\n", block):
        Path(file[1]).write_text(block)
    elif language == "python":
        exec(block, names)
    else:
        for program, *words in (shlex.split(line, comments=True) for line in block.splitlines()):
            if program == "bootlib":
                assert cli.main([*words, *["--members", "2"] * (words[0] != "evaluate")]) == 0
            elif program == "python":
                exec(words[-1], {})


def test_every_python_example_is_in_a_tour():
    toured = {MANUAL / "paper.md", *(page for pages in TOURS.values() for page in pages)}
    assert toured >= {page for page in PAGES if blocks(page, "python")}


@pytest.mark.slow
def test_the_paper_in_40_lines(capsys):
    (code,) = blocks(MANUAL / "paper.md", "python")
    assert len(code.splitlines()) <= 40
    exec(code, names := {})
    assert min(own["accuracy"] for own in names["scores"].values()) > 0.8
    members = re.findall(r"saw (\d+)%, and scores ([\d.]+)%", capsys.readouterr().out)
    deep, bagged = np.array(members, float).reshape(2, 5, 2).mean(1)
    assert deep[0] == 100 and bagged[0] == pytest.approx(63, abs=1)
    assert bagged[1] < deep[1]


def test_from_an_idea_to_a_figure_and_a_table_takes_under_20_lines():
    code, *_ = blocks(MANUAL / "own_scheme.md", "python")  # its tour runs it
    assert len(code.splitlines()) < 20


@pytest.mark.parametrize("written", TOURS)
@pytest.mark.slow
def test_examples_run_in_the_order_given(written, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launch, "run", run_here)
    monkeypatch.setitem(recipes.BASE, "laptop", recipes.BASE["smoke"])
    monkeypatch.setitem(recipes.BASE, "gpu", recipes.BASE["smoke"])
    monkeypatch.setattr(settings, "TABLE", settings.SMOKE_TABLE)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    names = {"__name__": "__main__"}  # as in a notebook
    for page in TOURS[written]:
        for language, block in re.findall(r"```(python|sh)\n(.*?)```", page.read_text(), re.DOTALL):
            run_block(language, block, names)
        printed = capsys.readouterr().out
        if "tutorial" in page.name:
            assert not re.search(r"rows x \d+ columns", printed), "pandas hides some"
    scores = names["results"]["ensembles"]
    if names["study"].data.classes:
        assert scores.query("metric == 'accuracy'").value.min() > 0.5
    else:
        assert scores.query("metric == 'rmse'").value.min() < names["study"].data.test.y.std()
    assert (tmp_path / written).exists()
    if MANUAL / "own_scheme.md" in TOURS[written]:
        assert Path("ideas.pdf").read_bytes().startswith(b"%PDF")
        assert re.search(r"\nwide & \d\d\.\d & .*\[", Path("ideas.tex").read_text())


@pytest.mark.slow
def test_the_table_tutorial_quotes_what_its_command_gives(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launch, "run", run_here)
    page = MANUAL / "table_tutorial.md"
    getting, fitting, *_ = blocks(page, "python")
    asking, predicting, *_ = commands(page)
    exec(getting, {})
    assert cli.main(asking) == 0

    (quoted,) = re.findall(r"^> (.*)", page.read_text(), re.MULTILINE)
    printed = capsys.readouterr().out.splitlines()[-2]
    number = r"\d+\.\d"
    assert re.split(number, quoted) == re.split(number, printed)
    stated, found = ([*map(float, re.findall(number, text))] for text in (quoted, printed))
    assert stated == pytest.approx(found, abs=0.11)  # another processor may move the last digit

    report = BeautifulSoup(Path("report/index.html").read_bytes(), "html.parser")
    code, command = (block.text for block in report.find_all("pre"))
    assert ast.dump(ast.parse(fitting)) == ast.dump(ast.parse(code))
    assert predicting == shlex.split(command.replace("NEW", "new.csv"))[1:]


@pytest.mark.parametrize(
    "words", [words for page in PAGES for words in commands(page)], ids=" ".join
)
def test_documented_commands_parse(words):
    assert cli.parser().parse_args(words).run.__name__ == words[0]


def test_the_readme_states_what_the_shipped_tables_show():
    assert runpy.run_path(ROOT / "book" / "readme.py")["finding"]() in PAGES[0].read_text(), (
        "run: make readme"
    )
