"""A trained arm, for predicting on new inputs."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from bootlib.analysis import regression
from bootlib.data import new_inputs
from bootlib.data.dataset import Split
from bootlib.jobs import learners
from bootlib.jobs.plan import Plan
from bootlib.learners.interface import Learner
from bootlib.members import Arm
from bootlib.messages import BootlibError

CHECKED_EXAMPLES = 32
TOLERANCE = 0.02  # of the outputs' range: a GPU rounds differently


class Ensemble:
    """A trained arm, as :meth:`Study.ensemble` returns it.

    Each method takes ``x`` in the form that the study's data had: an array, a tensor, a DataFrame,
    or the path of a table, an image or a folder. A table's columns are found by their names.
    An empty row of a file keeps its place, with NaN for a number and None for a label.

    Attributes
    ----------
    classes : array
        Your own labels, in the order of the probabilities' columns. Empty in regression.

    Examples
    --------
    >>> x = np.linspace(0, 1, 200)[:, None]
    >>> study = Study({"x_train": x, "y_train": 10 * x[:, 0]}, model="tree", workers=1)
    >>> study.ensemble(Arm("bootstrap")).predict([[0.5]]).round()
    array([5.])
    """

    def __init__(self, plan: Plan, arm: Arm, device: str, side: int | None) -> None:
        self._plan = plan
        self._arm = arm
        self._device = device
        self._side = side
        self.classes = np.array(plan.data.classes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Ensemble, (self._plan, self._arm, self._device, self._side)  # the store has the rest

    def predict(self, x: Any) -> np.ndarray:
        """The ensemble's answers.

        Parameters
        ----------
        x : array, DataFrame, str or Path

        Returns
        -------
        array, [examples]
            The most probable of your own labels, or the mean in your target's units.

        Examples
        --------
        >>> pets.predict([[0.1], [0.9]]).tolist()  # `pets` tells cats below 0.5 from dogs
        ['cat', 'dog']
        """
        mean = self._run(x).mean(0)
        return self._most_probable(mean) if len(self.classes) else mean[:, 0]

    def predict_proba(self, x: Any) -> np.ndarray:
        """The mean of the members' probabilities.

        Parameters
        ----------
        x : array, DataFrame, str or Path

        Returns
        -------
        array, [examples, classes]

        Examples
        --------
        >>> pets.predict_proba([[0.1]])
        array([[1., 0.]])
        """
        if not len(self.classes):
            raise BootlibError("This ensemble predicts numbers. Use predict, or predict_members.")
        return self._run(x).mean(0)

    def predict_members(self, x: Any) -> np.ndarray:
        """Each member's own predictions.

        Parameters
        ----------
        x : array, DataFrame, str or Path

        Returns
        -------
        array, [members, examples, outputs]
            Probabilities or, in regression, the mean and, with ``variance=True``, the variance.

        Examples
        --------
        >>> pets.predict_members([[0.1]]).shape
        (10, 1, 2)
        """
        return self._run(x)

    def table(self, x: Any = None) -> dict[str, np.ndarray]:
        """The columns that `bootlib predict` writes. Without `x`, for the stored test set."""
        data = self._plan.data
        if x is None:
            order = np.argsort(data.test.ids, kind="stable")
            ids, predictions = data.test.ids[order], self._plan.predictions(self._arm)[:, order]
        else:
            examples = new_inputs.read(x, data, self._side)
            ids, predictions = examples.ids, self._of_members(examples)
        is_file = ids.dtype.kind == "U" and data.noun == "image"
        columns = {"file" if is_file else "row": ids}
        if x is None:
            y = data.test.y[order]
            columns["target"] = self.classes[y] if data.classes else y

        if data.classes:
            probs = predictions.mean(0)
            columns["prediction"] = self._most_probable(probs)
            for label, column in zip(self.classes, probs.T, strict=True):
                columns[f"p({label})"] = column
        else:
            columns["prediction"], variance = regression.mean_and_variance(predictions)
            columns["deviation" if predictions.shape[2] == 2 else "spread"] = np.sqrt(variance)
        return columns

    def _run(self, x: Any) -> np.ndarray:
        return self._of_members(new_inputs.read(x, self._plan.data, self._side))

    def _of_members(self, examples: new_inputs.Examples) -> np.ndarray:
        predictions = np.array([predict(self._input(examples)) for predict in self._members])
        if examples.is_empty is None or not examples.is_empty.any():
            return predictions
        members, _, width = predictions.shape
        for_every_row = np.full((members, len(examples.ids), width), np.nan)
        for_every_row[:, ~examples.is_empty] = predictions
        return for_every_row

    def _most_probable(self, probs: np.ndarray) -> np.ndarray:
        labels = self.classes[probs.argmax(1)]
        is_empty = np.isnan(probs[:, 0])
        if is_empty.any():
            labels = labels.astype(object)
            labels[is_empty] = None
        return labels

    def _input(self, examples: new_inputs.Examples | Split) -> Any:
        return examples.own if getattr(self._learner, "takes_own", False) else examples.x

    @cached_property
    def _learner(self) -> Learner:
        return learners.of(self._plan, self._device)

    @cached_property
    def _members(self) -> list[Callable[[Any], np.ndarray]]:
        """Each is checked against its stored predictions before it is trusted."""
        plan = self._plan
        known = plan.data.test[:CHECKED_EXAMPLES]
        revived = []
        for member, stored in zip(plan.members_of(self._arm), plan.stored(self._arm), strict=True):
            forward = self._learner.revive(member, stored.arrays)
            expected = stored.outputs("test")
            allowed = TOLERANCE * np.ptp(expected) + 1e-6 * np.abs(expected).max()
            found = forward(self._input(known))
            if np.abs(found - expected[:CHECKED_EXAMPLES]).max() > allowed:
                raise BootlibError(
                    f"{member} no longer gives its stored predictions. The model or a library has "
                    f"changed since it was trained (with {stored.record['versions']}), or it "
                    "draws unseeded random numbers. Train it again in another store."
                )
            revived.append(_composed(stored.as_predictions, forward))
        return revived


def _composed(second: Callable[[Any], Any], first: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: second(first(x))
