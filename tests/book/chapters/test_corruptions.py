import numpy as np
import pytest
from helpers import toy_arrays

from bootlib.book.chapters import shift


@pytest.mark.parametrize("name", shift.CORRUPTIONS)
def test_corruptions_are_seeded_and_grow(name):
    images = toy_arrays(shape=(28, 28, 1))["x_test"]
    versions = [shift.corrupt(images, name, severity) for severity in shift.SEVERITIES]
    harm = [np.abs(version.astype(int) - images).mean() for version in versions]
    assert (np.diff([0, *harm]) > 0).all()
    np.testing.assert_array_equal(versions[2], shift.corrupt(images, name, 3))
