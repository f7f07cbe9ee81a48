"""The two promises, for what release 1fd3688 added: tables, estimators and ensembles."""

import json
from pathlib import Path

import pytest
from helpers import after_its_program, stored_files

from bootlib.study.store import Store

RELEASE = Path(__file__).parent / "1fd3688"
NAMES = ("keys", "labels", "columns", "page")  # how the entries that hold text end
RUN_AGAIN = {"network members", "predicted"}  # from the weights, and processors round differently
# A user's trees got repeated rows and moved columns then, so today's are others.
TRAINED_ANEW = {"tree keys", "tree", "tree predictions", "models.py:forest"}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    upgrade_step = ("index.html", "figures")  # its reports have no checksums to be known by
    return after_its_program(RELEASE, tmp_path_factory.mktemp("release"), deleted=upgrade_step)


def test_the_program_gives_the_same_numbers(folder):
    expected = json.loads((RELEASE / "expected.json").read_text())
    found = json.loads((folder / "found.json").read_text())
    assert found.keys() == expected.keys()
    for name in expected.keys() - TRAINED_ANEW:
        value = expected[name]
        tolerance = 1e-4 if name in RUN_AGAIN else 1e-5  # tables keep six digits
        wanted = value if name.endswith(NAMES) else pytest.approx(value, rel=tolerance)
        assert found[name] == wanted, name


def test_every_member_is_kept_and_only_a_users_trees_are_trained(folder):
    before, after = stored_files(RELEASE), stored_files(folder)
    assert before.items() <= after.items()
    store = Store(folder / "store")
    new = [store.record(Path(name).stem) for name in after.keys() - before.keys()]
    models = {record["recipe"]["model"] for record in new}
    assert models == {"DecisionTreeRegressor()", "models.py:forest"}
