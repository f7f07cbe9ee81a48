"""What a report says that the tables do not: the classes, the learner, and what guessing scores.

They are worked out while the data is at hand, and kept in the manifest. Old tables have none.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from bootlib.data.dataset import Dataset, Split
from bootlib.members import Arm
from bootlib.results import compare, metric_terms
from bootlib.results.criteria import CRITERIA
from bootlib.results.intervals import Estimate
from bootlib.results.results import Results

Facts = dict[str, Any]


def of(data: Dataset, predictions: Iterable[tuple[Arm, np.ndarray]], has_variance: bool) -> Facts:
    """`predictions` gives each arm's on the test set."""
    found: Facts = {}
    if data.classes:
        found["class_names"] = [str(label) for label in data.classes]
        found["class_counts"] = np.bincount(data.test.y, minlength=len(data.classes)).tolist()
        found["commonest_class"] = found["class_names"][np.bincount(data.train.y).argmax()]

    guessed = guessing(data, has_variance)
    found["guessing"] = {name: estimate.value for name, estimate in guessed.items()}
    found["arms"] = {}
    for arm, own in predictions:
        scores = _scores(arm, own, data.test)
        names = [name for name in CRITERIA if name in scores]
        beaten = [name for name in names if _beats(name, scores[name], guessed[name])]
        found["arms"][str(arm)] = {"beats_guessing": beaten}
    return found


def guessing(data: Dataset, has_variance: bool) -> compare.Estimates:
    """What one prediction for all scores, by each metric that the test set can give."""
    y = data.train.y
    if data.classes:
        guess = np.bincount(y, minlength=len(data.classes)) / len(y)
    else:
        guess = np.array([y.mean(), y.var()] if has_variance else [y.mean()])
    # Two members that agree, since an interval needs two.
    return _scores("guess", np.tile(guess, (2, len(data.test), 1)), data.test)


def _scores(arm: object, predictions: np.ndarray, tested: Split) -> compare.Estimates:
    terms = partial(metric_terms.deciding_terms, folds=tested.folds)
    return compare.estimates(arm, predictions, tested.y, terms, units=tested.units)


def _beats(metric: str, own: Estimate, guessed: Estimate) -> bool:
    """Whether the whole paired interval is a gain."""
    difference = (own - guessed).summary()
    return all(CRITERIA[metric].better * difference[end] > 0 for end in ("low", "high"))


def held(results: Results) -> Facts:
    return results.manifest.get("facts", {})


def beats_guessing(results: Results, arm: Arm, metric: str) -> bool:
    """An arm whose tables do not say is given the benefit of the doubt."""
    own = held(results).get("arms", {}).get(str(arm))
    return own is None or metric in own["beats_guessing"]
