"""A table, or flattened images, as a matrix of numbers. Fitted on the training rows alone."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bootlib.data.targets import is_constant
from bootlib.own.tables.tabular import MAX_CATEGORIES

BLOCK_CELLS = 1_000_000  # one-hot columns can be a hundred times their table's size
VAST_CELLS = 12_500_000


class Features:
    """Gaps get the column's median and an indicator, and categories are one-hot."""

    def __init__(self, train: Any, standardise: bool) -> None:
        self.encoder, self.medians = None, None
        if isinstance(train, pd.DataFrame) and not _is_complete_numbers(train):
            self.encoder = _encoder(train)
            matrix = self.encoder.fit_transform(train)
        else:
            if isinstance(train, pd.DataFrame):
                self.medians = train.median()  # test rows may have gaps where no training row has
            matrix = self.unscaled(train)
        self.count = matrix.shape[1]
        self.mean: Any = 0.0
        self.deviation: Any = 1.0
        if standardise:
            parts = blocks(self.count, len(train)) if self.encoder else [slice(None)]
            scales = [_scale(dense(matrix[:, columns])) for columns in parts]
            self.mean, self.deviation = map(np.concatenate, zip(*scales, strict=True))

    def __call__(self, x: Any) -> np.ndarray:
        """Saved estimators of format 1 hold this object as their form's `encode`."""
        return self.scaled(self.unscaled(x))

    def scaled(self, matrix: Any) -> np.ndarray:
        return (dense(matrix) - self.mean) / self.deviation

    def unscaled(self, x: Any) -> Any:
        """Sparse, if it is mostly zeros."""
        if not len(x):
            return np.empty((0, self.count))
        if self.encoder:
            matrix = self.encoder.transform(x)
            return matrix.to_numpy() if isinstance(matrix, pd.DataFrame) else matrix
        if self.medians is None:
            return x.reshape(len(x), -1).astype(np.float32) / 255
        matrix = x.to_numpy()
        return np.where(np.isnan(matrix), self.medians.to_numpy(), matrix)


def dense(matrix: Any) -> Any:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def is_vast(matrix: Any) -> bool:
    """Whether it is sparse, and would take over 100 MB if it were not."""
    return hasattr(matrix, "toarray") and math.prod(matrix.shape) > VAST_CELLS


def blocks(length: int, width: int) -> Iterator[slice]:
    step = BLOCK_CELLS // max(width, 1) + 1
    return (slice(start, start + step) for start in range(0, length, step))


def _scale(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and deviation."""
    is_indicator = np.isin(matrix, (0, 1)).all(0)  # scaled, a rare one would be huge
    return matrix.mean(0), np.where(is_indicator | is_constant(matrix), 1, matrix.std(0))


def _is_complete_numbers(table: pd.DataFrame) -> bool:
    """Then there is nothing to encode, and scikit-learn need not even be imported."""
    return all(dtype.kind == "f" for dtype in table.dtypes) and not table.isna().any(axis=None)


def _encoder(train: pd.DataFrame) -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import OneHotEncoder

    numeric = list(train.select_dtypes("number"))
    categorical = [name for name in train if name not in numeric]
    fill = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    one_hot = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=MAX_CATEGORIES)
    encoder = make_column_transformer((fill, numeric), (one_hot, categorical))
    return encoder.set_output(transform="default")  # whatever the user has configured
