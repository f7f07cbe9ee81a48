"""The forms in which an estimator may get its inputs: as the user has them, or made ready by us."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bootlib.data.dataset import Dataset
from bootlib.own.models import clones
from bootlib.own.models.features import Features
from bootlib.own.tables.columns import CATEGORIES
from bootlib.own.tables.table import Table
from bootlib.own.tables.tabular import MAX_CATEGORIES

OWN_PREPROCESSING = ("ColumnTransformer", "Encoder", "Imputer")  # how such steps' names end
MATRIX = "the encoded matrix"


@dataclass(frozen=True)
class Form:
    title: str
    encode: Callable[[Any], Any]
    takes_own: bool = False  # whether `encode` starts from a split's `own`, or from its `x`
    medians: pd.Series | None = None  # for new rows with gaps, if the estimator refuses those

    def of(self, rows: Any) -> Any:
        return self.encode(rows.own if self.takes_own else rows.x)

    def by_split(self, data: Dataset) -> dict[str, Any]:
        return {name: self.of(split) for name, split in data.splits.items()}

    def filled(self, own: Any) -> Any:
        table = pd.DataFrame(own).fillna(self.medians)
        return table if isinstance(own, pd.DataFrame) else table.to_numpy()


def takes_columns(estimator: Any) -> bool:
    """One that selects, encodes or fills columns itself would misread our encoded matrix."""
    return any(type(part).__name__.endswith(OWN_PREPROCESSING) for part in clones.parts(estimator))


def offered(data: Table, estimator: Any) -> Iterator[Form]:
    """In the order in which they are tried. In all, each of the user's columns keeps its place."""
    x, own = data.train.x, data.train.own
    names = list(data.schema.own_names or x)
    if takes_columns(estimator):
        yield Form("your own columns", _untouched, True)
        declared = _categories(x, data.schema.declared_categories)
        yield Form("numbers and text, with dates as days", partial(_typed, names, declared))
        return
    yield Form("your own columns", _untouched, True, pd.DataFrame(own).median(numeric_only=True))
    typed = partial(_typed, names, _categories(x, x.select_dtypes(exclude="number")))
    yield Form("text as categories, and dates as days", typed, False, x.median(numeric_only=True))
    features = Features(x, standardise=False)
    yield Form(MATRIX, partial(_in_place, features, _sources(x, names, features.count)))


def matrix(x: Any, dtype: type | None = None) -> Form:
    """As our own models take it, with the numbers first."""
    return Form(MATRIX, partial(_encoded, Features(x, standardise=False), dtype))


def with_codes_as_text(data: Table, rows: Any) -> Any:
    """These rows, with each category that could pass for a number made a word.

    Only an estimator that can fit these takes categories as categories. None if there are none.
    """
    names = [name for name, kind in data.schema.kinds.items() if kind == CATEGORIES]
    if not isinstance(rows, pd.DataFrame):
        return np.full(rows.shape, "code") if names else None
    words = {}
    for label in rows:
        if str(label) in names:
            column = rows[label].astype("category")
            if pd.to_numeric(pd.Series(column.cat.categories), errors="coerce").notna().all():
                words[label] = column.cat.rename_categories(lambda code: f"code {code}")
    if not words:
        return None
    return pd.DataFrame({label: words.get(label, rows[label]) for label in rows})


def _categories(x: pd.DataFrame, names: Iterable[str]) -> dict[str, pd.Index]:
    return {name: x[name].astype("category").cat.categories for name in names}


def _typed(names: list[str], categories: dict[str, pd.Index], x: pd.DataFrame) -> pd.DataFrame:
    """All rows get the training rows' codes, which boosters go by. A new category is a gap."""
    table = x.reindex(columns=names)
    for name, known in categories.items():
        table[name] = pd.Categorical.from_codes(known.get_indexer(x[name]), known)
    return table


def _sources(x: pd.DataFrame, names: list[str], count: int) -> list[int]:
    """The matrix's columns: first one for each of the user's, and then the other indicators.

    `count`, which is past the last, stands for an empty column.
    """
    numeric = list(x.select_dtypes("number"))
    starts = {name: place for place, name in enumerate(numeric)}
    place = len(numeric) + int(x[numeric].isna().any().sum())
    for name in x.columns.drop(numeric):
        starts[name] = place
        place += min(x[name].nunique(dropna=False), MAX_CATEGORIES)
    first = [starts.get(name, count) for name in names]
    return first + sorted(set(range(count)).difference(first))


def _in_place(features: Features, sources: list[int], x: pd.DataFrame) -> Any:
    encoded, zeros = features.unscaled(x), np.zeros((len(x), 1))
    if sparse.issparse(encoded):
        return sparse.hstack([encoded, zeros], format="csr")[:, sources]
    return np.hstack([encoded, zeros])[:, sources]


def _encoded(features: Features, dtype: type | None, x: Any) -> Any:
    encoded = features.unscaled(x)
    return encoded.astype(dtype) if dtype else encoded


def _untouched(own: Any) -> Any:
    return own
