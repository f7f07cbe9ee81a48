import numpy as np
import pytest
from scipy import stats

from bootlib import Arm, Results
from bootlib.book import memorising
from bootlib.book.memorising import BASIS, Unbagged
from bootlib.results import results


def test_the_rule_is_frozen():
    constants = memorising.LOST, memorising.LOST_SPREAD, memorising.KEPT
    assert constants == pytest.approx((0.14454, 0.04029, 0.54231), abs=1e-5)


@pytest.mark.parametrize("row", list(BASIS[BASIS.study.str.startswith("laptop")].itertuples()))
def test_the_basis_is_what_the_shipped_tables_say(row):
    shipped = Results.load(results.SHIPPED / row.study)
    deep = shipped.rows("members", Arm())
    found = [deep.own_accuracy.mean(), deep.accuracy.mean()]
    for column in ("value", "se"):
        losses = shipped.rows("differences", Arm("bootstrap"), metric="accuracy", against="deep")
        found += list(losses.set_index("size")[column][[1, 10]])
    assert row.images == shipped.manifest["train_images"]
    assert row[3:] == pytest.approx(100 * np.array(found), abs=0.0051)


def test_a_forecast_by_hand():
    halfway = Unbagged(1000, 10_000, own_accuracy=0.9, test_accuracy=0.8)
    assert halfway.memorised == pytest.approx(0.5)
    member, ensemble = (memorising.rule(halfway, name) for name in memorising.QUANTITIES)
    assert member["value"] == pytest.approx(-0.014454, abs=1e-6)
    assert ensemble["value"] == pytest.approx(-0.014454 * 0.54231 / 4, abs=1e-6)
    assert member["high"] < 0 < ensemble["high"]


@pytest.mark.parametrize("accuracies", [(1, 1), (0.5, 0.6)])
def test_a_network_that_memorises_nothing_keeps_no_loss(accuracies):
    assert memorising.rule(Unbagged(100, 100, *accuracies), "accuracy")["value"] == 0


def test_the_rival_is_the_least_squares_line():
    line = stats.linregress(np.log(BASIS.images), BASIS.accuracy / 100)
    found = memorising.images_alone(Unbagged(12_500, 1, 0, 0), "accuracy")["value"]
    assert found == pytest.approx(line.intercept + line.slope * np.log(12_500))
