"""Bagging against deep ensembles.

The modules at this level are the paper. Read sampling, members, recipes, models, train and metrics,
in that order. The names below load their rooms when first used.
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
