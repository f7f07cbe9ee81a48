"""A self-contained HTML report: the answer, its figure, what was compared, and the doubts."""

import base64
import tempfile
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from bootlib.analysis.results import Results
from bootlib.data import catalogue
from bootlib.members import BUDGETS, CLASSIC, DEEP, Arm
from bootlib.metrics import SCORES
from bootlib.report import answer, answer_figures, claims, comparisons, figures, verdict_table
from bootlib.report.wording import METRICS, level


class Picture(NamedTuple):
    title: str
    png: str  # in base64


def prepare(folder: Path) -> None:
    """Make the folder, and prove it writable."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def write(results: Results, folder: Path) -> Path:
    prepare(folder)
    results.save(folder / "tables")
    own = {"Ensemble size": answer_figures.sizes(results)}
    if answer.judged_arms(results):
        own["Answer"] = answer_figures.differences(results)
    pictures = {title: _save(title, figure, folder) for title, figure in own.items()}

    verdicts, of_the_paper = "", []
    if results.name in catalogue.PAPER and len(table := claims.verdicts(results)):
        table.to_csv(folder / "tables" / "verdicts.csv", index=False, float_format="%.6g")
        verdicts = verdict_table.render([results])
        of_the_paper = [_save(*each, folder) for each in _paper_figures(results).items()]

    page = verdict_table.templates().report(
        results=results,
        answer=answer.decide(results),
        why=answer.why(results),
        judged=len(answer.judged_arms(results)),
        longer=[
            arm for arm in results.arms if comparisons.step_ratio(results, arm) > answer.LONGER
        ],
        metric=METRICS[results.main_metric],
        pictures=pictures,
        scores=_scores(results).to_html(index=False, border=0),
        verdicts=verdicts,
        of_the_paper=of_the_paper,
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"


def _save(title: str, figure: Figure, folder: Path) -> Picture:
    path = folder / "figures" / f"{title.lower().replace(' ', '_')}.png"
    figure.savefig(path.with_suffix(".pdf"))
    figure.savefig(path)
    return Picture(title, base64.b64encode(path.read_bytes()).decode())


def _paper_figures(results: Results) -> dict[str, Figure]:
    command = results.manifest["command"].replace("export", "report", 1) + " --out DIR"
    drawn = {"Members": figures.members(results, command)}
    for budget in BUDGETS:
        if results.family("bootstrap", budget):
            title = f"Ensemble size at equal {budget}"
            drawn[title] = figures.curves([results], SCORES, budget, command=command)
    if CLASSIC in results.arms:
        drawn["Calibration"] = figures.calibration(results, "steps", command)
    return drawn


def _scores(results: Results) -> pd.DataFrame:
    def row(arm: Arm) -> dict[str, str]:
        cells = {"Ensemble": answer.arm_name(results, arm)}
        for metric in results.scores:
            estimate = results.row("ensembles", arm, metric=metric, size=results.members)
            cells[METRICS[metric]] = level(estimate)
        if results.has_steps:
            cells["Steps"] = f"{comparisons.steps(results, arm):,.0f}"
        return cells

    return pd.DataFrame(map(row, sorted(results.arms, key=lambda arm: arm != DEEP)))
