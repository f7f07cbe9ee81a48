"""Members that are scikit-learn estimators. Each is a clone with seeds of its own."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

from bootlib import sampling
from bootlib.data.dataset import Dataset
from bootlib.data.targets import CLASSIFICATION, REGRESSION
from bootlib.learners import clones, forms, user_code
from bootlib.learners.interface import Arrays, Fit
from bootlib.members import Member
from bootlib.messages import BootlibError

# For each task. Ridge regression gives no probabilities, so its penalty goes on a logistic model.
NAMED = {
    "tree": {CLASSIFICATION: DecisionTreeClassifier(), REGRESSION: DecisionTreeRegressor()},
    "extra-tree": {CLASSIFICATION: ExtraTreeClassifier(), REGRESSION: ExtraTreeRegressor()},
    "ridge": {
        CLASSIFICATION: make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        REGRESSION: make_pipeline(StandardScaler(), Ridge()),
    },
}


def task_of(estimator: Any) -> str | None:
    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    if is_classifier(estimator):
        return CLASSIFICATION
    return REGRESSION if is_regressor(estimator) else None


def check_weights(name: str, estimator: Any, member: Member) -> None:
    if (member.sample().weights != 1).any() and not clones.weight_parameter(estimator):
        raise BootlibError(
            f"{member.arm} weights the rows, and model {name} takes no sample_weight. "
            "Use the scheme bootstrap or subsample."
        )


@dataclass(frozen=True)
class Fitted:
    """A trained member. It pickles, and holds no rows but those that the estimator keeps."""

    name: str
    form: forms.Form
    clone: clones.Clone

    def predict(self, x: Any) -> np.ndarray:
        """Probabilities [examples, classes], or means [examples, 1].

        `x` is some rows' `own` if the learner takes that, and otherwise their `x`.
        """
        return self.predict_encoded(self.encode(x))

    def encode(self, x: Any) -> Any:
        return self.form.encode(x)

    def predict_encoded(self, encoded: Any) -> np.ndarray:
        with user_code.blamed(f"model {self.name} failed to predict"):
            try:
                return self.clone.predict(encoded)
            except ValueError:
                if self.form.medians is None or not pd.isna(np.asarray(encoded)).any():
                    raise
                return self.clone.predict(self.form.filled(encoded))


class Estimators:
    """The first fit decides the form of the inputs: the first one that the estimator can take.

    `tell` hears of it, if that is not the user's own columns.
    """

    together = 1
    device_name = ""
    precision = "float64"

    def __init__(
        self,
        data: Dataset,
        name: str,
        estimator: Any,
        offer_own: bool = True,
        tell: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.data = data
        self.name = name
        self.estimator = estimator
        self.offer_own = offer_own and name not in NAMED
        self.tell = tell
        self.output_kind = "probs" if data.classes else "moments"
        self._form: forms.Form | None = None
        self._x: dict[str, Any] = {}  # in that form, by split

    @property
    def form(self) -> forms.Form:
        if self._form is None:
            every_row = sampling.draw(len(self.data.train), "full", 1, seed=0)
            self._choose_form(every_row, seed=0, what="the training rows")
        assert self._form
        return self._form

    @property
    def takes_own(self) -> bool:
        return self.offer_own and self.data.is_table and self.form.takes_own

    def start(self, members: list[Member]) -> "Fitting":
        return Fitting(self, members)

    def revive(self, member: Member, weights: Arrays) -> Callable[[Any], np.ndarray]:
        """By fitting it again: a stored estimator would be a pickle, which runs code when read."""
        return self.fit(member).predict

    def fit(self, member: Member) -> Fitted:
        sample, seed = member.sample(), member.stream("init")
        # A bag of one class never reaches the estimator, so it shows nothing.
        if self._form is None and np.ptp(self.data.train.y[sample.indices]):
            clone = self._choose_form(sample, seed, str(member))
            return Fitted(self.name, self.form, clone)
        form = self.form
        with user_code.blamed(f"model {self.name} failed on {member}"):
            return Fitted(self.name, form, self._clone(self._x["train"], sample, seed))

    def outputs_of(self, member: Member) -> Arrays:
        """By split."""
        fitted = self.fit(member)
        return {split: fitted.predict_encoded(x) for split, x in self._x.items()}

    def _clone(self, x: Any, sample: sampling.Sample, seed: int) -> clones.Clone:
        return clones.fit(self.estimator, x, self.data.train.y, self.data.classes, sample, seed)

    def _choose_form(self, sample: sampling.Sample, seed: int, what: str) -> clones.Clone:
        faults: dict[str, str] = {}  # the title of the first form with each error
        for form in forms.offered(self.data, self.estimator, self.offer_own):
            x = {name: form.of(split) for name, split in self.data.splits.items()}
            try:
                with user_code.blamed(""):
                    clone = self._trial(form, x, sample, seed)
            except user_code.Fault as fault:
                faults.setdefault(fault.cause, form.title)
                continue
            for cause, title in faults.items():
                reason = textwrap.shorten(cause.splitlines()[0], 120, placeholder=" …")
                self.tell(f"model {self.name} gets {form.title}, since {title} gave {reason}")
            self._form, self._x = form, x
            return clone
        first, *others = faults
        lines = [first, *(f"And on {faults[cause]}: {cause}" for cause in others)]
        raise BootlibError(f"model {self.name} failed on {what}: " + "\n".join(lines))

    def _trial(
        self, form: forms.Form, x: dict[str, Any], sample: sampling.Sample, seed: int
    ) -> clones.Clone:
        """It predicts on every row, so that the choice does not depend on the sample."""
        if form.takes_own and not forms.takes_columns(self.estimator):
            worded = forms.with_codes_as_text(self.data)
            if worded is not None:
                self._clone(worded, sample, seed)
        clone = self._clone(x["train"], sample, seed)
        for rows in x.values():
            clone.predict(rows)
        return clone


class Fitting:
    """An estimator fits in one go, so there are no steps to keep."""

    step = 0

    def __init__(self, learner: Estimators, members: list[Member]) -> None:
        self.learner = learner
        self.members = members

    def steps(self) -> Iterator[int]:
        return iter(())

    def states(self) -> list[Arrays]:
        return [{} for _ in self.members]

    def restore(self, states: list[Arrays]) -> None:
        pass

    def fits(self) -> list[Fit]:
        return [Fit(self.learner.outputs_of(member), weights={}) for member in self.members]
