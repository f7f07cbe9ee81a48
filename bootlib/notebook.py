"""What the notebooks call: checked parameters in, figures and sentences out. Needs IPython."""

import ast
import html
import inspect
import io
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure

from bootlib import chapters, inputs
from bootlib.analysis import results
from bootlib.analysis.results import Results
from bootlib.data import catalogue, sources
from bootlib.messages import BootlibError
from bootlib.report import prose, verdict_table
from bootlib.study import Study

ALL = catalogue.PAPER


def check_parameters() -> None:
    """Refuse a misspelt parameter, which papermill only warns about. Call it right after them."""
    cells: list[str] = get_ipython().user_ns["In"]  # those run so far, with the present one
    own_cell, injected_cell = cells[-3:-1]
    if not injected_cell.startswith("# Parameters\n"):
        return
    declared = _assigned(own_cell)
    for name in _assigned(injected_cell):
        if name not in declared:
            raise BootlibError(
                f"Unknown parameter {name!r}.{inputs.suggest(name, declared)} "
                f"This notebook takes {', '.join(declared)}."
            )


def _assigned(cell: str) -> list[str]:
    lines = ast.parse(cell).body
    return [ast.unparse(line.targets[0]) for line in lines if isinstance(line, ast.Assign)]


def load(
    default: Sequence[str] = ALL,
    chapter: str = "paper",
    dataset: Any = None,
    scale: Any = None,
    train: Any = False,
    **options: Any,
) -> list[Results]:
    """The chapter's results: from its tables or, with `train`, from the store."""
    names = default if dataset is None else [dataset]
    options = {name: value for name, value in options.items() if value is not None}
    if inputs.flag("train", train):
        studies = [Study(name, scale, **options) for name in names]
        inputs.count("members", studies[0].members, least=2)
        return [chapters.results(study, chapter, train=True) for study in studies]

    known = [sources.known_name(name) for name in names]
    if options or None in known:
        what = next(iter(options), "Your own dataset")
        raise BootlibError(f"{what} applies only to training. Add: -p train true")
    found = {name: _find(name, scale, chapter) for name in known if name}
    if dataset is None and not any(found.values()):
        return _stand_in(names, scale, chapter)
    for name, own in found.items():
        if not own:
            raise BootlibError(
                f"{results.root()} has no tables of {chapter} for {name} at scale "
                f"{scale or 'any'}. Add: -p train true"
            )
    return [each for own in found.values() for each in own]


def _find(name: str, scale: str | None, chapter: str) -> list[Results]:
    if chapter == "paper" and not scale:
        return results.shown(name)
    found = results.find(name, scale, "ensembles" if chapter == "paper" else chapter)
    return [found] if found else []


def _stand_in(names: Sequence[str], scale: str | None, chapter: str) -> list[Results]:
    """A build without downloads has the embedded sample of Fashion-MNIST in place of any images."""
    found = _find("fashion_sample", scale, chapter)
    if not found:
        raise BootlibError(f"{results.root()} has no tables of {chapter}. Add: -p train true")
    absent = " or ".join(map(catalogue.title, names))
    say([f"This build has no {absent}. It shows the embedded sample of Fashion-MNIST alone."])
    return found


def collect(chapter: str, dataset: Any, scale: Any, train: Any, **options: Any) -> "Collected":
    """For a chapter that spans data sets: whichever of them have its tables, or just `dataset`."""
    usual = chapters.module(chapter).DATASETS
    if dataset is not None or inputs.flag("train", train) or any(options.values()):
        about = load(usual, chapter, dataset, scale, train, **options)
    else:
        about = [each for name in catalogue.KNOWN for each in _find(name, scale, chapter)]
    evidence(about)
    shipped = results.root() == results.SHIPPED and not inputs.flag("train", train)
    is_the_books = shipped and dataset is None and bool(about)
    return Collected(about, is_the_books and not any(each.is_smoke for each in about))


@dataclass(frozen=True)
class Collected:
    about: list[Results]
    is_the_books: bool  # whether these are the tables that the page's sentences were written for

    def __getitem__(self, table: str) -> pd.DataFrame:
        """That table of every data set, one below the other."""
        parts = [
            each[table].assign(dataset=each.name) for each in self.about if table in each.tables
        ]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def text(markdown: str) -> None:
    display(Markdown(inspect.cleandoc(markdown)))


def evidence(about: Sequence[Results]) -> list[Results]:
    """The results that conclusions may rest on. Smoke runs stand in only if there is no other."""
    real = [each for each in about if not each.is_smoke]
    smoke = ", ".join(each.title for each in about if each.is_smoke)
    if smoke:
        use = "The statements below only show that the pipeline runs."
        if real:
            use = "No conclusion here rests on it."
        warn("Smoke run", f"For {smoke} there is only a smoke run, which is not evidence. {use}")
    for each in real:
        if missing := prose.unfinished(each):
            warn("Some arms are missing", missing)
    return real or list(about)


def warn(title: str, text: str) -> None:
    heading = f'<p class="admonition-title">{html.escape(title)}</p>'
    display(HTML(f'<div class="admonition warning">{heading}<p>{html.escape(text)}</p></div>'))


def command(notebook: str, **parameters: Any) -> str:
    """The papermill command that redraws a figure."""
    words = ["papermill", f"{notebook}.ipynb", "out.ipynb"]
    for name, value in parameters.items():
        if value not in (None, False):
            words += ["-p", name, str(value)]
    return shlex.join(words)


def show(figure: Figure, description: str) -> None:
    image = io.BytesIO()
    figure.savefig(image, format="png")
    for_the_book = {"mystnb": {"image": {"alt": description}}}
    display(Image(image.getvalue(), alt=description), metadata=for_the_book)


def say(sentences: Iterable[str]) -> None:
    items = "".join(f"<li>{html.escape(sentence)}</li>" for sentence in sentences)
    # Apart in their own elements, dollar signs in a user's names cannot pair up as math.
    display(HTML(f"<ul>{items.replace('$', '<span>$</span>')}</ul>"))


def table(rows: pd.DataFrame, title: str = "") -> None:
    """A table; with a title, folded away under it."""
    content = f'<div style="overflow-x: auto">{rows.to_html(index=False, border=0)}</div>'
    if title:
        content = f"<details><summary>{html.escape(title)}</summary>{content}</details>"
    display(HTML(content))


def verdicts(
    about: Sequence[Results], figure: int | None = None, links: dict[int, str] | None = None
) -> None:
    display(HTML(verdict_table.render(about, figure, links)))
