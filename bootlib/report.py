"""Results as HTML: the table of verdicts, and a self-contained report."""

import base64
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from bootlib import claims, figures, prose
from bootlib.members import BUDGETS
from bootlib.metrics import SCORES
from bootlib.results import Results


def _templates() -> Any:
    text = (Path(__file__).parent / "templates.html").read_text(encoding="utf-8")
    return jinja2.Template(text, autoescape=True, trim_blocks=True).module


def verdict_table(about: Sequence[Results], figure: int | None = None, links: Mapping[int, str] | None = None) -> str:
    """Each clause's verdict and deciding effect, by data set and budget."""
    cells = {
        (row.clause, row.budget, column): {
            "verdict": row.verdict,
            "effect": prose.effect(row).replace(", ", ",\N{NO-BREAK SPACE}"),
            "place": prose.place(row),
        }
        for column, results in enumerate(about)
        for _, row in claims.verdicts(results).iterrows()
    }
    clauses = []
    for clause in claims.CLAUSES:
        budgets = {
            f"equal {b}": [cells.get((clause.name, b, column)) for column in range(len(about))] for b in clause.budgets
        }
        if len(budgets) == 2 and budgets["equal epochs"] == budgets["equal steps"]:
            budgets = {"both budgets": budgets["equal steps"]}
        tested = any(any(row) for row in budgets.values())
        if figure in (None, clause.figure) and (tested or links):  # the book's first page lists every clause
            clauses.append((clause, budgets if tested else {}))
    titles = [
        results.title + " (smoke run, not evidence)" * (results.manifest["scale"] == "smoke") for results in about
    ]
    return str(_templates().verdicts(titles, clauses, links or {}))


def draw(results: Results) -> dict[str, Figure]:
    """Every figure of a whole study, by title."""
    command = results.manifest["command"].replace("export", "report", 1) + " --out DIR"
    drawn = {
        "Bootstrap minus deep ensemble": figures.headline([results], command),
        "Members": figures.members(results, command),
    }
    for budget in BUDGETS:
        drawn[f"Ensemble size at equal {budget}"] = figures.curves([results], SCORES, budget, command=command)
    return drawn | {"Calibration": figures.calibration(results, "steps", command)}


def prepare(folder: Path) -> None:
    """Make the folder, and prove it writable."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def write(results: Results, folder: str | Path) -> Path:
    """Write index.html, figures/ as PDF and PNG, and tables/ as CSV. Return the page's path."""
    prepare(folder := Path(folder))
    results.save(folder / "tables")
    claims.verdicts(results).to_csv(folder / "tables" / "verdicts.csv", index=False, float_format="%.6g")
    images = {}
    for title, figure in draw(results).items():
        path = folder / "figures" / f"{title.lower().replace(' ', '_')}.png"
        figure.savefig(path.with_suffix(".pdf"))
        figure.savefig(path)
        images[title] = base64.b64encode(path.read_bytes()).decode()
    training = prose.training(results).to_html(index=False, border=0)
    page = _templates().report(
        results, prose.finding([results]), images, verdict_table([results]), training, prose.gap(results)
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"
