"""The public names of the paper's figures."""

from bootlib.results.figures import calibration, curves, headline, members

__all__ = ["calibration", "curves", "headline", "members"]
