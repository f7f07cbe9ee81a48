"""What each way in loads. import-linter holds the direction of the imports."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

LISTING = """
import json, sys
print(json.dumps({name: getattr(each, "__file__", None) for name, each in sys.modules.items()}))
"""


def loaded(code):
    output = subprocess.check_output([sys.executable, "-c", code + LISTING], text=True)
    return json.loads(output.splitlines()[-1])


def our_lines(modules):
    ours = [file for name, file in modules.items() if name.startswith("bootlib")]
    return sum(len(Path(file).read_bytes().splitlines()) for file in ours)


def test_the_paper_loads_no_room_but_its_support():
    modules = loaded("from bootlib import metrics, models, sampling, train")
    assert not {"pandas", "sklearn", "matplotlib"} & modules.keys()
    rooms = {name.split(".")[1] for name in modules if re.match(r"bootlib\.\w+\.", name)}
    assert rooms == {"support"}
    assert our_lines(modules) < 2300


@pytest.mark.slow
def test_the_cards_notebook_loads_neither_own_nor_the_chapters():
    source = (ROOT / "notebooks" / "run_cifar.py").read_text()
    imports = [line for line in source.splitlines() if line.startswith("from bootlib")]
    run = 'Study("fashion_sample", "smoke", 2).run(Arm("bootstrap"))'
    modules = loaded("\n".join([*imports, run]))
    assert not [name for name in modules if name.startswith(("bootlib.own", "bootlib.book.chap"))]
    assert our_lines(modules) < 8000


def test_a_new_store_never_loads_the_migration():
    code = """
import numpy as np
from sklearn.linear_model import Ridge
from bootlib import Arm, Study
x = np.arange(40.0)[:, None]
study = Study({"x_train": x, "y_train": x[:, 0] / 3}, members=1, model=Ridge())
study.store.prepare()
assert Study({"x_train": x, "y_train": x[:, 0] / 3}, model=Ridge()).plan(Arm()).missing()
"""
    assert "bootlib.own.models.released" not in loaded(code)
