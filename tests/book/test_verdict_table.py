import pandas as pd
import pytest
from helpers import ROOT

from bootlib import Results
from bootlib.book import claims, verdict_table
from bootlib.results import comparisons

RESULTS = ROOT / "book/results"


@pytest.mark.parametrize("name", ["cifar10", "cifar100", "mnist"])
def test_the_strict_reading_is_contradicted_by_any_win_and_changes_no_other_verdict(name):
    results = Results.load(RESULTS / "laptop" / name)
    found = claims.book_verdicts(results)
    is_strict = found.clause == "C2 strictly"
    for row in found[is_strict].itertuples():
        has_winner = comparisons.winner(results, row.budget) is not None
        assert (row.verdict == "contradicted") == has_winner
    assert is_strict.sum() == 2
    others = found[~is_strict].reset_index(drop=True)
    pd.testing.assert_frame_equal(others, claims.verdicts(results))


def test_the_central_claim_is_not_judged_while_a_fraction_is_missing():
    whole = Results.load(RESULTS / "laptop/cifar10")
    kept = {name: whole[name] for name in ("members", "ensembles", "differences")}
    kept = {name: rows[rows.fraction != 0.7] for name, rows in kept.items()}
    judged = set(claims.book_verdicts(Results(whole.manifest, kept)).clause)
    assert "C1b" in judged and not judged & {"C2b", "C2 strictly"}


@pytest.mark.parametrize(
    ("anchor", "reasons"),
    [
        ("c5a", ["not claimed for this data set"]),
        ("c2b", ["needs ensembles that were not trained"]),
        ("c2a", ["needs a comparison that its tables lack", "needs ensembles that were not"]),
    ],
)
def test_a_cell_without_a_verdict_says_why(anchor, reasons):
    whole = Results.load(RESULTS / "laptop/mnist")
    kept = {name: rows.query("budget == 'epochs'") for name, rows in whole.tables.items()}
    kept["differences"] = kept["differences"].query("against != 'previous_fraction'")
    html = verdict_table.render([Results(whole.manifest, kept)], table_urls=["tables"])
    clause = html.split(f'id="{anchor}"')[1].split('class="claim"')[0]
    assert clause.count("<i>") == len(reasons) and all(reason in clause for reason in reasons)
