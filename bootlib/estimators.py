"""The estimators' public names. Those saved in format 1 look for them in `estimators.ensembles`."""

import sys

from bootlib.own import estimators
from bootlib.own.estimators import EnsembleClassifier, EnsembleRegressor

__all__ = ["EnsembleClassifier", "EnsembleRegressor"]
sys.modules[f"{__name__}.ensembles"] = estimators
