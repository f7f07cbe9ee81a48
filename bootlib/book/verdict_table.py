"""The verdicts on the paper's clauses, as HTML."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from bootlib.book import claims
from bootlib.data import catalogue
from bootlib.members import family
from bootlib.results.results import Results
from bootlib.results.wording import effect, fraction_name


def of_one_study(results: Results) -> tuple[pd.DataFrame, str]:
    """For a report: its verdicts and their HTML, if the paper says anything of its data."""
    table = claims.verdicts(results) if results.name in catalogue.PAPER else pd.DataFrame()
    return table, render([results]) if len(table) else ""


def render(
    about: Sequence[Results], figure: int | None = None, table_urls: Sequence[str] = ()
) -> str:
    """Each clause's verdict and deciding effect.

    With the address of each study's tables it is the book's: every clause has a row, and so has the
    central claim's strict reading. A cell then links to its numbers and to `#rule-CLAUSE`.
    """
    judge = claims.book_verdicts if table_urls else claims.verdicts
    judged = [(results, judge(results)) for results in about]
    clauses = []
    for clause in claims.WITH_STRICT:
        if figure not in (None, clause.figure):
            continue
        rows = {
            f"equal {budget}": [_cell(*each, clause, budget) for each in judged]
            for budget in clause.budgets
        }
        if rows["equal epochs"] == rows.get("equal steps"):
            rows = {"both budgets": rows["equal epochs"]}
        if table_urls or any("verdict" in cell for cells in rows.values() for cell in cells):
            clauses.append((clause, rows))
    titles = [
        f"{results.title} (smoke run, not evidence)" if results.is_smoke else results.title
        for results in about
    ]
    text = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    template = jinja2.Template(text, autoescape=True, trim_blocks=True)
    return template.render(titles=titles, clauses=clauses, table_urls=table_urls)


def _cell(
    results: Results, verdicts: pd.DataFrame, clause: claims.Clause, budget: str
) -> dict[str, str]:
    rows = verdicts[(verdicts.clause == clause.name) & (verdicts.budget == budget)]
    if rows.empty:
        return {"reason": _why_not_judged(results, clause, budget)}
    row = rows.iloc[0]
    value, bracket, interval = effect(row).partition("[")
    return {
        "verdict": row.verdict,
        "value": value,
        "interval": bracket + interval,
        "table": _table(row),
        "place": _place(row),
    }


def _why_not_judged(results: Results, clause: claims.Clause, budget: str) -> str:
    if not clause.is_claimed_for(results):
        return "not claimed for this data set"
    scheme = "subsample" if clause.figure == 6 else "bootstrap"
    if results.family(scheme, budget) != family(scheme, budget):
        return "needs ensembles that were not trained"
    return "needs a comparison that its tables lack"


def _table(row: Any) -> str:
    """The one that a verdict's effect comes from."""
    if row.metric == "draws":
        return "members"
    return "ensembles" if pd.isna(row.against) else "differences"


def _place(row: Any) -> str:
    """Which comparison a verdict's effect is."""
    arm, size = fraction_name(row.fraction), row["size"]
    places = {
        "deep": f"{arm} vs deep, size {size}",
        "smaller_deep": f"{arm} at size {size} vs deep at {size - 1}",
        "previous_size": f"{arm}, size {size} vs {size - 1}",
        "size_2": f"{arm}, size {size} vs 2",
        "previous_fraction": f"{arm} vs the fraction below, size {size}",
        "first_fraction": f"{arm} vs 0.632, size {size}",
        "bootstrap": f"{arm}, without vs with replacement",
        "slope": f"change of slope at {arm}",
    }
    return places.get(row.against, f"{arm}, size {size}")
