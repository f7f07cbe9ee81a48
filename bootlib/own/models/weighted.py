"""A member whose rows have weights of their own, beside those that its scheme gives them."""

from dataclasses import dataclass, field

import numpy as np

from bootlib.members import Member
from bootlib.sampling import Sample


@dataclass(frozen=True)
class Weighted(Member):
    """It is never stored, since its key does not cover the weights."""

    weights: np.ndarray = field(kw_only=True, compare=False, repr=False)  # 0 leaves a row out

    def sample(self) -> Sample:
        drawn = super().sample()
        weights = drawn.weights * self.weights[drawn.indices]
        return Sample(drawn.indices[weights > 0], weights[weights > 0])
