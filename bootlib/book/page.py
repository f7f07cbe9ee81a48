"""One page of the book: it loads tables, and shows text, figures and numbers."""

import html
import inspect
from collections.abc import Sequence
from typing import Any

import matplotlib
import pandas as pd
from IPython.display import HTML, Markdown, display
from matplotlib.figure import Figure

from bootlib.book import chapters, tables, verdict_table
from bootlib.book.notebook import check_parameters, show
from bootlib.book.tables import Tables, name_of
from bootlib.data import catalogue, sources
from bootlib.results import results
from bootlib.results.results import Results
from bootlib.study.study import Study
from bootlib.support import inputs
from bootlib.support.messages import BootlibError

RESULTS_URL = "../book/results"  # from a page of the built book, and from a notebook in a checkout


class Page:
    """Takes a notebook's parameters, in the cell right after them.

    A page's conclusions were written for the shipped tables, so it states them only
    `if page.has_findings`, and asserts there what they say.
    """

    def __init__(
        self,
        dataset: Any = None,
        scale: Any = None,
        train: Any = False,
        members: Any = None,
        seed: Any = None,
        device: Any = None,
        workers: Any = None,
        precision: Any = None,
    ) -> None:
        check_parameters()
        matplotlib.rcParams["text.parse_math"] = False  # a user's file may have $ in its name
        self.dataset = dataset
        self.scale = scale
        self.train = inputs.flag("train", train)
        given = {
            "members": members,
            "seed": seed,
            "device": device,
            "workers": workers,
            "precision": precision,
        }
        self.options = {name: value for name, value in given.items() if value is not None}
        is_default = dataset is None and scale is None and not self.train
        self.has_findings = is_default and (results.root() / tables.WRITTEN_FOR).exists()
        self.studies: list[Results] = []  # all that were loaded
        self._has_warned = False

    @property
    def is_smoke(self) -> bool:
        return any(each.is_smoke for each in self.studies)

    def load(self, chapter: str, datasets: Sequence[str] = (), required: bool = True) -> Tables:
        """The chapter's tables; `paper` is the replication. By default, of all its data sets."""
        usual = catalogue.PAPER if chapter == "paper" else chapters.module(chapter).DATASETS
        names = (datasets or usual) if self.dataset is None else [self.dataset]
        found = self._train(chapter, names) if self.train else self._read(chapter, names)
        if required and not found:
            raise BootlibError(
                f"{results.root()} has no tables of {chapter} for {', '.join(names)} at scale "
                f"{self.scale or 'any'}. Add: -p train true"
            )
        return self._keep(found, chapter)

    def load_all(self, chapter: str) -> Tables:
        """Also the tables that no sentence describes. A page shows them, and concludes nothing."""
        if self.train:
            return self.load(chapter)
        names = [sources.known_name(self.dataset) or ""] if self.dataset else []
        return Tables(tables.everywhere(chapter, names, self.scale))

    def _train(self, chapter: str, names: Sequence[str]) -> list[Results]:
        studies = [Study(name, self.scale, **self.options) for name in names]
        inputs.count("members", studies[0].members, least=2)
        if chapter == "paper" and not studies[0].data.classes:
            raise BootlibError("The paper's figures are for classes. For numbers: bootlib report")
        return [chapters.results(study, chapter, train=True) for study in studies]

    def _read(self, chapter: str, names: Sequence[str]) -> list[Results]:
        known = [name for name in map(sources.known_name, names) if name]
        if self.options or len(known) < len(names):
            what = next(iter(self.options), "Your own dataset")
            raise BootlibError(f"{what} applies only to training. Add: -p train true")
        found = tables.find(chapter, known, self.scale)
        if self.dataset is None and all(each.is_smoke for each in found):
            # In a build without downloads, these stand in for the images and the tables.
            others = [name for name in ("fashion_sample", "friedman") if name not in known]
            found += tables.find(chapter, others, self.scale)
        return found

    def _keep(self, found: list[Results], chapter: str) -> Tables:
        self.studies += found
        if not all(tables.is_written_for(each, chapter) for each in found):
            self.has_findings = False
        if found and not self.has_findings and not self._has_warned:
            title = "Smoke run, not evidence" if self.is_smoke else "Not the book's tables"
            about = " ".join(each.describe() for each in found)
            _warn(title, f"This page shows figures and numbers, and draws no conclusion. {about}")
            self._has_warned = True
        return Tables(found)

    def text(self, markdown: str) -> None:
        if markdown:  # an empty one would be shown as its repr
            display(Markdown(inspect.cleandoc(markdown)))

    def figure(
        self,
        figure: Figure,
        number: str,
        *,
        alt: str,
        caption: str,
        finding: str = "",
        rows: pd.DataFrame | None = None,
        tables: Sequence[str] = (),
    ) -> None:
        """Show it above its caption, which links the `tables` in the folders of these `rows`.

        `alt` says what is drawn, `caption` how to read it, and `finding` what to see in it.
        """
        finding = _one_line(finding) if self.has_findings else ""
        if self.is_smoke and tables:
            figure.supxlabel("Smoke run, not evidence", color="#B00020", weight="bold")
        show(figure, f"{_one_line(alt)} {finding}".strip(), anchor=f"figure-{number}")
        heading = f"Figure {number}. {finding}".strip()
        self.text(f"**{heading}** {_one_line(caption)} {self.sources(rows, tables)}")

    def sources(self, rows: pd.DataFrame | None, tables: Sequence[str]) -> str:
        """A sentence that links the `tables` in the folders of these `rows`."""
        if rows is None:
            return "This is an illustration, with no table."
        if self.train:
            return "Drawn from the store; `bootlib export` writes its tables."
        lists = []
        for table in tables:
            links = [
                f'<a href="{RESULTS_URL}/{folder}/{table}.csv">{name_of(folder)}</a>'
                for folder in rows.folder.unique()
            ]
            lists.append(f"{table}.csv of {', '.join(links)}")
        return f"Data: {'; '.join(lists)}."

    def table(self, rows: pd.DataFrame, title: str = "", note: str = "") -> None:
        """With a title, the table and its note are folded away under it."""
        content = f'<div style="overflow-x: auto">{rows.to_html(index=False, border=0)}</div>'
        if note:
            content += f"<p>{html.escape(_one_line(note))}</p>"
        if title:
            content = f"<details><summary>{html.escape(title)}</summary>{content}</details>"
        _html(content)

    def verdicts(self, figure: int | None = None) -> None:
        """The verdict on each clause: of one of the paper's figures, or all, with their links."""
        if self.is_smoke:
            self.text("A smoke run is given no verdicts.")
        elif figure:
            _html(verdict_table.render(self.studies, figure))
        else:
            urls = [f"{RESULTS_URL}/{tables.folder(each)}" for each in self.studies]
            _html(verdict_table.render(self.studies, table_urls=urls))


def _warn(title: str, text: str) -> None:
    heading = f'<p class="admonition-title">{html.escape(title)}</p>'
    _html(f'<div class="admonition warning">{heading}<p>{html.escape(text)}</p></div>')


def _html(content: str) -> None:
    # Apart in their own elements, dollar signs in a user's names cannot pair up as math.
    display(HTML(content.replace("$", "<span>$</span>")))


def _one_line(text: str) -> str:
    return " ".join(text.split())
