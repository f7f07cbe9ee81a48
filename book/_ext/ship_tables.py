"""Copy the tables into the built book, and link each under a name that says whose it is."""

import re
import shutil
from pathlib import Path
from typing import Any

from bootlib.book.tables import download_name
from bootlib.results import results

LINK = re.compile(r'href="\.\./book/results/(\w+/\w+)/(\w+)\.csv"')


def copy_tables(app: Any, error: Exception | None) -> None:
    copy, downloads = (Path(app.outdir) / "book" / name for name in ("results", "downloads"))
    for folder in (copy, downloads):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(results.root(), copy, ignore=shutil.ignore_patterns("summaries"))
    # A link's `download` attribute would do, but browsers ignore it on file://.
    downloads.mkdir()
    for path in copy.glob("*/*/*.csv"):
        study = path.parent.relative_to(copy).as_posix()
        shutil.copyfile(path, downloads / download_name(study, path.stem))


def link_downloads(app: Any, page: str, template: str, context: dict, doctree: Any) -> None:
    if "body" in context:
        context["body"] = LINK.sub(
            lambda link: f'href="../book/downloads/{download_name(*link.groups())}"',
            context["body"],
        )


def setup(app: Any) -> dict[str, bool]:
    app.connect("html-page-context", link_downloads)
    app.connect("build-finished", copy_tables)
    return {"parallel_read_safe": True}
