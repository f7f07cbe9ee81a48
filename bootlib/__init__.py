"""Bagging against deep ensembles."""

from bootlib.analysis.results import Results
from bootlib.ensemble import Ensemble
from bootlib.members import VERSION, Arm
from bootlib.messages import BootlibError
from bootlib.study import Study

__version__ = VERSION
__all__ = ["Arm", "BootlibError", "Ensemble", "Results", "Study"]
