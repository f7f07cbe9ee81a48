import math
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

from bootlib import Arm, Results
from bootlib.book import claims
from bootlib.book.rules import CONTRADICTED, SUPPORTED, UNRESOLVED
from bootlib.members import paper_arms
from bootlib.results import comparisons, metric_terms, tables


def as_the_paper_says(arm, size, metric):
    lack = 1 - arm.fraction
    return {
        "accuracy": 0.8 - 0.2 * lack - 0.01 / size,
        "nll": 1 + lack + 1 / size,
        "brier": 0.3 + lack / 10 + 0.1 / size,
        "ece": 0.02 + 0.02 / size if not lack else 0.031 + 0.001 * size + 0.1 * (size == 1),
        "gap": 0.1 / size - lack / 2,
        "class_ece": 0.1 + 0.1 / size,
        "sce": 0.003 + 0.001 / size,
        "tace": 0.05 - lack / 10,
    }[metric]


def the_opposite(arm, size, metric):
    return (
        1.6 * (metric == "accuracy")
        + 0.05 * (arm.scheme == "subsample")
        - as_the_paper_says(arm, size, metric)
    )


def made_up(value, name="cifar100", se=1e-6, draws=lambda f: -math.log(1 - f), spread=1):
    arms, levels, differences, members = paper_arms(True), [], [], []
    rng = np.random.default_rng(0)
    for arm in arms:
        base = 1e4 * (draws(arm.fraction) if arm.fraction < 1 else 1)
        steps = base if arm.budget == "epochs" else 1e4
        members += [
            asdict(arm) | {"draws": base + x, "steps": steps}
            for x in rng.permutation([spread, -spread] * 5)
        ]
        for size in range(1, 11):
            for metric in metric_terms.all_terms(np.eye(2), np.arange(2)):
                row = asdict(arm) | {"size": size, "metric": metric, "se": se, "df": 50}
                levels.append(row | {"value": (own := value(arm, size, metric))})
                for against, (other, at) in tables.references(arm, size).items():
                    if at and (other, at) != (arm, size):
                        differences.append(
                            row | {"against": against, "value": own - value(other, at, metric)}
                        )
    made = {"ensembles": levels, "differences": differences}
    made = {
        k: pd.DataFrame(rows).eval("low = value - 2 * se\nhigh = value + 2 * se")
        for k, rows in made.items()
    }
    manifest = {"dataset": name, "members": 10, "train_images": 10_000, "classes": 100}
    return Results(manifest, made | {"members": pd.DataFrame(members)})


def verdicts(results):
    return claims.verdicts(results).set_index(["clause", "budget"]).verdict


@pytest.mark.parametrize(
    ("world", "verdict"),
    [
        ({"value": as_the_paper_says}, SUPPORTED),
        ({"value": the_opposite, "draws": math.sqrt}, CONTRADICTED),
        ({"value": as_the_paper_says, "se": 10, "spread": 1e6}, UNRESOLVED),
        ({"value": the_opposite, "se": 10, "spread": 1e6}, UNRESOLVED),
    ],
)
def test_every_clause_in_both_directions(world, verdict):
    found = verdicts(made_up(**world))
    assert set(found) == {verdict}, found[found != verdict]
    assert set(found.index) == {
        (c.name, budget) for c in claims.CLAUSES for budget in c.budgets if c.name != "C4"
    }


@pytest.mark.parametrize(
    ("name", "last_odd_size", "se", "verdict"),
    [
        ("cifar10", 4, 1e-4, SUPPORTED),
        ("cifar10", 5, 1e-4, CONTRADICTED),
        ("fashion_mnist", 7, 1e-4, SUPPORTED),
        ("fashion_mnist", 8, 1e-4, CONTRADICTED),
        (
            "cifar10",
            4,
            0.004,
            UNRESOLVED,
        ),  # each interval alone is inside the margin; all at once are not
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_c4_starts_at_the_papers_sizes(name, last_odd_size, se, verdict, sign):
    def value(arm, size, metric):
        return 0.5 + sign * 0.02 * (arm.fraction == 0.8 and size <= last_odd_size)

    assert verdicts(made_up(value, name, se))["C4", "steps"] == verdict


@pytest.mark.parametrize(
    ("deep", "gain", "verdict"),
    [
        (0.5, 0.009, SUPPORTED),
        (0.5, 0.011, CONTRADICTED),
        (0.98, 0.0019, SUPPORTED),
        (0.98, 0.0021, CONTRADICTED),
    ],
)
def test_the_accuracy_margin(deep, gain, verdict):
    assert (
        verdicts(made_up(lambda arm, *_: deep + gain * (arm.fraction == 0.9)))["C2b", "steps"]
        == verdict
    )


def test_one_exception_contradicts_every():
    def value(arm, size, metric):
        return as_the_paper_says(arm, size, metric) + 0.1 * (
            (arm.fraction, size, metric) == (0.8, 6, "accuracy")
        )

    row = claims.verdicts(made_up(value)).set_index("clause").loc["C3a"].iloc[0]
    assert (row.verdict, row.fraction, row["size"]) == (CONTRADICTED, 0.8, 6)


def test_a_dip_contradicts_a_rise():
    def value(arm, size, metric):
        return as_the_paper_says(arm, size, metric) - 0.05 * (arm.fraction == 0.9)

    assert verdicts(made_up(value))["C2a", "epochs"] == CONTRADICTED


@pytest.mark.parametrize("winners", [[], ["epochs"], ["epochs", "steps"]])
def test_a_win_is_found_at_its_own_budget(winners):
    def value(arm, size, metric):
        return as_the_paper_says(arm, size, metric) + 0.04 * (
            arm.fraction == 0.99 and arm.budget in winners
        )

    results = made_up(value)
    for budget in ("epochs", "steps"):
        won = comparisons.winner(results, budget)
        assert (won is not None) == (budget in winners)
        assert won is None or (won.fraction, won.value) == pytest.approx((0.99, 0.038))
    assert comparisons.step_ratio(results, Arm("bootstrap", 0.99)) == pytest.approx(4.6, abs=0.05)


def test_the_rules_are_frozen():
    folders = sorted(ROOT.glob("book/results/laptop/*/ensembles.csv"))
    found = [
        claims.verdicts(Results.load(path.parent)).assign(dataset=path.parent.name)
        for path in folders
    ]
    frozen = pd.read_csv(ROOT / "tests/fixtures/verdicts.csv")
    pd.testing.assert_frame_equal(pd.concat(found, ignore_index=True)[frozen.columns], frozen)


def test_a_win_within_the_margin_parts_the_two_readings_of_the_central_claim():
    def value(arm, size, metric):
        return as_the_paper_says(arm, size, metric) + 0.007 * (arm == Arm("bootstrap", 0.99))

    results = made_up(value)
    assert comparisons.winner(results, "epochs") is not None
    assert verdicts(results)["C2b", "epochs"] == SUPPORTED


def test_nothing_is_said_of_every_fraction_while_one_is_missing():
    whole = made_up(as_the_paper_says)
    tables = {name: table.query("fraction != 0.99") for name, table in whole.tables.items()}
    manifest = whole.manifest | {"missing_arms": [str(Arm("bootstrap", 0.99))]}
    partial = Results(manifest, tables)
    assert "C2b" not in set(claims.verdicts(partial).clause)


@pytest.mark.parametrize(
    ("against", "left_out"),
    [("previous_fraction", {"C2a", "C6a", "C6b", "C7e", "C9b"}), ("bootstrap", {"C9d", "C9e"})],
)
def test_a_clause_is_not_judged_on_some_of_its_comparisons(against, left_out):
    whole = made_up(as_the_paper_says)
    kept = whole["differences"].query("not (against == @against and fraction == 0.9)")
    partial = Results(whole.manifest, whole.tables | {"differences": kept})
    assert set(claims.verdicts(whole).clause) - set(claims.verdicts(partial).clause) == left_out
