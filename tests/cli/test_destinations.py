"""No command replaces an input, or a file that bootlib did not write."""

import io
import os
import sys

import pandas as pd
import pytest
from helpers import full_disk, houses, trained_here, write_folder

from bootlib import Arm, BootlibError, Results, cli
from bootlib.cli import destinations

STUDY = ["--target", "price", "--model", "tree", "--members", "2", "--device", "cpu"]


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    houses().to_csv("houses.csv", index=False)
    return trained_here("houses.csv", target="price", model="tree", members=2)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("verb", "path"),
    [
        ("report", "club/tables/members.csv"),
        ("report", "club/tables/manifest.json"),
        ("report", "club/index.html"),
        ("export", "club/laptop/houses.csv/differences.csv"),
        ("export", "club/laptop/houses.csv/manifest.json"),
        ("study", "club/laptop/houses.csv/members.csv"),
    ],
)
def test_a_file_of_the_users_stops_the_command(verb, path, tmp_path, capsys):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text('{"format": 1, "tables": {"orders": {}}}')
    before = files(tmp_path)
    assert cli.main([verb, "--dataset", "houses.csv", *STUDY, "--out", "club"]) == 1
    assert path.rpartition("/")[2] in capsys.readouterr().err.splitlines()[-1]
    assert files(tmp_path) == before  # nor was anything trained


def test_a_table_that_bootlib_wrote_is_spared_once_it_is_an_input(study, tmp_path, capsys):
    study.results(Arm("bootstrap")).save("club/tables")
    before = files(tmp_path)
    words = ["--dataset", "club/tables/ensembles.csv", "--target", "value", "--model", "ridge"]
    assert cli.main(["report", *words, "--out", "club"]) == 1
    assert "would overwrite the input" in capsys.readouterr().err
    assert files(tmp_path) == before


@pytest.mark.parametrize("out", ["houses.csv", "./link.csv", "hard.csv", "new.csv", "m.py"])
def test_predict_spares_its_inputs_under_any_name(out, tmp_path, capsys):
    houses(9).to_csv("new.csv", index=False)
    (tmp_path / "m.py").write_text("from sklearn.linear_model import Ridge as make\n")
    (tmp_path / "link.csv").symlink_to("houses.csv")
    (tmp_path / "hard.csv").hardlink_to("houses.csv")
    before = (tmp_path / out).read_bytes()
    words = ["predict", "new.csv", "--dataset", "houses.csv", *STUDY, "--model", "m.py:make"]
    assert cli.main([*words, "--out", out]) == 1
    assert "would overwrite the input" in capsys.readouterr().err
    assert (tmp_path / out).read_bytes() == before


def test_predict_spares_an_image_in_its_data_set(tmp_path, capsys):
    image = next(write_folder(tmp_path / "photos").rglob("*.png"))
    assert (
        cli.main(["predict", "--dataset", "photos", "--scale", "smoke", "--out", str(image)]) == 1
    )
    assert "would overwrite the input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("o.parquet", pd.read_parquet),
        ("o.xlsx", pd.read_excel),
        ("o.tsv", pd.read_table),
        ("o.csv.gz", pd.read_csv),
    ],
)
def test_predictions_are_written_as_their_name_says(name, read):
    for out in ("o.csv", name):
        assert cli.main(["predict", "--dataset", "houses.csv", *STUDY, "--out", out]) == 0
    pd.testing.assert_frame_equal(read(name), pd.read_csv("o.csv"))


@pytest.mark.parametrize("out", ["o.csv", "o.csv.gz", "o.parquet", "o.xlsx"])
def test_a_full_disk_leaves_the_old_predictions(out, tmp_path, capsys):
    (tmp_path / out).write_text("old")
    before = files(tmp_path)
    with full_disk(100):
        assert cli.main(["predict", "--dataset", "houses.csv", *STUDY, "--out", out]) == 1
    assert out in capsys.readouterr().err.splitlines()[-1]
    assert files(tmp_path) == before


def test_a_save_keeps_a_copy_of_a_table_that_the_user_edited(study, tmp_path):
    results = study.results(Arm("bootstrap"))
    results.save("out")
    (tmp_path / "out/ensembles.csv").write_text("my notes\n")
    results.save("out")
    assert (tmp_path / "out/replaced-1/ensembles.csv").read_text() == "my notes\n"
    (tmp_path / "out/extra.csv").write_text("mine\n")
    with pytest.raises(BootlibError, match=r"extra\.csv is in the way"):
        Results(results.manifest, {"extra": results["members"]}).save("out")


def test_a_workbook_holds_labels_as_they_are_and_no_formula(tmp_path):
    labels = ["+ve", "=1+1", "bell\x07", "a\x0bb\r\nc", "_x0041_", "_x0041\x01"]
    table = pd.DataFrame({"p(bell\x07)": labels})
    destinations.write(table, tmp_path / "o.xlsx")
    pd.testing.assert_frame_equal(pd.read_excel(tmp_path / "o.xlsx", engine="calamine"), table)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_a_name_in_latin_1(suffix, tmp_path):
    name = os.fsdecode(b"caf\xe9") + suffix
    assert cli.main(["predict", "--dataset", "houses.csv", *STUDY, "--out", name]) == 0
    assert (tmp_path / name).stat().st_size > 100


def test_too_many_rows_for_a_workbook(tmp_path):
    with pytest.raises(BootlibError, match="cannot hold 1,048,576 rows"):
        destinations.write(pd.DataFrame({"prediction": range(2**20)}), tmp_path / "o.xlsx")


def test_redirected_output_is_utf_8_in_any_locale(monkeypatch):
    redirected = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", redirected)
    assert cli.main(["predict", "--dataset", "houses.csv", *STUDY, "--out", "\N{MINUS SIGN}"]) == 0
    assert redirected.buffer.getvalue().decode().endswith("to \N{MINUS SIGN}\n")


@pytest.mark.parametrize("out", ["photos/train", "photos/train/report"])
def test_a_report_is_never_written_among_the_images(out, tmp_path, capsys):
    write_folder(tmp_path / "photos")
    assert cli.main(["report", "--dataset", "photos/train", "--scale", "smoke", "--out", out]) == 1
    assert "would become a class" in capsys.readouterr().err
