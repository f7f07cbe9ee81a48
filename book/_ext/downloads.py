"""Offer a Markdown page with code as a notebook. The theme does so only beside launch buttons."""

from pathlib import Path
from typing import Any

import jupytext


def offer_notebook(app: Any, page: str, template: str, context: dict, doctree: Any) -> None:
    if "kernelspec" in app.env.metadata.get(page, {}) and context["page_source_suffix"] == ".md":
        copy = Path(app.outdir) / "_sources" / f"{page}.ipynb"
        copy.parent.mkdir(parents=True, exist_ok=True)
        jupytext.write(jupytext.read(app.env.doc2path(page)), copy)
        context["ipynb_source"] = f"{page}.ipynb"


def setup(app: Any) -> dict[str, bool]:
    app.connect("html-page-context", offer_notebook)
    return {"parallel_read_safe": True}
