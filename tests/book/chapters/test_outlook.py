import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, houses

from bootlib import Arm, Study
from bootlib.book.chapters import outlook

RESULTS = ROOT / "book/results/laptop"


@pytest.mark.parametrize("dataset", outlook.DATASETS)
def test_the_scored_forecasts_are_those_made_in_advance(dataset):
    before = pd.read_csv(RESULTS / dataset / "outlook.csv")
    scored = pd.read_csv(RESULTS / dataset / "forecast.csv")
    pd.testing.assert_frame_equal(scored[before.columns], before)
    assert set(before.rho) == set(outlook.RHO.values())


def test_a_forecast_needs_no_bagged_member_and_no_test_row():
    plans = outlook.plans(Study("friedman", "smoke", device="cpu"))
    assert {arm for plan in plans for arm in plan.arms} == {Arm()}
    rows = [split.ids for split in plans[0].data.splits.values()]
    assert len(np.unique(np.concatenate(rows))) == sum(map(len, rows))


def test_halves_share_no_row_and_take_the_steps_of_the_whole():
    plan = Study(houses(), target="price", device="cpu").plan(Arm())
    halves = outlook.halves(plan)
    assert sorted([*halves[0].data.train.ids, *halves[1].data.train.ids]) == sorted(
        plan.data.train.ids
    )
    assert {half.all_members()[0].steps for half in halves} == {plan.all_members()[0].steps}
