"""What the notebooks call: checked parameters in, figures and sentences out. Needs IPython."""

import ast
import html
import io
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import HTML, Image, display
from matplotlib.figure import Figure

from bootlib import beyond, inputs, report, results, sources
from bootlib.inputs import BootlibError
from bootlib.results import Results
from bootlib.study import Study

ALL = sources.PAPER


def check_parameters() -> None:
    """Refuse a misspelt parameter, which papermill only warns about. Call it in the cell after them."""
    cells = get_ipython().user_ns["In"]
    if cells[-2].startswith("# Parameters\n"):  # papermill's cell, which follows the notebook's own
        declared, given = (_assigned(cell) for cell in cells[-3:-1])
        if unknown := [name for name in given if name not in declared]:
            hint = inputs.suggest(unknown[0], declared)
            raise BootlibError(f"Unknown parameter {unknown[0]!r}.{hint} This notebook takes {', '.join(declared)}.")


def _assigned(cell: str) -> list[str]:
    return [ast.unparse(line.targets[0]) for line in ast.parse(cell).body if isinstance(line, ast.Assign)]


def load(
    default: Sequence[str] = ALL,
    chapter: str = "paper",
    dataset: Any = None,
    scale: Any = None,
    train: Any = False,
    **options: Any,
) -> list[Results]:
    """The chapter's results: from the tables or, with `train`, from the store after training what it lacks."""
    names = default if dataset is None else [dataset]
    options = {name: value for name, value in options.items() if value is not None}
    if inputs.flag("train", train):
        studies = [Study(name, scale, **options) for name in names]
        inputs.count("members", studies[0].members, least=2 if chapter == "paper" else 3)
        return [beyond.results(study, chapter, train=True) for study in studies]
    if options or not all(map(sources.known_name, names)):
        raise BootlibError(f"{next(iter(options), 'Your own dataset')} applies only to training. Add: -p train true")
    table = "ensembles" if chapter == "paper" else chapter
    found = {name: results.find(str(sources.known_name(name)), scale, table) for name in names}
    if dataset is None and not any(found.values()) and (sample := results.find("fashion_sample", scale, table)):
        absent = " or ".join(map(sources.title, names))
        say([f"This build has no {absent}. It shows the embedded sample of Fashion-MNIST alone."])
        return [sample]
    if missing := [name for name, tables in found.items() if not tables]:
        raise BootlibError(
            f"{results.root()} has no {table}.csv for {missing[0]} at scale {scale or 'any'}. Add: -p train true"
        )
    return [tables for tables in found.values() if tables]


def evidence(about: Sequence[Results]) -> list[Results]:
    """The results that conclusions may rest on. Smoke runs stand in, under a warning, only if there is no other."""
    real = [each for each in about if each.manifest["scale"] != "smoke"]
    if smoke := ", ".join(each.title for each in about if each not in real):
        use = "No conclusion here rests on it." if real else "The statements below only show that the pipeline runs."
        warning = html.escape(f"For {smoke} there is only a smoke run, which is not evidence. {use}")
        display(
            HTML(f'<div class="admonition warning"><p class="admonition-title">Smoke run</p><p>{warning}</p></div>')
        )
    return real or list(about)


def command(notebook: str, **parameters: Any) -> str:
    """The papermill command that redraws a figure."""
    given = (
        f" -p {name} {shlex.quote(str(value))}" for name, value in parameters.items() if value not in (None, False)
    )
    return f"papermill {notebook}.ipynb out.ipynb{''.join(given)}"


def show(figure: Figure, description: str) -> None:
    figure.savefig(image := io.BytesIO(), format="png")
    display(Image(image.getvalue(), alt=description), metadata={"mystnb": {"image": {"alt": description}}})


def say(sentences: Iterable[str]) -> None:
    # Apart in their own elements, dollar signs in a user's names cannot pair up as math.
    items = (f"<li>{html.escape(sentence).replace('$', '<span>$</span>')}</li>" for sentence in sentences)
    display(HTML(f"<ul>{''.join(items)}</ul>"))


def table(rows: pd.DataFrame, title: str = "") -> None:
    """A table; with a title, folded away under it."""
    content = f'<div style="overflow-x: auto">{rows.to_html(index=False, border=0)}</div>'
    display(HTML(f"<details><summary>{html.escape(title)}</summary>{content}</details>" if title else content))


def verdicts(about: Sequence[Results], figure: int | None = None, links: dict[int, str] | None = None) -> None:
    display(HTML(report.verdict_table(about, figure, links)))
