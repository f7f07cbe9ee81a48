import numpy as np
import pandas as pd
import pytest
from helpers import houses, toy_arrays, trained_here

from bootlib import Arm, BootlibError, Study


def shared(first, second):
    return len(np.intersect1d(first, second))


@pytest.mark.parametrize("shape", [(8, 8), (5,)])
def test_copies_stay_on_one_side_so_noise_scores_chance(shape):
    rng = np.random.default_rng(0)
    x, y = rng.random((100, *shape)), rng.integers(2, size=100)
    arrays = {"x_train": x.repeat(4, 0), "y_train": y.repeat(4)}
    study = trained_here(arrays, "laptop", 2, model="tree", validation=30, arms=[Arm()])
    originals = {name: split.ids // 4 for name, split in study.data.splits.items()}
    assert len(originals["test"]) == pytest.approx(80, abs=4)
    assert len(originals["validation"]) == 32
    assert not shared(originals["train"], originals["test"])
    assert not shared(originals["train"], originals["validation"])

    results = study.results(Arm())
    accuracy = results.row("ensembles", Arm(), metric="accuracy", size=2)
    assert accuracy.low < 0.5 < accuracy.high
    assert accuracy.se > 0.09  # 20 distinct inputs give 0.11, and 80 would give 0.056
    assert "have the same input as another" in results.manifest["warnings"][0]


def test_overlap_in_a_users_own_split_is_counted():
    arrays = toy_arrays()
    arrays["x_test"][:7] = arrays["x_train"][:7]
    (doubt,) = Study(arrays, "smoke").data.doubts()
    assert doubt.startswith("7 of 30 test images are copies")


@pytest.mark.parametrize("seed", range(5))
def test_groups_are_split_and_drawn_whole(seed):
    streets = np.random.default_rng(seed).integers(25, size=120)
    table = houses().assign(street=streets)
    study = Study(table, "laptop", 2, target="price", group="street", validation=10)
    train, validation, test = (streets[split.ids] for split in study.data.splits.values())
    assert not shared(train, test) and not shared(train, validation)
    assert "street" not in study.data.train.x
    for arm in (Arm("bootstrap"), Arm("subsample", 0.5), Arm("bayesian")):
        sample = study.plan().members_of(arm)[0].sample()
        weights = pd.Series(np.bincount(sample.indices, sample.weights, len(train)))
        assert (weights.groupby(train).nunique() == 1).all()
        assert weights.nunique() > 1


def test_disjoint_training_sets_share_nothing():
    data = Study(toy_arrays(200), "laptop").data
    parts = data.disjoint(60, count=5)
    assert len({row for part in parts for row in part.train.ids}) == 60 * len(parts) == 180
    assert parts[0].fingerprint == data.subset(60).fingerprint


def test_too_few_groups_are_refused_or_doubted():
    def study(groups):
        return Study(houses().assign(site=np.arange(120) % groups), target="price", group="site")

    with pytest.raises(BootlibError, match="5 are independent"):
        study(5)
    assert "only 2 independent groups" in next(study(10).data.doubts())
