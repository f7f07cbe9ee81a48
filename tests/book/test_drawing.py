from bootlib.book.drawing import legend, panels


def test_a_first_panel_that_lacks_arms_does_not_reorder_the_legend():
    figure, ((partial, whole),) = panels(1, 2, height=2)
    for ax, labels in ((partial, "ac"), (whole, "abc")):
        for label in labels:
            ax.plot([0, 1], label=label)
    legend(figure)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["a", "b", "c"]
