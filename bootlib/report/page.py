"""Results as HTML: the table of verdicts, and a self-contained report."""

import base64
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from bootlib.analysis.results import Results
from bootlib.members import BUDGETS
from bootlib.metrics import SCORES
from bootlib.report import claims, figures, prose
from bootlib.report.wording import effect


def verdict_table(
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
    return str(_templates().verdicts(titles, clauses, links or {}))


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


def prepare(folder: Path) -> None:
    """Make the folder, and prove it writable."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def write(results: Results, folder: Path) -> Path:
    prepare(folder)
    results.save(folder / "tables")
    verdicts = claims.verdicts(results)
    verdicts.to_csv(folder / "tables" / "verdicts.csv", index=False, float_format="%.6g")
    images = {}
    for title, figure in _draw(results).items():
        path = folder / "figures" / f"{title.lower().replace(' ', '_')}.png"
        figure.savefig(path.with_suffix(".pdf"))
        figure.savefig(path)
        images[title] = base64.b64encode(path.read_bytes()).decode()
    page = _templates().report(
        results=results,
        finding=prose.finding([results]),
        figures=images,
        verdicts=verdict_table([results]),
        training=prose.training(results).to_html(index=False, border=0),
        gap=prose.gap(results),
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"


def _draw(results: Results) -> dict[str, Figure]:
    command = results.manifest["command"].replace("export", "report", 1) + " --out DIR"
    drawn = {
        "Bootstrap minus deep ensemble": figures.headline([results], command),
        "Members": figures.members(results, command),
    }
    for budget in BUDGETS:
        title = f"Ensemble size at equal {budget}"
        drawn[title] = figures.curves([results], SCORES, budget, command=command)
    drawn["Calibration"] = figures.calibration(results, "steps", command)
    return drawn


def _templates() -> Any:
    text = (Path(__file__).parent / "templates.html").read_text(encoding="utf-8")
    return jinja2.Template(text, autoescape=True, trim_blocks=True).module
