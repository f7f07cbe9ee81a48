"""Bagging against deep ensembles. Either predicts the mean of its members' probabilities.

This level is the paper: read sampling, members, recipes, models, train and metrics, in that order.
The loop takes its batches from feed, its loss from heads and its steps from optimizer, and a study
scores its ensembles in results/scoring. The other five files are public names for the subpackages.
"""

import importlib
from typing import TYPE_CHECKING, Any

from bootlib.members import VERSION, Arm
from bootlib.support.messages import BootlibError

if TYPE_CHECKING:
    from bootlib.own.estimators import EnsembleClassifier, EnsembleRegressor
    from bootlib.own.tables.sources import read_table
    from bootlib.results.results import Results
    from bootlib.study.ensemble import Ensemble
    from bootlib.study.study import Study

__version__ = VERSION
__all__ = [
    "Arm",
    "BootlibError",
    "Ensemble",
    "EnsembleClassifier",
    "EnsembleRegressor",
    "Results",
    "Study",
    "read_table",
]
_HOMES = {
    "Ensemble": "study.ensemble",
    "EnsembleClassifier": "own.estimators",
    "EnsembleRegressor": "own.estimators",
    "Results": "results.results",
    "Study": "study.study",
    "read_table": "own.tables.sources",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bootlib' has no attribute {name!r}")
    return getattr(importlib.import_module(f"bootlib.{_HOMES[name]}"), name)
