"""What the notebooks call: parameters and tables in, figures and text out. Needs IPython."""

from bootlib.notebook.drawing import LEARNERS, WIN_COLOURS, arm_name, legend, panels, style, title
from bootlib.notebook.numbers import estimate, points, span
from bootlib.notebook.page import Page, show
from bootlib.notebook.parameters import check_parameters, command
from bootlib.notebook.tables import folder, only, study_name, with_budget
from bootlib.report import plots

__all__ = [
    "LEARNERS",
    "WIN_COLOURS",
    "Page",
    "arm_name",
    "check_parameters",
    "command",
    "estimate",
    "folder",
    "legend",
    "only",
    "panels",
    "plots",
    "points",
    "show",
    "span",
    "study_name",
    "style",
    "title",
    "with_budget",
]
