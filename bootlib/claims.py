"""The public name of `bootlib.report.claims`."""

from bootlib.report.claims import verdicts

__all__ = ["verdicts"]
