"""Run every page on each build: Sphinx cannot see that the library or the tables changed."""

from typing import Any

import joblib


def run_pages_side_by_side(app: Any) -> None:
    app.parallel = min(joblib.cpu_count(), 4)  # jupyter-book has no flag for it
    # These two do nothing while pages are read, but do not say so.
    for name in {"sphinx_multitoc_numbering", "sphinx-mathjax-offline"} & set(app.extensions):
        app.extensions[name].parallel_read_safe = True


def setup(app: Any) -> dict[str, bool]:
    app.connect("builder-inited", run_pages_side_by_side)
    app.connect("env-get-outdated", lambda app, env, *changes: list(env.found_docs))
    return {"parallel_read_safe": True}
