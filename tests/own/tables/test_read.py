import numpy as np
import pandas as pd
import pytest
from helpers import houses

from bootlib import BootlibError, read_table
from bootlib.data.dataset import Split
from bootlib.own.tables import sources
from bootlib.study import given


def test_a_clean_file_reads_as_in_pandas(tmp_path):
    houses().to_csv(path := tmp_path / "houses.csv", index=False)
    expected = pd.read_csv(path)
    x, y = read_table(path, "price")
    pd.testing.assert_frame_equal(x, expected.drop(columns="price"), check_dtype=False)
    pd.testing.assert_series_equal(y, expected.price)


def test_rows_keep_their_labels_and_go_in_the_order_of_time():
    table = pd.DataFrame({"day": [3, 1, 2, 0], "y": [0.3, 0.1, 0.2, None]}, index=list("cabz"))
    x, y = read_table(table, "y", time="day")
    assert x.day.to_dict() == {"a": 1, "b": 2, "c": 3}
    assert list(y.items()) == [("a", 0.1), ("b", 0.2), ("c", 0.3)]


def test_an_error_names_the_file_and_the_cause(tmp_path):
    houses().to_csv(path := tmp_path / "houses.csv", index=False)
    with pytest.raises(BootlibError, match=r"houses.csv.*no column 'prize'"):
        read_table(path, "prize")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_an_estimator_gets_the_studys_rows(suffix, seed, tmp_path):
    rng = np.random.default_rng(seed)
    kinds = {
        "count": [1, 20, 300],
        "share": [0.5, 1234.5, None],
        "truth": [True, False],
        "word": ["None", " a", "a", "é", "NA", None],
        "ticket": ["007", "7", "8", "9", "10", "11", "PC 1", "PC 2"],
        "zip": ["01", "1", "2"],
        "day": [pd.Timestamp(2024, 1, 31), pd.Timestamp(2023, 2, 1), None],
        "empty": [None],
        "y": ["yes", "no", "no ", None],
    }
    table = pd.DataFrame({name: rng.choice(np.array(kinds[name], object), 60) for name in kinds})
    table = table.infer_objects().sample(frac=1, axis=1, random_state=seed)
    path, options = tmp_path / f"table{suffix}", {"categorical": ["zip"]}
    if suffix == ".csv":
        table.to_csv(path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
        options |= {"decimal": ",", "date_format": "%d.%m.%Y"}
    else:
        (table.to_parquet if suffix == ".parquet" else table.to_excel)(path, index=False)

    study = given.data(path, table={"target": "y"} | options)
    fitted = sources.of_rows(*read_table(path, "y", **options), "classification")
    expected = Split.joined([study.train, study.test])
    expected, found = (rows[rows.given_order()] for rows in (expected, fitted.train))
    pd.testing.assert_frame_equal(found.x, expected.x)
    assert found.y.tolist() == expected.y.tolist() and fitted.classes == study.classes
