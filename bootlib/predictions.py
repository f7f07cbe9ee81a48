"""The public name of the scoring of predictions that were made elsewhere."""

from bootlib.results.predictions import evaluate

__all__ = ["evaluate"]
