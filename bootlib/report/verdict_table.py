"""The verdicts on the paper's clauses, as an HTML table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from bootlib.analysis.results import Results
from bootlib.report import claims, prose
from bootlib.report.wording import effect


def render(
    about: Sequence[Results], figure: int | None = None, links: Mapping[int, str] | None = None
) -> str:
    """Each clause's verdict and deciding effect. With `links`, untested clauses are listed too."""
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
        elif links:
            clauses.append((clause, {}))
    titles = [
        f"{results.title} (smoke run, not evidence)" if results.is_smoke else results.title
        for results in about
    ]
    return str(templates().verdicts(titles, clauses, links or {}))


def _cell(verdicts: pd.DataFrame, clause: str, budget: str) -> dict[str, str] | None:
    rows = verdicts[(verdicts.clause == clause) & (verdicts.budget == budget)]
    if rows.empty:
        return None
    row = rows.iloc[0]
    return {
        "verdict": row.verdict,
        "effect": effect(row).replace(", ", ",\N{NO-BREAK SPACE}"),
        "place": prose.place(row),
    }


def templates() -> Any:
    text = (Path(__file__).parent / "templates.html").read_text(encoding="utf-8")
    return jinja2.Template(text, autoescape=True, trim_blocks=True).module
