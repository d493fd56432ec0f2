"""Splits, metrics and comparisons."""

from rumorfield.evaluation.cross_validation import evaluate
from rumorfield.evaluation.result import Evaluation

__all__ = ["Evaluation", "evaluate"]
