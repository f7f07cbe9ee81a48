import html
import re

import numpy as np
import pytest
from helpers import ROOT, toy_arrays, train_here

from bootlib import Arm, Results, Study, report


def test_a_report_is_self_contained_and_names_stay_text(smoke, tmp_path):
    name = r"<script>$\nope$ & é"
    page = report.write(
        Results(smoke.manifest | {"dataset": name}, smoke.tables), tmp_path
    ).read_text()
    assert "<script>" not in page
    assert name in html.unescape(page)
    sources = re.findall(r'(?:src|href)="(.{10})', page)
    assert sources == ["data:image"] * 2
    assert len(list(tmp_path.glob("figures/*.pdf"))) == 2
    assert len(list(tmp_path.glob("figures/*.png"))) == 2
    assert "Nixon" not in page


@pytest.mark.slow
def test_the_papers_data_sets_also_get_its_clauses(tmp_path):
    page = report.write(Results.load(ROOT / "book/results/laptop/cifar10"), tmp_path).read_text()
    assert page.index("Do not bag") < page.index("C1a")
    assert len(list(tmp_path.glob("figures/*.pdf"))) == 6
    assert (tmp_path / "tables/verdicts.csv").exists()


def test_a_report_carries_the_reasons_to_doubt_it(smoke, tmp_path):
    blank = toy_arrays() | {"x_test": np.zeros((30, 8, 8, 3), np.uint8)}
    study = Study(blank, "laptop", 2, epochs=1)
    train_here(study, Arm())
    few, guess = warnings = study.results(Arm()).manifest["warnings"]
    assert "undertrained" in few
    assert "scores 33.3%, and always guessing one class scores 33.3%" in guess
    assert not smoke.manifest["warnings"]
    page = report.write(
        Results(smoke.manifest | {"warnings": warnings}, smoke.tables), tmp_path
    ).read_text()
    assert all(text in page for text in (*warnings, "The data has 6,000 training images"))
