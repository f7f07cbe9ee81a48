"""The two promises, for what release 420a867 added: folds, schemes, summaries, saved estimators."""

import json
import runpy
import sys
from pathlib import Path

import joblib
import pytest
from helpers import after_its_program, stored_files

from bootlib import EnsembleRegressor

RELEASE = Path(__file__).parent / "420a867"
EXPECTED = json.loads((RELEASE / "expected.json").read_text())
SAVED = json.loads((RELEASE / "saved.json").read_text())
WARD = runpy.run_path(str(RELEASE / "ward.py"))
NAMES = ("keys", "labels", "columns")  # how the entries that hold text end

# The pickles hold objects of pandas and scikit-learn, which their lowest versions need not read.
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return after_its_program(RELEASE, tmp_path_factory.mktemp("release"))


def test_the_program_gives_the_same_numbers(folder):
    found = json.loads((folder / "found.json").read_text())
    assert found.keys() == EXPECTED.keys()
    for name, value in EXPECTED.items():
        # Tables keep six digits. The network is trained anew, and processors round differently.
        tolerance = {"abs": 1e-2} if name == "network probabilities" else {"rel": 1e-5, "abs": 1e-6}
        wanted = value if name.endswith(NAMES) else pytest.approx(value, **tolerance)
        assert found[name] == wanted, name


def test_every_member_is_found_and_none_is_trained(folder):
    assert stored_files(folder) == stored_files(RELEASE)


def test_no_image_is_embedded_again(folder):
    def embeddings(root):
        return {path.relative_to(root) for path in root.glob("store/embeddings/*/*")}

    assert embeddings(folder) == embeddings(RELEASE) != set()


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_estimator_predicts_the_same_and_can_be_saved_again(name, tmp_path):
    if name.startswith("script") and sys.version_info[:2] != (3, 11):
        pytest.skip("it holds a script's code, as Python 3.11 compiled it")
    x = WARD["new_inputs"]()[SAVED[name]["input"]]
    loaded = joblib.load(RELEASE / "saved" / f"{name}.joblib")
    joblib.dump(loaded, tmp_path / "again.joblib")
    for ensemble in (loaded, joblib.load(tmp_path / "again.joblib")):
        found = WARD["answers"](ensemble, x)
        for method, value in SAVED[name]["answers"].items():
            are_numbers = isinstance(value[0], float)
            wanted = pytest.approx(value, rel=1e-5, abs=1e-5) if are_numbers else value
            assert found[method] == wanted, method


@pytest.mark.parametrize("name", ["unfitted", "tree_regressor"])
def test_a_saved_estimator_can_be_fitted_again(name):
    loaded = joblib.load(RELEASE / "saved" / f"{name}.joblib")
    model, seed = {"unfitted": ("ridge", 3), "tree_regressor": ("tree", 0)}[name]
    fresh = EnsembleRegressor(model, "bootstrap", members=3, random_state=seed)
    assert loaded.get_params() == fresh.get_params()
    table = WARD["table"]()
    x, y = table[["dose", "visits"]], table.level
    assert loaded.fit(x, y).predict(x) == pytest.approx(fresh.fit(x, y).predict(x))


def test_the_pinned_files_are_small():
    assert sum(path.stat().st_size for path in RELEASE.rglob("*") if path.is_file()) < 1e6
