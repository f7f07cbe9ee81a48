import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

from bootlib import BootlibError, Study
from bootlib.book.chapters import pretrained
from bootlib.members import CLASSIC, DEEP
from bootlib.study.plan import Plan


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Study("fashion_sample", "smoke", device="cpu", store=tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def plans(study):
    return pretrained.plans(study)


def options_of(plans, **setting):
    return [plan for plan in plans if setting.items() <= plan.setting.items()]


def test_both_arms_search_the_same_options_on_the_same_rows(plans):
    searches = {
        arm: [(plan.setting, plan.recipe, plan.data) for plan in plans if arm in plan.arms]
        for arm in (DEEP, CLASSIC)
    }
    assert searches[DEEP] == searches[CLASSIC]
    assert len({(recipe, data.fingerprint) for _, recipe, data in searches[DEEP]}) == 20


def test_sets_share_no_image_and_held_out_labels_are_wrong_too(study, plans):
    truth = dict(zip(study.whole.train.ids, study.whole.train.y, strict=True))
    seen = []
    for plan in options_of(plans, option="C 1", noise=0.2)[::2]:
        splits = plan.data.train, plan.data.validation
        assert [len(split) for split in splits] == [100, 25]
        wrong = [sum(split.y != [truth[name] for name in split.ids]) for split in splits]
        assert sum(wrong) == 25 and all(wrong)
        assert list(plan.data.test.y) == list(study.data.test.head(100).y)
        seen += [name for split in splits for name in split.ids]
    assert len(set(seen)) == 250


def test_too_few_images_for_the_sets_are_refused():
    with pytest.raises(BootlibError, match="needs 8,000 training images"):
        pretrained.plans(Study("fashion_sample", "laptop", device="cpu"))


@pytest.mark.parametrize("learner", ["mlp", "fine-tuned"])
def test_each_arm_chooses_on_held_out_rows(study, plans, learner, monkeypatch):
    # The label's probability under each option. The test images would choose the other way.
    chances = {
        (DEEP, "validation"): (0.3, 0.6),
        (DEEP, "test"): (0.8, 0.5),
        (CLASSIC, "validation"): (0.6, 0.3),
        (CLASSIC, "test"): (0.4, 0.9),
    }
    own = options_of(plans, learner=learner, noise=0.0)

    def predictions(plan, arm, split="test"):
        chance = chances[arm, split][plan.recipe != own[0].recipe]
        is_label = np.eye(10, dtype=bool)[plan.data.splits[split].y]
        return np.tile(np.where(is_label, chance, (1 - chance) / 9), (plan.members, 1, 1))

    monkeypatch.setattr(Plan, "predictions", predictions)
    rows = pd.DataFrame(pretrained.tables(study, own)["pretrained"])
    nll = rows.query("metric == 'nll' and against != 'nothing'").set_index(["stage", "against"])
    mixed = (0.8 + 0.5 + 0.8) / 3
    assert nll.value.to_dict() == pytest.approx(
        {
            ("default", "default_deep"): np.log(0.8 / 0.4),
            ("default", "tuned_deep"): np.log(0.5 / 0.4),
            ("default", "mixed_deep"): np.log(mixed / 0.4),
            ("tuned", "tuned_deep"): np.log(0.5 / 0.4),
            ("tuned", "mixed_deep"): np.log(mixed / 0.4),
            ("tuned_for_accuracy", "tuned_for_accuracy_deep"): np.log(0.8 / 0.4),  # ties
        }
    )


@pytest.mark.parametrize("dataset", pretrained.DATASETS)
def test_the_shipped_means_are_those_of_the_cells(dataset):
    folder = ROOT / "book/results/laptop" / dataset
    keys = ["scheme", "learner", "noise", "stage", "metric", "against"]
    cells = pd.read_csv(folder / "pretrained.csv")
    means = pd.read_csv(folder / "pretrained_means.csv").set_index(keys).sort_index()
    assert list(means.value) == pytest.approx(list(cells.groupby(keys).value.mean()), abs=1e-4)
    assert (cells.low <= cells.value).all() and (cells.value <= cells.high).all()
