"""Bagging against deep ensembles."""

from bootlib.analysis.results import Results
from bootlib.members import VERSION, Arm
from bootlib.messages import BootlibError
from bootlib.study import Study

__version__ = VERSION
__all__ = ["Arm", "BootlibError", "Results", "Study"]
