"""What a worker needs of a learner, be it a network, a batch of small ones or an estimator."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from bootlib.members import Member

Arrays = dict[str, np.ndarray]


class Fit(NamedTuple):
    """A trained member."""

    outputs: Arrays  # [examples, outputs], by split
    weights: Arrays


class Training(Protocol):
    """Some members in training. Each list has an item for each of them."""

    step: int

    def steps(self) -> Iterator[int]:
        """Take the remaining steps, and yield after each."""

    def states(self) -> list[Arrays]: ...

    def restore(self, states: list[Arrays]) -> None: ...

    def fits(self) -> list[Fit]: ...


class Learner(Protocol):
    together: int  # the most members that it trains at once
    output_kind: str  # `logits`, `probs` or `moments`: a mean and perhaps a variance
    device_name: str  # empty for the CPU
    precision: str

    def start(self, members: list[Member]) -> Training: ...

    def revive(self, member: Member, weights: Arrays) -> Callable[[Any], np.ndarray]:
        """A stored member, as a function from new inputs to its outputs.

        Those are some rows' `x`, or their `own` if the learner has a true `takes_own`.
        """
