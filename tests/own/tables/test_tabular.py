"""Users' tables, as they really save them."""

import numpy as np
import pandas as pd
import pytest
from helpers import houses

from bootlib import BootlibError, Study
from bootlib.data import limits
from bootlib.own.models.features import Features
from bootlib.own.tables import tabular
from bootlib.study import given

TABLE = houses()
CSV = TABLE.to_csv(index=False)
SEMICOLONS = TABLE.to_csv(index=False, sep=";")
HEADER, FIRST, SECOND, REST = CSV.split("\n", 3)


def load(source, **options):
    return Study(source, "laptop", device="cpu", **{"target": "price"} | options).data


def saved(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "mes maisons [1].CSV"
    path.write_bytes(text.encode(encoding))
    return path


FORMS = {
    "clean": CSV,
    "semicolons": SEMICOLONS,
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "quotes": TABLE.to_csv(index=False, quoting=1),
    "byte-order mark": "\ufeff" + CSV,
    "CRLF": CSV.replace("\n", "\r\n"),
    "empty rows": f"\n{HEADER}\n\n{FIRST}\n,,,,\n{SECOND}\n{REST}\n\n",
    "a title": "Houses, by price\n\n" + SEMICOLONS,
    "a title that is the target": "Price\n" + CSV,
    "a spreadsheet's title": "Houses,,,,\n,,,,\n" + CSV,
    "a source line": CSV + "Source: the land registry\n",
    "a spreadsheet's source line": CSV + ",,,,\nSource: the land registry,,,,\n",
    "a source line under the target": CSV + ",,,,Source: the land registry\n",
    "a source in two cells": CSV + "Source:,the land registry,,,\n",
    "a written index": TABLE.to_csv(),
    "an index written twice": TABLE.reset_index(names="Unnamed: 0").to_csv(),
    "an index of two levels": pd.concat({"a": TABLE[:9], "b": TABLE[9:]}).to_csv(),
    "capitals and spaces": CSV.replace("price", " PRICE "),
    "a last separator": CSV.replace("\n", ",\n"),
    "a last separator in the rows alone": f"{HEADER}\n{FIRST},\n{SECOND},\n"
    + REST.replace("\n", ",\n"),
    "spaces around quotes": CSV.replace(',"', ', "').replace('",', '" ,'),
    "decomposed accents": CSV.replace("ö", "o\u0308", 9),
    "no-break spaces": CSV.replace(", P", ",\xa0P", 9),
    "NA": TABLE.to_csv(index=False, na_rep="NA"),
    "another order": TABLE[::-1].to_csv(index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it(form, tmp_path):
    assert load(saved(tmp_path, FORMS[form])).fingerprint == load(TABLE).fingerprint


@pytest.mark.parametrize(
    ("text", "encoding", "message", "option"),
    [
        (TABLE.to_csv(index=False, sep=";", decimal=","), "utf-8", "--decimal ,", {"decimal": ","}),
        (CSV, "cp1252", "--encoding", {"encoding": "cp1252"}),
        (CSV, "utf-16", "--encoding", {"encoding": "utf-16"}),
    ],
    ids=["decimal commas", "cp1252", "utf-16"],
)
def test_what_is_ambiguous_needs_an_option(text, encoding, message, option, tmp_path):
    path = saved(tmp_path, text, encoding)
    with pytest.raises(BootlibError, match=message):
        load(path)
    assert load(path, **option).fingerprint == load(TABLE).fingerprint


@pytest.mark.parametrize(("decimal", "written"), [(",", "1.234,5"), (".", "1,234.5")])
def test_the_other_mark_parts_thousands(decimal, written):
    table = pd.DataFrame({"area": [written, *range(19)], "price": np.arange(20) / 3})
    data = load(table.astype({"area": str}), decimal=decimal)
    assert max(*data.train.x.area, *data.test.x.area) == 1234.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("price", "prize"), "no column 'price'. Did you mean prize"),
        (CSV.replace("rooms", "area"), "Two columns are called 'area'"),
        (f"{HEADER}\n{FIRST},7\n{REST}", "Row 1 under the header has more cells"),
        (CSV + "3,4\n", "Row 121 under the header has fewer cells"),
        (CSV.removeprefix("area,"), "more cells"),
        (CSV + "large,1,Ely,1,1\n", "'area', row 121: 'large' is not a plain number"),
        (CSV + "\n1,1,Ely,1,ask\n", "'price', row 122: 'ask'"),
        (CSV + "inf,1,Ely,1,1\n", "is infinite"),
        (TABLE.assign(area="$" + TABLE.area.astype(str)).to_csv(), "not a plain number"),
        (TABLE.assign(area=TABLE.area.astype(str) + " m²").to_csv(), "not a plain number"),
        (TABLE.assign(built="01/02/2024").to_csv(), "not a date of the form"),
        (HEADER, "no rows"),
        ("", "empty"),
    ],
    ids=range(13),
)
def test_a_broken_file_is_named(text, message, tmp_path):
    with pytest.raises(BootlibError, match=f"mes maisons.*{message}"):
        load(saved(tmp_path, text))


def test_parquet_and_arrays_are_the_same_data(tmp_path):
    table = TABLE.assign(sold=pd.date_range("2020-01-01", periods=120), new=TABLE.rooms > 3)
    table.to_parquet(tmp_path / "houses.parquet")
    expected = load(saved(tmp_path, table.to_csv(index=False))).fingerprint
    assert load(tmp_path / "houses.parquet").fingerprint == expected
    numbers = TABLE.drop(columns="town")
    arrays = {"x_train": numbers.drop(columns="price").to_numpy(), "y_train": numbers.price}
    assert load(arrays, target=None).fingerprint == load(numbers).fingerprint


def test_what_was_read_is_said(tmp_path):
    table = TABLE.assign(serial=TABLE.index, empty=np.nan, price=TABLE.price.mask(TABLE.index < 3))
    note = load(saved(tmp_path, table.to_csv()), drop="Rooms").note
    assert "Read 120 rows, 3 dropped" in note
    assert "3 numeric columns (area, age, serial), 1 categorical column (town)" in note
    assert "'serial' looks like row numbers" in note
    assert "Not used: the index in 'column 1', column 'empty'" in note


def test_a_target_must_be_named():
    with pytest.raises(BootlibError, match=r"--target\. The columns are area, rooms"):
        load(TABLE, target=None)


def test_the_task_follows_the_target_or_is_asked_for():
    assert load(TABLE).task == "regression"
    assert load(TABLE, target="town").classes == ("Ely", "Köln", "Saint, Paul")
    with pytest.raises(BootlibError, match=r"6 different whole numbers.*--task"):
        load(TABLE, target="rooms")
    assert load(TABLE, target="rooms", task="classification").classes == (1, 2, 3, 4, 5, 6)
    assert load(TABLE, target="rooms", task="regression").task == "regression"


def test_a_test_table_is_matched_by_its_column_names(tmp_path):
    test = houses(30, seed=1)
    data = load(TABLE, test=saved(tmp_path, test.iloc[:, ::-1].to_csv(index=False)))
    assert len(data.train) == 120
    np.testing.assert_array_equal(data.test.x.area, test.area[data.test.ids])
    np.testing.assert_array_equal(data.test.y, test.price[data.test.ids])
    with pytest.raises(BootlibError, match="In the test table: There is no column 'age'"):
        load(TABLE, test=test.drop(columns="age"))


@pytest.mark.parametrize("limit", ["MAX_CELLS", "MAX_TABLE_BYTES"])
def test_a_large_table_is_refused(limit, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, 100)
    TABLE.to_parquet(tmp_path / "houses.parquet")
    for path in (saved(tmp_path, CSV), tmp_path / "houses.parquet"):
        with pytest.raises(BootlibError, match="the limit is"):
            load(path)


def test_a_row_that_holds_the_targets_name_is_not_the_header(tmp_path):
    table = TABLE.assign(dear=np.where(TABLE.price > 200, "dear", "cheap"))
    data = load(saved(tmp_path, table.to_csv()), target="dear")
    assert len(data.train) + len(data.test) == 120


def test_a_source_line_is_no_class_and_rows_keep_their_numbers(tmp_path):
    text = TABLE[["town", "area"]].to_csv(index=False).replace("area\n", "area\n,\n")
    data = load(saved(tmp_path, text + "Source: us\n"), target="town")
    assert len(data.classes) == 3 and "1 line of other text" in data.note
    np.testing.assert_array_equal(data.test.x.area, TABLE.area[data.test.ids - 1])


def test_decimal_commas_in_every_cell(tmp_path):
    table = TABLE[["area", "price"]] + 0.0005
    path = saved(tmp_path, table.to_csv(index=False, sep=";", decimal=","))
    assert load(path, decimal=",").fingerprint == load(table).fingerprint


def test_a_category_is_the_same_however_its_number_is_written(tmp_path):
    test = saved(tmp_path, houses(30, 1).astype({"rooms": float}).to_csv(index=False))
    data = load(TABLE, test=test, categorical="rooms")
    assert set(data.test.x.rooms) <= set(data.train.x.rooms) and not list(data.doubts())
    (doubt,) = load(TABLE, test=houses(30, 1).assign(town="Oslo")).doubts()
    assert "In 30 rows, column 'town' has a category that no training row has: Oslo" in doubt


def test_a_categorical_target_is_taken_as_it_is(tmp_path):
    labels = np.array(["NA", "4+", "1"])[TABLE.rooms % 3]
    path = saved(tmp_path, TABLE.assign(price=labels).to_csv(index=False))
    assert "to keep NA as a class" in load(path, task="classification").note
    assert load(path, categorical="price").classes == ("1", "4+", "NA")
    declared = TABLE.assign(price=TABLE.rooms.astype("category"))
    assert load(declared).classes == (1, 2, 3, 4, 5, 6)


@pytest.mark.parametrize("slip", ["ELY", "Ely.", "Ｅｌｙ"])
def test_a_class_in_two_spellings_is_named(slip, tmp_path):
    path = saved(tmp_path, TABLE.assign(town=[slip, *TABLE.town[1:]]).to_csv())
    with pytest.raises(BootlibError, match=f"has both.*{slip}.*--categorical"):
        load(path, target="town")
    assert len(load(path, target="town", categorical="town").classes) == 4


def test_a_typeset_minus_sign(tmp_path):
    table = TABLE.assign(area=-TABLE.area)
    path = saved(tmp_path, table.to_csv().replace("-", "−"))
    assert load(path).fingerprint == load(table).fingerprint


def test_a_huge_target():
    assert load(TABLE.assign(price=1e22 * TABLE.price)).train.y.max() > 1e24


@pytest.mark.parametrize("name", ["a.csv.gz", "a.TSV.GZ", "a.xlsx"])
def test_compressed_and_excel_files_are_the_same_data(name, tmp_path):
    table = TABLE.assign(sold=pd.date_range("2020-01-01", periods=120), new=TABLE.rooms > 3)
    path = tmp_path / name
    if name.endswith("xlsx"):
        with pd.ExcelWriter(path) as book:
            pd.DataFrame(["Read me"]).to_excel(book, sheet_name="cover")
            table.to_excel(book, index=False, startrow=2)
            table.to_excel(book, sheet_name="old")
        assert "Not used: sheet 'cover', sheet 'old'" in load(path).note
    else:
        table.to_csv(path, index=False, sep="\t" if "TSV" in name else ",", compression="gzip")
    assert load(path).fingerprint == load(table).fingerprint
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(BootlibError, match="It is damaged"):
        load(path)


def test_a_compressed_file_is_limited_by_what_it_unpacks_to(tmp_path, monkeypatch):
    TABLE.to_csv(tmp_path / "a.csv.gz")
    monkeypatch.setattr(limits, "MAX_TABLE_BYTES", (tmp_path / "a.csv.gz").stat().st_size + 1)
    with pytest.raises(BootlibError, match="the limit is"):
        load(tmp_path / "a.csv.gz")


def test_a_tsv_whose_cells_hold_commas(tmp_path):
    table = TABLE.assign(town=TABLE.town + ", a, b, c, d, e").rename(columns={"area": "area, m2"})
    table.to_csv(tmp_path / "a.tsv", index=False, sep="\t")
    assert load(tmp_path / "a.tsv").fingerprint == load(table).fingerprint


def test_any_other_separator_is_named(tmp_path):
    path = saved(tmp_path, TABLE.assign(town="Ely").to_csv(index=False, sep="^"))
    with pytest.raises(BootlibError, match="--separator"):
        load(path)
    data = given.data(path, table={"target": "price", "separator": "^"})
    assert data.fingerprint == load(TABLE.assign(town="Ely")).fingerprint
    with pytest.raises(BootlibError, match="one character"):
        tabular.Options(separator="^^")


@pytest.mark.parametrize("later", ["Ely", '"Saint, Paul"'])
def test_an_unclosed_quote_is_named_however_far_down(later, tmp_path):
    rows = [f"{number},{later}" for number in range(5000)]
    rows[3000] = '3000,"Ely'
    with pytest.raises(
        BootlibError, match=r"Row 3001 under the header \(line 3002\) opens a quote"
    ):
        load(saved(tmp_path, "\n".join(["price,town", *rows])))


@pytest.mark.parametrize("cell", ["a\nb\nc", "12 Main St\nEly, Cambs", "a, b, c\nd, e"])
def test_cells_of_several_lines_are_read(cell, tmp_path):
    table = TABLE.assign(town=["a, b, c\nd, e, f", "g\nh", cell, *TABLE.town[3:]])
    assert load(saved(tmp_path, table.to_csv(index=False))).fingerprint == load(table).fingerprint


@pytest.mark.parametrize("column", ["area", "town", "price"])
@pytest.mark.parametrize("apart", [1, 100])
def test_two_stray_quotes_are_named(column, apart, tmp_path):
    table = TABLE.assign(town="Ely").astype({column: str})
    table.loc[9, column], table.loc[9 + apart, column] = "<12", "14>"
    text = table.to_csv(index=False).replace("<", '"').replace(">", '"')
    with pytest.raises(BootlibError, match=rf"Row 10 under .*line 11.* the next {apart} row"):
        load(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("label", "summary"),
    [("Subtotal", "mean"), ("Sub-total:", "sum"), ("Ely Total", "sum"), ("Total", "sum")],
)
def test_subtotals_are_named(label, summary):
    parts = []
    for _, part in TABLE.groupby(TABLE.index // 30):
        parts += [part, pd.DataFrame([{"town": label, "price": part.price.agg(summary)}])]
    with pytest.raises(BootlibError, match="Row 31 looks like a summary"):
        load(pd.concat([*parts, houses(20, 1)]))


def test_a_category_may_be_called_total():
    table = TABLE.assign(town=TABLE.town.replace({"Ely": "Total knee", "Köln": "Total"}))
    assert len(load(table).test) == 24


@pytest.mark.parametrize("target", [None, "price", "8", "28"])
@pytest.mark.parametrize("separator", [",", " \t", " "])
def test_a_table_without_a_header_is_told_so(target, separator, tmp_path):
    rows = np.column_stack([TABLE.area, TABLE.rooms + 24, TABLE.price])
    np.savetxt(tmp_path / "a.txt", rows, "%g", separator)
    with pytest.raises(BootlibError, match="no header"):
        load(tmp_path / "a.txt", target=target)


def test_numbers_may_be_names(tmp_path):
    table = TABLE.set_axis(range(5), axis=1)
    assert load(saved(tmp_path, table.to_csv()), target=4).fingerprint == load(TABLE).fingerprint


@pytest.mark.parametrize(
    "last",
    [
        "Total,,,,99",
        "80,3,Average:,40,200",
        f",,Summe,,{TABLE.price.sum():.0f}",
        f"{TABLE.area.sum()},{TABLE.rooms.sum()},,,200",
    ],
)
def test_a_row_of_totals_is_named(last, tmp_path):
    with pytest.raises(BootlibError, match="Row 121 looks like a summary"):
        load(saved(tmp_path, CSV + last))


def test_a_last_row_that_is_like_the_others_is_no_total():
    table = TABLE.assign(town=TABLE.town.where(TABLE.index % 7 != 0, "Average"))
    table["price"] = [1, -1] * 59 + [1, 1]  # the last is the sum of the rest
    assert table.town[119] == "Average" and len(load(table).test) == 24


def test_codes_that_are_mostly_digits_are_categories(tmp_path):
    tickets = ["A/5 21171", "PC 17599", "LINE", *map(str, 3000 + np.arange(117) % 9)]
    data = load(saved(tmp_path, TABLE.assign(ticket=tickets).to_csv(index=False)))
    assert "'ticket' has codes such as 'A/5 21171'" in data.note
    assert data.train.x.ticket.tolist() == [tickets[row] for row in data.train.ids]
    with pytest.raises(BootlibError, match="'3o00' is not a plain number"):
        load(TABLE.assign(ticket=["3o00"] * 3 + tickets[3:]))


def test_a_column_that_varies_by_rounding_alone_is_constant():
    almost = np.array([0.3, 0.1 + 0.2] * 60)
    assert load(TABLE.assign(c=almost)).fingerprint == load(TABLE.assign(c=0.3)).fingerprint
    # Here only a test row tells that it is not constant.
    features = Features(pd.DataFrame({"c": almost, "tiny": 1e-20 * np.arange(120)}), True)
    (scaled,) = features(pd.DataFrame({"c": [0.31], "tiny": [0.0]}))
    assert scaled == pytest.approx([0.01, -59.5 / np.arange(120).std()])


def test_a_repeated_index_gives_positions():
    table = pd.concat([houses(60), houses(60, 1)]).assign(price=[None, *TABLE.price[1:]])
    data = load(table)
    np.testing.assert_array_equal(table.area.iloc[data.test.ids], data.test.x.area)
    np.testing.assert_array_equal(data.test.ids, data.test.positions)
    assert "use iloc" in data.note


def test_thousands_of_classes_are_refused():
    table = houses(4000).assign(price=[f"customer {row // 2}" for row in range(4000)])
    with pytest.raises(BootlibError, match="2,000 classes, such as 'customer 0'"):
        load(table)
