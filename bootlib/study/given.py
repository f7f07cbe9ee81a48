"""The one place that looks at what a study was given, and so the one that loads `own`."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bootlib.data import sources
from bootlib.data.dataset import Dataset
from bootlib.study.learners import Model


def data(
    dataset: object,
    side: int | None = None,
    task: str | None = None,
    table: Mapping[str, Any] | None = None,
    any_size: bool = False,
) -> Dataset:
    """The whole data set. `side` resizes every image, and `table` says how to read a table.

    With `any_size` the images are for a backbone, and a folder's are not yet decoded.
    """
    table = table or {}
    source = sources.find(dataset, has_target="target" in table)
    if not source.is_table:
        source.refuse(table)
        return sources.images(source, side, task, any_size)
    from bootlib.own.tables.sources import load

    return load(source, side, task, table)


def backbone(name: str, folder: Path, device: str) -> Callable[[Dataset], Dataset]:
    """From images to the table of their embeddings."""
    from bootlib.own.tables.backbones import Backbone

    return Backbone(name, folder, device).table


def model(chosen: Any) -> Model:
    if isinstance(chosen, str) and re.fullmatch(r"lenet|fastnet|(cnn|wrn)[-\d]+", chosen):
        return Model(chosen)
    from bootlib.own.models import choice

    return choice.read(chosen)
