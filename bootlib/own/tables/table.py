"""A data set whose examples are a table's rows."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from bootlib.data import new_inputs
from bootlib.data.dataset import Dataset, Examples, Reader, Split
from bootlib.own.tables import columns
from bootlib.own.tables.schema import Schema
from bootlib.support.messages import counted, naming, say, some, warn


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Dataset):
    schema: Schema

    is_table = True
    noun = "row"

    @property
    def image_bytes(self) -> int:
        return 0

    def _digest(self) -> Any:
        """A row's hash takes its numbers first, wherever they stand."""
        digest = super()._digest()
        digest.update(bytes(dtype.kind == "f" for dtype in self.train.x.dtypes))
        return digest

    def _inputs(self, split: Split) -> np.ndarray:
        return split.contents

    def reader(self) -> Reader:
        return TableReader(self.schema, columns.categories(self.train.x))

    def few(self, count: int) -> Self:
        """All of it, since its width depends on the categories in every row."""
        return self

    def doubts_about_training(self) -> Iterator[str]:
        yield from super().doubts_about_training()
        train, test = self.train, self.test
        yield from columns.new_categories(columns.categories(train.x), test.x)
        if train.groups is not None and test.groups is not None:  # noqa: SIM102
            if shared := len(np.intersect1d(train.groups, test.groups)):
                yield f"The training and test sets share {counted(shared, 'group')}."

    def facts(self, path: str | None, has_usual_recipe: bool) -> dict[str, Any]:
        options = self.schema.options
        found: dict[str, Any] = {"dropped": [str(name) for name in options.drop]}
        if self.test.groups is not None and self.train.groups is not None:
            found["has_groups"] = True
            found["group"] = str(options.group)
            found["groups"] = len(np.union1d(self.train.groups, self.test.groups))
            found["test_groups"] = len(np.unique(self.test.groups))
        if has_usual_recipe and self.target:  # then an estimator can stand for the study
            found["table"] = {"path": path, "options": self._reading()}
        return found

    def _reading(self) -> dict[str, Any]:
        """The arguments with which `read_table` gives this study's features and targets."""
        options = self.schema.options
        groups = [] if options.group is None else [options.group]
        drop = [str(name) for name in [*options.drop, *groups]]
        settings = {"target": self.target, "task": self.task, "drop": drop}
        for name in ("categorical", "decimal", "encoding", "separator", "date_format", "time"):
            settings[name] = getattr(options, name)
        return {name: value for name, value in settings.items() if value}


@dataclass(frozen=True)
class TableReader:
    schema: Schema
    categories: dict[str, Any]  # of the training rows, by column

    def read(self, source: Any) -> Examples:
        source = new_inputs.opened(source)
        with naming(source) if isinstance(source, Path) else nullcontext():
            sheet = self.schema.sheet(source)
            x, own = self.schema.rows(sheet)
        for sentence in columns.new_categories(self.categories, x):
            warn(sentence)
        if sheet.unused:
            say(f"Not used: {', '.join(sheet.unused)}.")
        is_empty = ~np.isin(np.arange(len(sheet.ids)), sheet.table.index)
        if is_empty.any():
            rows = some(np.flatnonzero(is_empty))
            warn(
                f"There is no prediction for {counted(is_empty.sum(), 'row')} without data: {rows}."
            )
        return Examples(x, sheet.ids, own, is_empty)
