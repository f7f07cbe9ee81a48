"""A trained arm, for predicting on new inputs."""

import sys
from collections.abc import Sequence
from typing import Any

import cloudpickle
import numpy as np

from bootlib.data.dataset import Examples, Reader
from bootlib.study.learners import USER_MODULE, Trained
from bootlib.support.messages import BootlibError


class Ensemble:
    """A trained arm, as :meth:`Study.ensemble` returns it.

    Each method takes ``x`` in the form that the study's data had: an array, a tensor, a DataFrame,
    or the path of a table, an image or a folder. A table's columns are found by their names.
    An empty row of a file keeps its place, with NaN for a number and None for a label.
    It pickles, and then needs neither the study's data nor its store.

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

    def __init__(self, reader: Reader, trained: Trained, classes: Sequence[Any]) -> None:
        self.reader = reader
        self.trained = trained
        self.classes = np.array(classes)

    def __getstate__(self) -> bytes:
        return pickled(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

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
        mean = self.predict_members(x).mean(0)
        return most_probable(mean, self.classes) if len(self.classes) else mean[:, 0]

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
        return self.predict_members(x).mean(0)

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
        return self.of_examples(self.reader.read(x))

    def of_examples(self, examples: Examples) -> np.ndarray:
        predictions = self.trained.predict(examples)
        if examples.is_empty is None or not examples.is_empty.any():
            return predictions
        members, _, width = predictions.shape
        for_every_row = np.full((members, len(examples.ids), width), np.nan)
        for_every_row[:, ~examples.is_empty] = predictions
        return for_every_row


def most_probable(probs: np.ndarray, classes: np.ndarray) -> np.ndarray:
    labels = classes[probs.argmax(1)]
    is_empty = np.isnan(probs[:, 0])
    if is_empty.any():
        labels = labels.astype(object)
        labels[is_empty] = None
    return labels


def pickled(state: object) -> bytes:
    """A model or a scheme from a script or a notebook goes whole, as it cannot be imported."""
    if model_file := sys.modules.get(USER_MODULE):
        cloudpickle.register_pickle_by_value(model_file)
    return cloudpickle.dumps(state)
