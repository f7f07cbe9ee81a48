"""The public name of the verdicts on the paper's claims."""

from bootlib.book.claims import verdicts

__all__ = ["verdicts"]
