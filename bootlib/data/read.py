"""A table's features and targets, as a study reads them, for use outside one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from bootlib import inputs
from bootlib.data import tabular, targets
from bootlib.data.assemble import assemble
from bootlib.messages import naming


def read_table(
    table: str | Path | pd.DataFrame,
    target: str,
    *,
    task: str | None = None,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    date_format: str | None = None,
    time: str | None = None,
) -> tuple[pd.DataFrame, pd.Series]:
    r"""Read a table as a :class:`Study` does, to fit an estimator on all of its rows.

    Parameters
    ----------
    table : str, Path or DataFrame
        A CSV, Excel or Parquet file, or a DataFrame.
    target : str
        The column to predict. Rows that lack it are left out.
    task, drop, categorical, decimal, encoding, separator, date_format : optional
        As in :class:`Study`.
    time : str, optional
        A column of dates or numbers to put the rows in the order of. By default they keep theirs.

    Returns
    -------
    x : DataFrame
        The other columns, with their names, in their order.
    y : Series
        The classes or the numbers. Both are indexed by the rows' labels or, in a CSV or a
        workbook, their positions under the header, from 0.

    Examples
    --------
    >>> path = scratch / "pets.csv"
    >>> _ = path.write_text("name;kg;pet\nTom;4,5;cat\nRex;30; dog\nBo;9;\nFido;12;dog\n")
    >>> x, y = read_table(path, "pet", drop=["name"], decimal=",")
    >>> x.kg.tolist(), y.to_dict()
    ([4.5, 30.0, 12.0], {0: 'cat', 1: 'dog', 3: 'dog'})
    """
    if task is not None:
        task = inputs.choice("task", task, targets.TASKS)
    options = tabular.Options(
        target=target,
        drop=drop,
        categorical=categorical,
        decimal=decimal,
        encoding=encoding,
        separator=separator,
        date_format=date_format,
        time=time,
    )
    with naming("The DataFrame" if isinstance(table, pd.DataFrame) else table):
        data = assemble("your table", tabular.read(table, options), None, task, tested=False)
    rows = data.train[data.train.given_order()]
    y = rows.y
    if data.classes:
        labels = np.array(data.classes)
        # scikit-learn takes no labels but numbers and strings.
        y = (labels.astype(str) if labels.dtype == object else labels)[y]
    index = pd.Index(rows.ids)
    return rows.own.set_axis(index), pd.Series(y, index, name=data.target)
