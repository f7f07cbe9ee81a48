import pytest

from bootlib import figures
from bootlib.analysis import results


@pytest.mark.parametrize(
    ("options", "floors"),
    [
        ({}, ["floor, 0.632", "floor, deep"]),
        ({"scheme": "subsample"}, ["floor, deep"]),
        ({"differences": True}, []),
        ({"metrics": ["nll", "brier"]}, []),
    ],
)
def test_the_legend_names_only_the_floors_that_are_drawn(options, floors):
    figure = figures.curves([results.find("cifar10", "laptop")], **options)
    (legend,) = figure.subfigs[0].legends
    assert [text.get_text() for text in legend.get_texts() if "floor" in text.get_text()] == floors
    assert sum(line.get_linestyle() == ":" for ax in figure.axes for line in ax.lines) == len(
        floors
    )
