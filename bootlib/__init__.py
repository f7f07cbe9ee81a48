"""Bagging against deep ensembles."""

from typing import TYPE_CHECKING, Any

from bootlib.analysis.results import Results
from bootlib.data.read import read_table
from bootlib.ensemble import Ensemble
from bootlib.members import VERSION, Arm
from bootlib.messages import BootlibError
from bootlib.study import Study

if TYPE_CHECKING:
    from bootlib.estimators import EnsembleClassifier, EnsembleRegressor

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


def __getattr__(name: str) -> Any:
    """The estimators load when first used, since scikit-learn is slow to import."""
    if name in ("EnsembleClassifier", "EnsembleRegressor"):
        from bootlib import estimators

        return getattr(estimators, name)
    raise AttributeError(f"module 'bootlib' has no attribute {name!r}")
