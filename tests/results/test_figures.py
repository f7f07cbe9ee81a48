import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.text import Text

from bootlib import BootlibError, Results, figures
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
    figure = figures.curves([Results.load(results.SHIPPED / "laptop/cifar10")], **options)
    (legend,) = figure.subfigs[0].legends
    names = [text.get_text() for text in legend.get_texts()]
    assert [name for name in names if "calibrated" in name] == floors
    assert sum(line.get_linestyle() == ":" for ax in figure.axes for line in ax.lines) == len(
        floors
    )


def test_the_panels_draw_the_tables_numbers():
    study = Results.load(results.SHIPPED / "laptop/cifar100")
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
    study = Results.load(results.SHIPPED / "laptop/cifar100")  # where one network is overconfident
    _, ((ax,),) = canvas.panels(1, 1, height=2)
    plots.reliability(ax, study, CLASSIC)
    public = figures.calibration(study).axes[2]
    assert ax.get_ylabel() == "Confidence − accuracy" and min(ax.lines[0].get_ydata()) > 0
    assert public.get_ylabel() == "Accuracy − confidence" and max(public.lines[0].get_ydata()) < 0


@pytest.fixture(scope="module")
def mine():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=200)

    def ensemble(skill):
        return {
            "logits": rng.normal(size=(3, 200, 3)) + skill * np.eye(3)[labels],
            "labels": labels,
        }

    return Results.from_predictions({"old": ensemble(1), "a$_b$": ensemble(2), "c": ensemble(0.5)})


def texts(figure):
    figure.draw_without_rendering()
    return {text.get_text() for text in figure.findobj(Text)}


FIGURES = [figures.headline, figures.members, figures.curves, figures.calibration]


@pytest.mark.parametrize("draw", FIGURES)
def test_every_arm_is_drawn_or_those_asked_for(draw, mine):
    everything = texts(draw(mine, metrics=["ECE"]))
    assert {r"a\$_b\$", "c"} <= everything and any("Redraw" in text for text in everything)
    assert not any("deep" in text or "Accuracy (" in text for text in everything)
    some = texts(draw(mine, metrics=["ece"], arms=["c"], command=None))
    assert "c" in some and not any("_b" in text or "Redraw" in text for text in some)
    with pytest.raises(BootlibError, match="They have: old"):
        draw(mine, arms=["d"])
    with pytest.raises(BootlibError, match="Unknown metric"):
        draw(mine, metrics=["rmse"])


@pytest.mark.parametrize("draw", FIGURES)
def test_the_users_settings_are_obeyed(draw, mine):
    settings = {"figure.figsize": (9, 4), "figure.dpi": 50, "font.size": 20}
    with rc_context(settings | {"axes.prop_cycle": "cycler(color=['red', 'lime'])"}):
        figure = draw(mine, metrics=["ece"], command=None)
        figure.draw_without_rendering()
    assert (figure.get_figwidth(), figure.dpi) == (9, 50)
    assert min(text.get_size() for text in figure.findobj(Text) if text.get_text()) > 16
    assert {"red", "lime"} <= {str(line.get_color()) for line in figure.axes[0].lines}


def test_the_headline_has_the_difference_of_each_of_the_papers_arms():
    study = Results.load(results.SHIPPED / "laptop/cifar10")
    (ax,) = figures.headline(study).axes
    drawn = {line.get_ydata()[0] for line in ax.lines if len(line.get_ydata()) == 1}
    rows = study.rows("differences", metric="accuracy", against="deep", size=10)
    assert drawn == set(100 * rows.value) and len(rows) == 14
