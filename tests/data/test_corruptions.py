import numpy as np
import pytest
from helpers import toy_arrays

from bootlib.data import corruptions


@pytest.mark.parametrize("name", corruptions.CORRUPTIONS)
def test_corruptions_are_seeded_and_grow(name):
    images = toy_arrays(shape=(28, 28, 1))["x_test"]
    versions = [corruptions.corrupt(images, name, severity) for severity in corruptions.SEVERITIES]
    harm = [np.abs(version.astype(int) - images).mean() for version in versions]
    assert (np.diff([0, *harm]) > 0).all()
    np.testing.assert_array_equal(versions[2], corruptions.corrupt(images, name, 3))
