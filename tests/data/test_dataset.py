import numpy as np
from helpers import toy_arrays

from bootlib.study import given


def test_any_row_order_gives_the_same_subsets():
    arrays = toy_arrays(90)
    order = np.random.default_rng(0).permutation(90)
    shuffled = arrays | {"x_train": arrays["x_train"][order], "y_train": arrays["y_train"][order]}
    first, second = (given.data(each).subset(30, 9) for each in (arrays, shuffled))
    np.testing.assert_array_equal(first.train.x, second.train.x)
    assert first.fingerprint == second.fingerprint
    for name in arrays:  # one changed value anywhere shows
        changed = arrays | {name: arrays[name].copy()}
        changed[name].flat[0] += 1
        assert given.data(changed).fingerprint != given.data(arrays).fingerprint


def test_subsets_keep_the_balance_and_validation_stays_out():
    arrays = toy_arrays(200) | {"y_train": np.repeat([0, 1, 2], [120, 60, 20])}
    data = given.data(arrays).subset(50, validation=20)
    assert list(np.bincount(data.train.y)) == [30, 15, 5]
    assert np.abs(np.bincount(data.validation.y) - [12, 6, 2]).max() <= 1
    everything = given.data(arrays).subset(None, validation=20)
    assert (
        len({image.tobytes() for image in (*everything.train.x, *everything.validation.x)}) == 200
    )
    assert len(everything.train) == 180


def test_label_noise_moves_exactly_its_share():
    data = given.data(toy_arrays(200))
    noisy = data.with_label_noise(0.4, 0)
    assert (noisy.train.y != data.train.y).sum() == 80
    np.testing.assert_array_equal(noisy.test.y, data.test.y)
