"""Copy the tables into the built book, where the captions link to them."""

import shutil
from pathlib import Path
from typing import Any

from bootlib.analysis import results


def copy_tables(app: Any, error: Exception | None) -> None:
    copy = Path(app.outdir) / "book" / "results"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(results.root(), copy)


def setup(app: Any) -> dict[str, bool]:
    app.connect("build-finished", copy_tables)
    return {"parallel_read_safe": True}
