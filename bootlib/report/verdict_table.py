"""The verdicts on the paper's clauses, as an HTML table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from bootlib.analysis.results import Results
from bootlib.report import claims
from bootlib.report.wording import effect, fraction_name


def render(
    about: Sequence[Results], figure: int | None = None, table_urls: Sequence[str] = ()
) -> str:
    """Each clause's verdict and deciding effect.

    With the address of each study's tables, a cell links to its numbers and to `#rule-CLAUSE`.
    """
    verdicts = [claims.verdicts(results) for results in about]
    clauses = []
    for clause in claims.CLAUSES:
        if figure not in (None, clause.figure):
            continue
        rows = {}
        for budget in clause.budgets:
            rows[f"equal {budget}"] = [_cell(table, clause.name, budget) for table in verdicts]
        if rows["equal epochs"] == rows.get("equal steps"):
            rows = {"both budgets": rows["equal epochs"]}
        if any(any(cells) for cells in rows.values()):
            clauses.append((clause, rows))
        elif table_urls:
            clauses.append((clause, {}))
    titles = [
        f"{results.title} (smoke run, not evidence)" if results.is_smoke else results.title
        for results in about
    ]
    return str(templates().verdicts(titles, clauses, table_urls))


def _cell(verdicts: pd.DataFrame, clause: str, budget: str) -> dict[str, str] | None:
    rows = verdicts[(verdicts.clause == clause) & (verdicts.budget == budget)]
    if rows.empty:
        return None
    row = rows.iloc[0]
    return {
        "verdict": row.verdict,
        "effect": effect(row).replace(", ", ",\N{NO-BREAK SPACE}"),
        "table": _table(row),
        "place": _place(row),
    }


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


def templates() -> Any:
    text = (Path(__file__).parent / "templates.html").read_text(encoding="utf-8")
    return jinja2.Template(text, autoescape=True, trim_blocks=True).module
