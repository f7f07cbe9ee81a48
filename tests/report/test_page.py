import html
import re

from helpers import (
    toy_arrays,
    train_here,
)

from bootlib import (
    Arm,
    Results,
    Study,
    report,
)


def test_a_report_is_self_contained_and_names_stay_text(smoke, tmp_path):
    name = r"<script>$\nope$ & é"
    page = report.write(
        Results(smoke.manifest | {"dataset": name}, smoke.tables), tmp_path
    ).read_text()
    assert "<script>" not in page
    assert name in html.unescape(page)
    sources = re.findall(r'(?:src|href)="(.{10})', page)
    assert sources == ["data:image"] * 5
    assert (
        len(list(tmp_path.glob("figures/*.pdf"))) == len(list(tmp_path.glob("figures/*.png"))) == 5
    )
    assert (tmp_path / "tables/verdicts.csv").exists()


def test_a_report_carries_the_reasons_to_doubt_it(smoke, tmp_path):
    blank = {
        name: 0 * values if name[0] == "x" else values for name, values in toy_arrays().items()
    }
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
