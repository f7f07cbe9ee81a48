"""scikit-learn's conventions around our data, samples and learners."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from bootlib.data import targets
from bootlib.members import DEEP, Arm
from bootlib.own import conformal, fitting, saved
from bootlib.own.models import choice
from bootlib.study import settings
from bootlib.study.ensemble import Ensemble, pickled
from bootlib.support import inputs
from bootlib.support.messages import BootlibError

VOTERS = 10_000  # out-of-bag rows for an interval; more would move its coverage by some 0.3 points


class _Ensemble(BaseEstimator):
    def __init__(
        self,
        model: Any = settings.SELF_TUNING,
        scheme: Any = None,
        fraction: float | None = None,
        members: int = 10,
        random_state: int | np.random.RandomState | None = 0,
        *,
        epochs: float | None = None,
        lr: float | None = None,
        weight_decay: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.model = model
        self.scheme = scheme
        self.fraction = fraction
        self.members = members
        self.random_state = random_state
        self.epochs = epochs
        self.lr = lr
        self.weight_decay = weight_decay
        self.n_jobs = n_jobs

    def _fit(self, x: Any, y: np.ndarray, sample_weight: Any, task: str) -> fitting.Fitted:
        arm = Arm(self.scheme, self.fraction, "steps")  # the budget that a report judges
        count, seed = inputs.count("members", self.members), self._seed()
        chosen = choice.read(settings.SELF_TUNING if self.model is None else self.model)
        given = {name: getattr(self, name) for name in ("epochs", "lr", "weight_decay")}
        overrides = {
            name: settings.READERS[name](name, value)
            for name, value in given.items()
            if value is not None
        }
        checked = x if isinstance(x, pd.DataFrame) else _as_array(x, self, least_rows=2)
        check_consistent_length(checked, y)
        validate_data(self, x, skip_check_array=True)
        rows, weights = fitting.weighted_rows(sample_weight, len(y), arm == DEEP and chosen.stacks)
        with _without_flags():
            data = fitting.table(checked.take(rows, axis=0), y[rows], task)

        weights = weights[data.train.positions]
        fitted = fitting.fit(chosen, data, overrides, arm, count, seed, weights, self.n_jobs)
        self._ensemble = Ensemble(data.reader(), fitted.trained, data.classes)
        self._is_named = data.schema.is_named
        self.recipe_ = fitted.recipe
        self.__dict__.pop("oob_score_", None)  # an earlier fit's
        if fitted.score is not None:
            self.oob_score_ = fitted.score
        return fitted

    def _seed(self) -> int:
        """A number is taken as a study's seed, so that both draw the same members."""
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            return int(check_random_state(self.random_state).randint(2**31 - 1))
        return inputs.count("random_state", self.random_state, least=0)

    def predict_members(self, x: Any) -> np.ndarray:
        """Each member's own predictions, to see how far they disagree.

        Parameters
        ----------
        x : DataFrame or array, [rows, columns]

        Returns
        -------
        array, [members, rows, classes] of probabilities, or [members, rows] of numbers

        Examples
        --------
        >>> trees = EnsembleRegressor("tree", members=3).fit([[1], [9]], [10, 90])
        >>> trees.predict_members([[8]]).tolist()
        [[90.0], [90.0], [90.0]]
        """
        check_is_fitted(self)
        if not (isinstance(x, pd.DataFrame) and self._is_named):
            checked = _as_array(x, self, least_rows=1)
            validate_data(self, x, reset=False, skip_check_array=True)
            x = checked
        with _without_flags():
            predictions = self._ensemble.predict_members(x)
        return predictions if is_classifier(self) else predictions[..., 0]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_ensemble")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def __getstate__(self) -> bytes:
        return pickled(super().__getstate__())

    def __setstate__(self, state: bytes) -> None:
        super().__setstate__(saved.state(state))


@contextmanager
def _without_flags() -> Iterator[None]:
    """The remedy for a doubtful column is a study's option, which an estimator lacks."""
    try:
        yield
    except BootlibError as error:
        if " --" not in str(error):
            raise
        raise BootlibError(
            f"{error}\nAn estimator has no such option. In pandas, convert the column to numbers, "
            'to dates or with astype("category"), or leave it out.'
        ) from None


def _as_array(x: Any, owner: BaseEstimator, least_rows: int) -> np.ndarray:
    return check_array(
        x,
        dtype=None,
        ensure_all_finite=False,
        ensure_min_samples=least_rows,
        estimator=owner,
        input_name="X",
    )


class EnsembleClassifier(ClassifierMixin, _Ensemble):
    """A deep or a bagged ensemble for classes, as a scikit-learn estimator.

    It is the ensemble that a study of a table trains at equal steps, but on all the rows given.

    Parameters
    ----------
    model : str, estimator or callable
        As in :class:`Study`: ``mlp``, which tunes itself, ``mlp-64-64`` or other widths, ``tree``,
        ``extra-tree``, ``ridge``, a scikit-learn estimator, a function or class that makes a torch
        model, or ``file.py:name``.
    scheme : str or callable, optional
        How each member's rows are drawn, as in :class:`Arm`. The default is ``full``, the deep
        ensemble, or ``bootstrap`` if a fraction is given.
    fraction : float, optional
        The share of unique rows. The default, 0.632, is the classic bootstrap's.
    members : int
        The number of models.
    random_state : int, RandomState or None
        Decides each member's sample, initialisation and batch order, as a study's ``seed`` does.
    epochs, lr, weight_decay : float, optional
        For a network, as in :class:`Study`. ``mlp`` does not search for what is given.
    n_jobs : int, optional
        Threads for our networks, or processes for other models; -1 is one a core. By default,
        our networks use torch's threads, and other models one process.

    Attributes
    ----------
    classes_ : array
        Your own labels, sorted.
    recipe_ : Recipe
        How the members were trained, with what ``mlp`` chose.
    oob_score_ : float
        Accuracy on the rows that some members left out, by those members. Only if there are any.

    Examples
    --------
    >>> pets = EnsembleClassifier("tree").fit([[1], [2], [8], [9]], ["cat", "cat", "dog", "dog"])
    >>> pets.predict([[0], [10]]).tolist(), pets.predict_proba([[0]]).tolist()
    (['cat', 'dog'], [[1.0, 0.0]])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train every member.

        Parameters
        ----------
        X : DataFrame or array, [rows, columns]
            Numbers, text and dates, with or without gaps.
        y : array, [rows]
            The labels.
        sample_weight : array, [rows], optional
            Each row's weight in the loss. A row of weight 0 is left out.

        Returns
        -------
        self

        Examples
        --------
        >>> EnsembleClassifier("tree").fit([[1], [9]], ["dog", "cat"]).classes_.tolist()
        ['cat', 'dog']
        """
        labels = column_or_1d(y, warn=True)
        if pd.isna(labels).any():
            raise BootlibError("y holds NaN or missing labels. Remove those rows.")
        check_classification_targets(labels)
        classes = self._fit(X, labels, sample_weight, targets.CLASSIFICATION).classes
        self.classes_ = np.array(classes, labels.dtype)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The mean of the members' probabilities.

        Parameters
        ----------
        X : DataFrame or array, [rows, columns]
            A DataFrame's columns are found by their names.

        Returns
        -------
        array, [rows, classes]
            In the order of ``classes_``.

        Examples
        --------
        >>> pets = EnsembleClassifier("tree").fit([[1], [9]], ["dog", "cat"])
        >>> pets.predict_proba([[0]])
        array([[0., 1.]])
        """
        return self.predict_members(X).mean(0)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable labels.

        Parameters
        ----------
        X : DataFrame or array, [rows, columns]

        Returns
        -------
        array, [rows]

        Examples
        --------
        >>> pets = EnsembleClassifier("tree").fit([[1], [9]], ["dog", "cat"])
        >>> pets.predict([[0]]).tolist()
        ['dog']
        """
        numbers = self.predict_proba(X).argmax(1)
        return self.classes_[numbers]


class EnsembleRegressor(RegressorMixin, _Ensemble):
    """A deep or a bagged ensemble for numbers, as a scikit-learn estimator.

    It is the ensemble that a study of a table trains at equal steps, but on all the rows given.

    Parameters
    ----------
    model, scheme, fraction, members, random_state, epochs, lr, weight_decay, n_jobs
        As in :class:`EnsembleClassifier`.

    Attributes
    ----------
    recipe_, oob_score_
        As there too, with R² as the score.

    Examples
    --------
    >>> x = np.linspace(0, 1, 200)[:, None]
    >>> ensemble = EnsembleRegressor("tree", "bootstrap").fit(x, 10 * x[:, 0])
    >>> ensemble.predict([[0.5]]).round()
    array([5.])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train every member.

        Parameters
        ----------
        X : DataFrame or array, [rows, columns]
            Numbers, text and dates, with or without gaps.
        y : array, [rows]
            The numbers to predict.
        sample_weight : array, [rows], optional
            Each row's weight in the loss. A row of weight 0 is left out.

        Returns
        -------
        self

        Examples
        --------
        >>> table = pd.DataFrame({"town": ["Ely", "Bath", None], "area": [50, np.nan, 80]})
        >>> EnsembleRegressor(members=3).fit(table, [100, 300, 200])
        EnsembleRegressor(members=3)
        """
        numbers = column_or_1d(y, dtype=np.float64, warn=True)
        fitted = self._fit(X, numbers, sample_weight, targets.REGRESSION)
        self._drawn, self._errors = fitted.drawn, fitted.errors
        self._held_out_errors = fitted.held_out_errors
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The mean of the members' predictions.

        Parameters
        ----------
        X : DataFrame or array, [rows, columns]
            A DataFrame's columns are found by their names.

        Returns
        -------
        array, [rows]

        Examples
        --------
        >>> EnsembleRegressor("tree").fit([[1], [9]], [10, 90]).predict([[8]])
        array([90.])
        """
        return self.predict_members(X).mean(0)

    def predict_interval(self, x: Any, level: float = 0.9) -> np.ndarray:
        """Intervals for new rows' targets.

        Where the scheme leaves rows out, they are the jackknife+-after-bootstrap (Kim et al.,
        2020). Otherwise they rest on the held-out errors of the search, which only ``mlp`` has.

        Parameters
        ----------
        x : DataFrame or array, [rows, columns]
        level : float
            The share of targets that they should hold, over new rows that are like the old.

        Returns
        -------
        array, [rows, 2]
            The lower and the upper ends.

        Examples
        --------
        >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
        >>> ensemble = EnsembleRegressor("ridge", "bootstrap").fit(x[:, None], 10 * x + noise)
        >>> ensemble.predict_interval([[1]], level=0.95).round()
        array([[ 8., 12.]])
        """
        check_is_fitted(self)
        share = inputs.number(level)
        if not 0 < share < 1:
            raise BootlibError(f"level must be above 0 and below 1, such as 0.9, not {level!r}.")
        out_of_bag = len(self._errors[0])
        _check_enough(out_of_bag or len(self._held_out_errors), share)

        predicted = self.predict_members(x)
        if not out_of_bag:
            return np.transpose(conformal.split(predicted.mean(0), self._held_out_errors, share))
        # The rows are in the order of their hashes, so these are as good as a random sample.
        count = min(out_of_bag, max(VOTERS, math.ceil(100 / (1 - share))))
        voters = np.arange(count) * out_of_bag // count
        errors, drawn = self._errors[:, voters], self._drawn[:, voters]
        zeros = np.zeros(count)  # the errors are predictions of a target of zero
        return np.transpose(
            conformal.jackknife_after_bootstrap(predicted, errors, drawn, zeros, share)
        )


def _check_enough(out_of_bag: int, level: float) -> None:
    if not out_of_bag:
        raise BootlibError(
            "Every member drew every row, so no row is out of bag to measure errors on. Fit with "
            'scheme="bootstrap", or keep this ensemble and calibrate it on held-out rows with '
            "MAPIE's SplitConformalRegressor."
        )
    needed = math.ceil(round(level / (1 - level), 6))
    if out_of_bag < needed:
        raise BootlibError(
            f"level {level:g} needs {needed:,} rows out of bag or held out, and there are "
            f"{out_of_bag:,}. Lower level or fraction, or fit more members or more rows."
        )
