"""A self-contained HTML report: the answer, what was compared, the doubts, and how to fit it."""

import base64
import io
import itertools
import math
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bootlib.data import catalogue
from bootlib.members import BUDGETS, CLASSIC, DEEP
from bootlib.metrics import SCORES
from bootlib.own.report import answer, descriptions, files, refit
from bootlib.own.report.standings import Standings
from bootlib.results import canvas, criteria, figures, plots
from bootlib.results import folder as disk
from bootlib.results.results import Results
from bootlib.results.tables import REPLICATION
from bootlib.results.wording import METRICS
from bootlib.study import facts
from bootlib.support.messages import warn

OWN_FIGURES = ("Answer", "Ensemble size")
PAPER_FIGURES = ("Members", *(f"Ensemble size at equal {each}" for each in BUDGETS), "Calibration")
FORMATS = ("png", "pdf")
Judge = Callable[[Results], tuple[pd.DataFrame, str]]  # the verdicts on the paper, and their HTML


def prepare(folder: Path, dataset: str = "") -> None:
    """Make the folder, and prove that a report on this data set can go there."""
    titles, names = [*OWN_FIGURES], [files.PAGE, files.ANSWER]
    if dataset in catalogue.PAPER:
        titles += PAPER_FIGURES
        names.append(files.VERDICTS)
    names += itertools.starmap(files.figure, itertools.product(titles, FORMATS))
    files.refuse_foreign(folder, names)
    disk.refuse_foreign(folder / "tables", REPLICATION)
    for part in (folder, folder / "figures", folder / "tables"):
        part.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=part).close()


def write(results: Results, folder: Path, metric: str | None, judge: Judge) -> Path:
    standings = Standings(results, criteria.chosen(results, metric))
    prepare(folder, results.name)
    if DEEP in results.arms:
        contents = _contents(standings, judge)
    else:
        contents = {files.PAGE: _render(standings, answer=answer.decide(results, metric))}
    results.save(folder / "tables")
    files.replace(folder, contents)
    return folder / files.PAGE


def _contents(standings: Standings, judge: Judge) -> dict[str, bytes]:
    """Each file of the report but the study's own tables, by its path in the folder."""
    results = standings.results
    drawn = {"Ensemble size": sizes(standings)}
    tables = {}
    if standings.judged:
        drawn["Answer"] = differences(standings)
        tables[files.ANSWER] = standings.table().to_csv(index=False, float_format="%.12g")
    table, verdicts = judge(results)
    if verdicts:
        tables[files.VERDICTS] = table.to_csv(index=False, float_format="%.6g")
        drawn |= _paper_figures(results)

    contents = {name: text.encode() for name, text in tables.items()}
    for (title, figure), kind in itertools.product(drawn.items(), FORMATS):
        figure.savefig(picture := io.BytesIO(), format=kind)
        contents[files.figure(title, kind)] = picture.getvalue()
    pictures = {
        title: base64.b64encode(contents[files.figure(title, "png")]).decode() for title in drawn
    }
    contents[files.PAGE] = _page(standings, pictures, verdicts)
    return contents


def _render(of: Standings, **parts: Any) -> bytes:
    text = (Path(__file__).parent / "page.html").read_text(encoding="utf-8")
    parts |= {"results": of.results, "verb": of.words.verb}
    page = jinja2.Template(text, autoescape=True, trim_blocks=True).render(parts)
    return page.encode(errors="backslashreplace")  # a path may be in any encoding


def _page(standings: Standings, pictures: dict[str, str], verdicts: str) -> bytes:
    results = standings.results
    own_doubts = list(descriptions.doubts(standings))
    for doubt in own_doubts:
        warn(doubt)
    recommended, grounds = answer.recommended(standings)
    return _render(
        standings,
        facts=facts.held(results),
        standings=standings,
        describe=descriptions,
        plain=standings.subject(DEEP),
        metric=METRICS[standings.criterion.name],
        answer=answer.decide(results, standings.criterion.name),
        why=answer.why(standings),
        doubts=[*results.manifest.get("warnings", []), *own_doubts],
        pictures=pictures,
        verdicts=verdicts,
        of_the_paper=[title for title in PAPER_FIGURES if title in pictures],
        recommended=standings.subject(recommended),
        grounds=grounds,
        lines=[] if "baseline" in results.manifest else refit.lines(results, recommended),
    )


def _paper_figures(results: Results) -> dict[str, Figure]:
    # Where one command cannot name the arms, the usual ones include them.
    without = refit.ARM_FLAGS if " && " in results.manifest["command"] else ()
    options = refit.study_options(results, without)
    command = shlex.join(["bootlib", "report", *options, "--out", "DIR"])
    drawn = {"Members": figures.members(results, command)}
    for budget in BUDGETS:
        if results.family("bootstrap", budget):
            title = f"Ensemble size at equal {budget}"
            drawn[title] = figures.curves(results, SCORES, budget, "bootstrap", command=command)
    if CLASSIC in results.arms:
        drawn["Calibration"] = figures.calibration(results, "steps", command)
    return drawn


def differences(standings: Standings) -> Figure:
    """Each judged arm minus the plain ensemble, with the intervals that the answer rests on."""
    arms = standings.judged
    styles = canvas.styles(arms)
    figure, ((ax,),) = canvas.panels(1, 1, height=1.1 + 0.38 * len(arms))
    for position, (arm, change) in enumerate(standings.changes.items()):
        ax.hlines(position, change.low, change.high, color=styles[arm]["color"], lw=2)
        ax.plot(change.value, position, **styles[arm])
    ax.axvline(0, color="black", linewidth=0.8)
    names = [standings.name(arm).replace(", ", ",\n") for arm in arms]
    ax.set_yticks(range(len(arms)), names, parse_math=False)
    ax.set_ylim(len(arms) - 0.5, -0.5)
    ax.xaxis.set_major_locator(MaxNLocator(4))
    unit = ", points" if standings.factor == 100 else ""
    side = "right" if standings.criterion.better > 0 else "left"
    hint = f"{side} of 0, {standings.words.method} is better"
    ax.set_xlabel(f"Change in {standings.criterion.phrase}{unit}\n({hint})")
    return figure


def sizes(standings: Standings) -> Figure:
    arms = [DEEP, *standings.judged]
    figure, ((ax,),) = canvas.panels(1, 1, height=3.2 + 0.2 * math.ceil(len(arms) / 2))
    plots.scores(ax, standings.results, standings.criterion.name, canvas.styles(arms))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    names = [standings.name(arm) for arm in arms]
    legend = figure.legend(
        ax.lines, names, loc="outside upper center", ncols=2, frameon=False, fontsize=9
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
