"""What the book's figures share. An arm's colour is used for nothing else."""

from matplotlib.colors import LinearSegmentedColormap

from bootlib.members import CLASSIC, Arm
from bootlib.results.canvas import COLOURS, legend, panels, style, title

__all__ = ["LEARNERS", "WIN_COLOURS", "arm_name", "legend", "panels", "style", "title"]

# Trees are brown and networks purple, which no arm is.
LEARNERS = {
    "tree": {"color": "#543005", "marker": "^", "label": "plain tree"},
    "extra-tree": {"color": "#B39B7D", "marker": "v", "label": "random-threshold tree"},
    "ridge": {"color": "#808080", "marker": "x", "label": "ridge regression"},
    "brief network": {"color": "#B9A0DC", "marker": "s", "label": "network, 10 epochs"},
    "long network": {"color": "#8A4FBF", "marker": "o", "label": "network, 200 epochs"},
    "CNN": {"color": "#40106B", "marker": "D", "label": "network on images"},
}
# From the deep ensemble's side, through a tie, to the classic bootstrap's.
WIN_COLOURS = LinearSegmentedColormap.from_list("wins", ["0.4", "white", COLOURS[CLASSIC.fraction]])


def arm_name(arm: Arm) -> str:
    """In the words of the prose, and without the budget."""
    if arm == CLASSIC:
        return "classic bootstrap"
    if arm.scheme == "bootstrap":
        return f"{arm.fraction:g} bootstrap"
    if arm.scheme == "subsample":
        return f"{arm.fraction:g} without repeats"
    return arm.title
