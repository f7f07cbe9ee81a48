import os
import pty
import subprocess

import jupytext
import nbformat
import pytest
from helpers import BIN, ROOT, train_here

from bootlib import Arm, Study

NOTEBOOKS = ROOT / "notebooks"
SMALL = ["-p", "dataset", "Fashion-Sample", "-p", "scale", "smoke", "-p", "device", "cpu"]


def papermill(*words, cwd=NOTEBOOKS):
    return subprocess.run(
        [BIN / "papermill", *map(str, words)],
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def images(notebook):
    return sum(
        "image/png" in output.get("data", {})
        for cell in notebook.cells
        for output in cell.get("outputs", [])
    )


@pytest.mark.parametrize("source", sorted(NOTEBOOKS.glob("*.py")), ids=lambda path: path.stem)
def test_notebooks_are_generated_from_their_sources(source):
    written, generated = jupytext.read(source), nbformat.read(source.with_suffix(".ipynb"), 4)
    cells = [
        [(c.cell_type, c.source, c.metadata.get("tags")) for c in each.cells]
        for each in (written, generated)
    ]
    assert cells[0] == cells[1], "run: make notebooks"
    assert not any(cell.get("outputs") for cell in generated.cells)


@pytest.mark.slow
def test_the_documented_command_in_a_terminal_then_again_from_the_root(tmp_path):
    ours, theirs = pty.openpty()
    command = [
        BIN / "papermill",
        "run_cifar.ipynb",
        tmp_path / "out.ipynb",
        "-p",
        "fraction",
        "0.7",
        "--log-output",
        *SMALL,
    ]
    process = subprocess.Popen(command, cwd=NOTEBOOKS, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with (
        pytest.raises(OSError),
        os.fdopen(ours, "rb", 0) as terminal,
    ):  # Linux's end of a terminal's output
        while chunk := terminal.read(4096):
            screen += chunk
    text = screen.decode()
    assert process.wait() == 0, text
    assert text.index("Training 6 of 6 members") < text.index("Accuracy on own sample")
    for part in (
        "Accuracy on own sample",
        "Steps",
        "NLL",
        "Brier score",
        "ECE",
        "95% interval",
        "trained longer",
    ):
        assert part in text
    assert images(nbformat.read(tmp_path / "out.ipynb", 4)) == 1

    again = papermill("run_cifar.ipynb", "-p", "fraction", "70%", *SMALL, cwd=ROOT)
    assert "nothing to train" in again.stdout
    assert images(nbformat.reads(again.stdout, 4)) == 1


@pytest.mark.slow
def test_a_run_is_drawn_beside_the_books_of_the_same_recipe(tmp_path, monkeypatch):
    study = Study("fashion_sample", "smoke", device="cpu", epochs=1, lr=0.05, model="cnn-4-4-4")
    train_here(study, Arm(), Arm("bootstrap"))
    study.results(Arm("bootstrap")).save(tmp_path / "book/smoke/fashion_sample")
    monkeypatch.setenv("BOOTLIB_RESULTS", str(tmp_path / "book"))
    recipe = ["-p", "epochs", 1, "-p", "lr", "0,05", "-p", "model", "cnn-4-4-4"]
    printed = papermill("run_cifar.ipynb", *SMALL, *recipe).stdout
    assert "nothing to train" in printed and "Your run agrees" in printed
    assert images(nbformat.reads(printed, 4)) == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run_cifar.ipynb -p fracton 0.7", "Unknown parameter 'fracton'. Did you mean fraction?"),
        ("run_cifar.ipynb -p fraction nan", "fraction must be above 0"),
        ("size.ipynb -p members 5 -p train false", "Add: -p train true"),
    ],
)
@pytest.mark.slow
def test_bad_parameters_stop_the_notebook(words, message, tmp_path):
    name, *parameters = words.split()
    result = papermill(name, tmp_path / "out.ipynb", *parameters, *SMALL[:6])
    assert result.returncode
    assert message in result.stderr.strip().splitlines()[-1]
    assert not (tmp_path / "store").exists()


@pytest.mark.slow
def test_a_section_trains_when_told_to(tmp_path):
    result = papermill("mechanism.ipynb", tmp_path / "out.ipynb", "-p", "train", "true", *SMALL)
    assert result.returncode == 0, result.stderr
    assert len(list(tmp_path.glob("store/members/*"))) == 12
    assert images(nbformat.read(tmp_path / "out.ipynb", 4)) == 1
