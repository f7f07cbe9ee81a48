import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import CLEAN, changed, houses, trained_here, write_folder

from bootlib import Arm, BootlibError, cli
from bootlib.cli import commands

ARM = Arm("bootstrap")


@pytest.mark.parametrize("model", ["mlp-8", "extra-tree"])
@pytest.mark.parametrize("target", ["price", "town"])
def test_raw_rows_give_the_stored_predictions(model, target):
    table = houses().set_axis([f"house {number}" for number in range(120)])
    study = trained_here(table, members=2, target=target, model=model)
    rows = table.loc[study.data.test.ids].drop(columns=target).iloc[:, ::-1]
    ensemble, (stored, _) = study.ensemble(ARM), study.predictions(ARM)
    np.testing.assert_allclose(ensemble.predict_members(rows), stored, rtol=1e-5)
    if target == "town":
        expected = np.array(["Ely", "Köln", "Saint, Paul"])[stored.mean(0).argmax(1)]
        np.testing.assert_array_equal(ensemble.predict(rows), expected)
    else:
        np.testing.assert_allclose(ensemble.predict(rows), stored.mean(0)[:, 0], rtol=1e-5)
    with pytest.raises(BootlibError, match="no column 'area'"):
        ensemble.predict(rows.drop(columns="area"))


def test_raw_images_give_the_stored_predictions_and_the_users_labels(tmp_path):
    study = trained_here(changed("y", lambda y: 10 * y + 5), "smoke", 2, size=8, epochs=20)
    ensemble, ids = study.ensemble(ARM), study.data.test.ids
    expected = study.predictions(ARM)[0].mean(0)
    np.testing.assert_allclose(ensemble.predict_proba(CLEAN["x_test"][ids]), expected, atol=1e-5)
    assert ensemble.predict(CLEAN["x_test"][:3]).tolist() == [5, 15, 25]
    assert set(ensemble.predict(write_folder(tmp_path / "new") / "test/2")) == {25}
    with pytest.raises(BootlibError, match="in their range"):
        ensemble.predict(CLEAN["x_test"] / 255)


def test_the_command_writes_text_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = np.array(["=1+1", "007", 'a "b", c'] * 20)
    table = pd.DataFrame({"x": np.arange(60) % 3 + np.arange(60) / 600, "kind": labels})
    table.to_csv("train.csv", index=False)
    table[["x"]][:3].to_csv("new.csv", index=False)
    trained_here("train.csv", members=2, target="kind", model="tree")
    command = ["predict", "--dataset", "train.csv", "--target", "Kind", "--model", "tree"]
    command += ["--members", "2", "--device", "cpu"]

    assert cli.main([*command, "new.csv", "--out", "out.csv"]) == 0
    assert pd.read_csv("out.csv", dtype=str).prediction.tolist() == ["'=1+1", "007", 'a "b", c']
    assert cli.main([*command, "--out", "test.csv"]) == 0
    tested = pd.read_csv("test.csv")
    np.testing.assert_array_equal(tested.target.str.lstrip("'"), labels[tested.row])
    assert cli.main([*command, "new.csv", "--out", "new.csv"]) == 1


@pytest.mark.parametrize("target", ["price", "town"])
def test_a_files_empty_rows_keep_their_places(target, tmp_path):
    study = trained_here(houses(), members=2, target=target, model="tree")
    ensemble = study.ensemble(ARM)
    header, *rows = houses(3, seed=1).to_csv(index=False).splitlines()
    lines = [header, rows[0], "", rows[1], ",,,,", rows[2], "", "Source: us"]
    (tmp_path / "new.csv").write_text("\n".join(lines))
    table = commands._predicted(study, ARM, tmp_path / "new.csv")
    assert table.row.tolist() == [0, 1, 2, 3, 4]
    assert table.prediction[::2].tolist() == ensemble.predict(houses(3, seed=1)).tolist()
    assert table.drop(columns="row")[1::2].isna().all(axis=None)
    assert pd.isna(ensemble.predict(tmp_path / "new.csv")).tolist() == [0, 1, 0, 1, 0]


@pytest.mark.parametrize("model", ["tree", "mlp-8"])
def test_a_pickled_ensemble_needs_no_store_and_holds_no_targets(model):
    study = trained_here(houses(), members=2, target="price", model=model)
    ensemble = study.ensemble(Arm())
    before, saved = ensemble.predict(houses(5)), pickle.dumps(ensemble)
    shutil.rmtree(study.store.root)
    np.testing.assert_array_equal(pickle.loads(saved).predict(houses(5)), before)
    assert study.data.train.y[:4].tobytes() not in saved
    assert study.data.test.y[:4].tobytes() not in saved


def test_a_pickled_ensemble_of_images_holds_none_of_them():
    study = trained_here(CLEAN, "smoke", 2)
    ensemble = study.ensemble(Arm())
    before, saved = ensemble.predict_proba(CLEAN["x_test"]), pickle.dumps(ensemble)
    shutil.rmtree(study.store.root)
    np.testing.assert_array_equal(pickle.loads(saved).predict_proba(CLEAN["x_test"]), before)
    assert study.data.train.x[0].tobytes() not in saved
