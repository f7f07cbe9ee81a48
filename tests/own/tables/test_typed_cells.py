"""DataFrames, Parquet files and workbooks say what each cell is."""

import os
import sys
from datetime import time
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import houses, trained_here
from python_calamine import CalamineWorkbook

from bootlib import Arm, BootlibError, EnsembleClassifier, EnsembleRegressor, report
from bootlib.study import given

TABLE = houses()


def load(source, task=None, **options):
    return given.data(source, task=task, table={"target": "price"} | options)


def saved(table, form, folder):
    path = folder / f"table.{form}"
    if form == "frame":
        return table
    getattr(table, f"to_{form.replace('xlsx', 'excel')}")(path, index=False)
    return path


def workbook(folder, **sheets):
    """Each sheet is a table, or a list of rows. Call `save` once it is as it should be."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        if isinstance(rows, pd.DataFrame):
            rows = [list(rows), *rows.astype(object).where(rows.notna(), None).to_numpy().tolist()]
        for row in rows:
            sheet.append(row)

    def save():
        book.save(folder / "book.xlsx")
        return folder / "book.xlsx"

    return book, save


def in_order(data, name):
    return pd.concat(
        [split.x[name].set_axis(split.ids) for split in (data.train, data.test)]
    ).sort_index()


def test_a_target_that_is_linear_in_a_duration():
    hours = np.random.default_rng(0).uniform(-50, 50, 200)
    x = pd.DataFrame({"wait": pd.to_timedelta(hours, unit="h")})
    model = EnsembleRegressor("ridge", members=2, random_state=0).fit(x[:150], hours[:150])
    assert model.score(x[150:], hours[150:]) > 0.999


@pytest.mark.parametrize("form", ["frame", "parquet", "csv", "workbook"])
def test_durations_and_times_of_day_are_seconds(form, tmp_path):
    seconds = (np.arange(120) - 10) * 3001
    clock = [time(second // 3600, second // 60 % 60, second % 60) for second in seconds % 86400]
    table = TABLE.assign(wait=pd.to_timedelta(seconds, unit="s"), clock=clock)
    source = (
        workbook(tmp_path, a=table)[1]() if form == "workbook" else saved(table, form, tmp_path)
    )
    data = load(source)
    np.testing.assert_allclose(in_order(data, "wait"), seconds)
    np.testing.assert_allclose(in_order(data, "clock"), seconds % 86400)


@pytest.mark.parametrize("form", ["frame", "parquet", "xlsx"])
def test_the_text_na_is_a_class_a_category_and_a_group(form, tmp_path):
    region = np.array(["NA", "EU", "AS", None])[np.arange(120) % 4]
    source = saved(TABLE.assign(region=region, shop=["NA", *"abcdefghi"] * 12), form, tmp_path)
    data = load(source, target="region")
    assert data.classes == ("AS", "EU", "NA") and len(data.train) + len(data.test) == 90
    data = load(source, group="shop")
    assert in_order(data, "region")[:4].fillna("gap").tolist() == ["NA", "EU", "AS", "gap"]
    new = saved(TABLE.assign(region="NA"), "csv", tmp_path)
    assert set(data.reader().read(new).x.region) == {"NA"}


@pytest.mark.parametrize("form", ["frame", "parquet", "xlsx"])
@pytest.mark.parametrize("task", [None, "classification"])
def test_text_that_looks_like_numbers_is_labels(form, task, tmp_path):
    labels = np.array(["1.1", "1.10", "1.2"])[TABLE.rooms % 3]
    source = saved(TABLE.assign(version=labels), form, tmp_path)
    assert load(source, task, target="version").classes == ("1.1", "1.10", "1.2")
    assert in_order(load(source), "version").tolist() == list(labels)


@pytest.mark.parametrize("labels", [["1.1", "1.10", "1.2"], ["AS", "EU", "NA"]])
def test_an_estimator_keeps_such_labels(labels):
    y = pd.Series(labels * 40)
    x = pd.DataFrame({"a": np.arange(120) % 3})
    assert list(EnsembleClassifier("tree", members=2).fit(x, y).predict(x)) == list(y)


def test_many_numbers_that_are_stored_as_text_are_numbers(tmp_path):
    table = TABLE.astype({"area": str, "price": str}).assign(
        age=TABLE.age.astype(object).fillna("NA")
    )
    assert load(saved(table, "xlsx", tmp_path)).fingerprint == load(TABLE).fingerprint


@pytest.mark.parametrize("first", [2**60, 2**64])
def test_long_integers_in_a_csv_are_different_classes(first, tmp_path):
    table = TABLE.assign(price=[first + rooms % 3 for rooms in TABLE.rooms.tolist()])
    data = load(saved(table, "csv", tmp_path), "classification")
    assert list(map(int, data.classes)) == [first, first + 1, first + 2]


@pytest.mark.parametrize(
    ("form", "areas"),
    [
        ("xlsx", [1.234, 2.5]),
        ("xlsx", [1.234, "2,5"]),
        ("parquet", [Decimal("1.234"), Decimal("2.5")]),
    ],
)
def test_a_decimal_comma_is_not_for_typed_numbers(form, areas, tmp_path):
    new = saved(TABLE[:2].assign(area=areas), form, tmp_path)
    assert load(TABLE, decimal=",").reader().read(new).x.area.tolist() == [1.234, 2.5]


def test_a_named_index_in_parquet_is_a_column_as_in_a_csv(tmp_path):
    table = TABLE.set_index(pd.date_range("2020-01-01", periods=120, name="date"))
    table.to_csv(tmp_path / "a.csv")
    table.to_parquet(tmp_path / "a.parquet")
    data = load(tmp_path / "a.parquet", time="date")
    assert "date" in data.train.x
    assert data.fingerprint == load(tmp_path / "a.csv", time="date").fingerprint


def test_a_binary_column_is_named_and_can_be_dropped(tmp_path):
    path = saved(TABLE.assign(blob=b"\xff\xfe"), "parquet", tmp_path)
    with pytest.raises(BootlibError, match=r"'blob' holds bytes.*--drop"):
        load(path)
    assert load(path, drop="blob").fingerprint == load(TABLE).fingerprint


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_not_read(state, tmp_path):
    book, save = workbook(tmp_path, old=houses(seed=1), new=TABLE)
    book.active, book["old"].sheet_state = 1, state
    data = load(save())
    assert data.fingerprint == load(TABLE).fingerprint and "sheet 'old'" in data.note


def test_a_source_line_under_the_target_is_no_class(tmp_path):
    book, save = workbook(tmp_path, a=TABLE)
    book["a"]["C123"] = "Source: the land registry"
    data = load(save(), target="town")
    assert data.fingerprint == load(TABLE, target="town").fingerprint
    assert len(data.reader().read(save()).ids) == 120


def test_a_last_row_with_one_cell_is_still_a_row(tmp_path):
    book, save = workbook(tmp_path, a=TABLE)
    book["a"]["C122"], book["a"]["A123"] = "Ely", 50
    assert len(load(TABLE).reader().read(save()).x) == 122


def test_a_far_cell_on_another_sheet_is_not_read(tmp_path):
    book, save = workbook(tmp_path, before=[["price"]], houses=TABLE, after=[[1]])
    book["before"]["XFD20000"] = book["after"]["XFD20000"] = 1
    assert load(save()).fingerprint == load(TABLE).fingerprint
    book["houses"]["XFD20000"] = 1
    with pytest.raises(BootlibError, match=r"sheet 'houses'.*stray cell"):
        load(save())


def test_merged_cells_and_errors_and_a_table_that_starts_further_in(tmp_path):
    table = TABLE.sort_values("town").assign(age=TABLE.age.astype(object).fillna("#DIV/0!"))
    book, save = workbook(tmp_path, a=table)
    sheet = book["a"]
    sheet.move_range("A1:E121", rows=3, cols=1)
    sheet["B2"] = "Houses"
    sheet.merge_cells("B2:F2")
    sheet.merge_cells(f"D5:D{4 + (table.town == 'Ely').sum()}")
    assert load(save()).fingerprint == load(TABLE).fingerprint


@pytest.mark.parametrize("rows", [[], [[None, " "]]])
def test_an_empty_workbook(rows, tmp_path):
    with pytest.raises(BootlibError, match="It is empty"):
        load(workbook(tmp_path, a=rows, b=[])[1]())


@pytest.mark.skipif(sys.platform != "linux", reason="others refuse such names")
@pytest.mark.parametrize("form", ["csv", "parquet", "xlsx"])
def test_a_file_name_in_latin_1(form, tmp_path):
    path = saved(TABLE, form, tmp_path).rename(tmp_path / os.fsdecode(b"caf\xe9." + form.encode()))
    data = load(path)
    assert (data.name, data.fingerprint) == (f"caf\\xe9.{form}", load(TABLE).fingerprint)
    if form == "csv":
        study = trained_here(path, members=2, target="price", model="ridge")
        page = report.write(study.results(Arm("bootstrap")), tmp_path / "report")
        assert "caf\\xe9.csv" in page.read_text()


@pytest.mark.parametrize("offset", [0, 2])
def test_hidden_rows_and_columns_are_left_out_and_named(offset, tmp_path):
    book, save = workbook(tmp_path, a=TABLE.assign(old=TABLE.price, older=TABLE.price))
    sheet = book["a"]
    sheet.move_range("A1:G121", rows=offset, cols=offset)
    sheet.column_dimensions.group(*"FGHI"[offset : offset + 2], hidden=True)
    for row in (0, 50, 119):
        sheet.row_dimensions[row + 2 + offset].hidden = True
    data = load(save())
    assert data.fingerprint == load(TABLE.drop([0, 50, 119])).fingerprint
    assert "hidden column 'older', 3 hidden or filtered rows" in data.note
    assert load(save(), target="old", drop="price").fingerprint == data.fingerprint
    assert np.flatnonzero(data.reader().read(save()).is_empty).tolist() == [0, 50, 119]


def test_a_far_cell_is_refused_before_its_sheet_is_loaded(tmp_path, monkeypatch):
    book, save = workbook(tmp_path, a=TABLE)
    book["a"]["XFD20000"].number_format = "0.0"
    assert load(save()).fingerprint == load(TABLE).fingerprint
    book["a"]["XFD20000"] = "x"
    monkeypatch.setattr(CalamineWorkbook, "get_sheet_by_name", None)
    with pytest.raises(BootlibError, match=r"20,000 rows and 16,384 columns.*stray cell"):
        load(save())


def test_a_csv_cannot_say_whether_na_beside_codes_is_a_class(tmp_path):
    path = saved(TABLE.assign(price=["EU", "AS", "NA"] * 40), "csv", tmp_path)
    with pytest.raises(BootlibError, match=r"row 3: 'NA' may be a class like 'EU'.*--categorical"):
        load(path)
    assert load(path, categorical="price").classes == ("AS", "EU", "NA")
    for classes in (["yes", "no"], ["TRUE", "FALSE"]):  # as R writes a missing one
        path = saved(TABLE.assign(price=[*classes, "NA"] * 40), "csv", tmp_path)
        assert len(load(path).classes) == 2
