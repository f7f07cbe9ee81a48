"""What any notebook needs: its parameters as papermill injects them, and a figure with its text."""

import ast
import io
import shlex
from typing import Any

from IPython import get_ipython
from IPython.display import Image, display
from matplotlib.figure import Figure

from bootlib.support import inputs
from bootlib.support.messages import BootlibError


def check_parameters() -> None:
    """Refuse a misspelt parameter, which papermill only warns about. Call it right after them."""
    cells: list[str] = get_ipython().user_ns["In"]  # those run so far, with the present one
    if not cells[-2].startswith("# Parameters\n"):
        return
    own_cell, injected_cell = cells[-3:-1]
    declared = _assigned(own_cell)
    for name in _assigned(injected_cell):
        if name not in declared:
            raise BootlibError(
                f"Unknown parameter {name!r}.{inputs.suggest(name, declared)} "
                f"This notebook takes {', '.join(declared)}."
            )


def _assigned(cell: str) -> list[str]:
    lines = ast.parse(cell).body
    return [ast.unparse(line.targets[0]) for line in lines if isinstance(line, ast.Assign)]


def command(notebook: str, **parameters: Any) -> str:
    """The papermill command that redraws a figure."""
    words = ["papermill", f"{notebook}.ipynb", "out.ipynb"]
    for name, value in parameters.items():
        if value not in (None, False):
            words += ["-p", name, str(value)]
    return shlex.join(words)


def show(figure: Figure, description: str, anchor: str = "figure") -> None:
    image = io.BytesIO()
    figure.savefig(image, format="png")
    display(Image(image.getvalue(), alt=description, metadata={"anchor": anchor}))
