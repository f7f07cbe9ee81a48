"""The paper's figures, from tables. The code is in `bootlib.report.figures`."""

from bootlib.report.figures import calibration, curves, headline, members

__all__ = ["calibration", "curves", "headline", "members"]
