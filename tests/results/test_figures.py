import numpy as np
import pytest

from bootlib import figures
from bootlib.members import CLASSIC
from bootlib.results import canvas, plots, results


@pytest.mark.parametrize(
    ("options", "floors"),
    [
        ({}, ["0.632 if calibrated", "deep if calibrated"]),
        ({"scheme": "subsample"}, ["deep if calibrated"]),
        ({"differences": True}, []),
        ({"metrics": ["nll", "brier"]}, []),
    ],
)
def test_the_legend_names_only_the_floors_that_are_drawn(options, floors):
    figure = figures.curves([results.find("cifar10", "laptop")], **options)
    (legend,) = figure.subfigs[0].legends
    names = [text.get_text() for text in legend.get_texts()]
    assert [name for name in names if "calibrated" in name] == floors
    assert sum(line.get_linestyle() == ":" for ax in figure.axes for line in ax.lines) == len(
        floors
    )


def test_the_panels_draw_the_tables_numbers():
    study = results.find("cifar100", "laptop")
    _, ((levels, changes, boxes),) = canvas.panels(1, 3, height=2)
    plots.by_size(levels, study, "accuracy", [CLASSIC])
    plots.minus_deep(changes, study, "accuracy", [CLASSIC])
    plots.boxes(boxes, study, "accuracy", [CLASSIC])
    classic, deep = (line.get_ydata() for line in levels.lines)
    rows = study["ensembles"].query("scheme == 'full' and metric == 'accuracy'")
    np.testing.assert_allclose(deep, 100 * rows.value)
    np.testing.assert_allclose(changes.lines[0].get_ydata(), classic - deep, atol=1e-3)
    (star,) = (line for line in boxes.lines if line.get_marker() == "*")
    assert star.get_ydata() == classic[-1]


def test_reliability_has_the_papers_sign_in_the_public_figure_alone():
    study = results.find("cifar100", "laptop")  # where one network is overconfident
    _, ((ax,),) = canvas.panels(1, 1, height=2)
    plots.reliability(ax, study, CLASSIC)
    public = figures.calibration(study).axes[2]
    assert ax.get_ylabel() == "Confidence − accuracy" and min(ax.lines[0].get_ydata()) > 0
    assert public.get_ylabel() == "Accuracy − confidence" and max(public.lines[0].get_ydata()) < 0
