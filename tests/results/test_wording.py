from decimal import Decimal

import numpy as np
import pytest

from bootlib.results.wording import number, rounded


@pytest.mark.parametrize("digits", [1, 2, 3])
def test_halfway_values_are_rounded_and_signed_as_they_are_shown(digits):
    for value in np.arange(-95, 100, 10) / 10 ** (digits + 1):
        exact = round(Decimal(value), digits)
        assert rounded(value, digits) == float(exact)
        shown = number(value, digits, signed=True).replace("−", "-")
        assert Decimal(shown) == exact
        assert (shown[0] in "+-") == (exact != 0)
