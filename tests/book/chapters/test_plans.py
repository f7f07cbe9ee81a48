"""What each experiment's design promises, checked without training."""

import numpy as np
import pytest

from bootlib import BootlibError, Study
from bootlib.book import chapters
from bootlib.book.chapters import fair_recipe, longer, subsets, variance, wins
from bootlib.members import CLASSIC, DEEP


@pytest.mark.parametrize("dataset", ["friedman", "fashion_sample"])
def test_every_arm_of_a_learner_takes_the_same_steps(dataset):
    steps = {}
    for plan in variance.plans(Study(dataset, "laptop", 2, device="cpu")):
        own = steps.setdefault(plan.setting["learner"], set())
        own.update(plan.members_of(arm)[0].steps for arm in plan.arms)
        if "full batch" in plan.setting["learner"]:
            assert plan.recipe.batch_size == len(plan.all_members()[0].sample().indices)
    assert all(len(own) == 1 for own in steps.values()), steps


def test_a_win_is_confirmed_on_other_rows():
    study = Study("friedman", "smoke", device="cpu")
    first = wins.plans(study)
    win = {"train_size": 64, "noise": 1.0, "epochs": 40, "high": -0.1}
    fresh = wins.follow_up(study, {"wins": [win, win | {"noise": 0.0, "high": 0.1}]})
    assert {plan.setting["noise"] for plan in fresh} == {1.0}
    for split in ("train", "test"):
        rows = [
            np.concatenate([plan.data.splits[split].ids for plan in run]) for run in (first, fresh)
        ]
        assert not len(np.intersect1d(*rows))


def test_the_longer_deep_ensemble_has_the_long_arms_steps():
    (plan,) = longer.plans(Study("fashion_sample", "laptop", device="cpu"))
    theirs = np.mean([member.steps for member in plan.members_of(longer.LONG)])
    assert plan.members_of(plan.arms[-1])[0].steps == pytest.approx(theirs, abs=1)


def test_other_subsets_share_no_image():
    plans = subsets.plans(Study("fashion_sample", "smoke", device="cpu"))
    assert len(np.unique([plan.data.train.ids for plan in plans])) == 4 * 300


def test_each_arm_gets_its_own_best_recipe():
    common = {"metric": "accuracy", "against": "nothing", "epochs": 4}
    rows = [
        common | {"scheme": scheme, "lr": lr, "value": float(lr == best)}
        for scheme, best in (("full", 0.1), ("bootstrap", 0.2))
        for lr in (0.1, 0.2)
    ]
    chosen = fair_recipe.follow_up(Study("fashion_sample", "smoke"), {"fair_recipe": rows})
    assert [(plan.arms, plan.recipe.lr) for plan in chosen] == [((DEEP,), 0.1), ((CLASSIC,), 0.2)]


def test_a_chapter_refuses_data_of_the_wrong_kind():
    with pytest.raises(BootlibError, match="classify images"):
        chapters.plans(Study("friedman", "smoke"), "shift")
    with pytest.raises(BootlibError, match="from a table"):
        chapters.plans(Study("fashion_sample", "smoke"), "wins")
