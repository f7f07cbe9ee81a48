"""The tables that a page draws: where they are found, and how their rows are picked."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from bootlib.analysis import results
from bootlib.analysis.results import Results
from bootlib.data import catalogue
from bootlib.members import CLASSIC
from bootlib.recipes import SCALES

# The shipped folders that the book's sentences describe. Add one only with its sentences.
WRITTEN_FOR = {
    "full/cifar10",
    "paper/fashion_mnist",
    *(f"laptop/{name}" for name in catalogue.KNOWN),
}


@dataclass(frozen=True)
class Tables:
    studies: list[Results]

    def __getitem__(self, table: str) -> pd.DataFrame:
        """That table of every study, one below the other, with the study's name and folder."""
        parts = [
            each[table].assign(dataset=each.name, study=label(each), folder=folder(each))
            for each in self.studies
            if table in each.tables
        ]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def most_arms(self) -> "Tables":
        """Of each data set, only the study that has the most arms."""
        best: dict[str, Results] = {}
        for study in self.studies:
            if study.name not in best or len(study.arms) > len(best[study.name].arms):
                best[study.name] = study
        return Tables(list(best.values()))


def folder(study: Results) -> str:
    return f"{study.manifest['scale']}/{study.name}"


def label(study: Results) -> str:
    title = catalogue.title(study.name)
    if study.noun != "image":
        return title
    return f"{title}\n{study.manifest['train_images']:,} images"


def find(chapter: str, names: Sequence[str], scale: str | None) -> list[Results]:
    """The data sets' tables of the chapter, at the given scale or else the largest."""
    if chapter == "paper" and not scale:
        return [each for name in names for each in results.shown(name)]
    table = "ensembles" if chapter == "paper" else chapter
    found = (results.find(name, scale, table) for name in names)
    return [each for each in found if each]


def at_every_scale(names: Sequence[str]) -> list[Results]:
    """The replication's tables. Smoke runs count only if there is nothing else."""
    found = [each for name in names for scale in SCALES for each in find("paper", [name], scale)]
    return [each for each in found if not each.is_smoke] or found


def with_budget(rows: pd.DataFrame, budget: str) -> pd.DataFrame:
    """The rows of the deep ensemble, and of the bootstraps at equal `epochs` or equal `steps`."""
    rows = rows[rows.scheme.isin(["full", "bootstrap"])]
    serves_both = rows.fraction.isin([CLASSIC.fraction, 1])
    return rows[serves_both | (rows.budget == budget)]


def only(rows: pd.DataFrame, query: str) -> pd.Series:
    """The one row that meets the query."""
    found = rows.query(query)
    if len(found) != 1:
        raise LookupError(f"{len(found)} rows have {query}, not one.")
    return found.iloc[0]
