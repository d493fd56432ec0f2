"""Evidence for one prediction, taken from the model's own computation."""

from rumorfield.explain.explanation import ADVICE, Explanation, check_ids, explain

__all__ = ["ADVICE", "Explanation", "check_ids", "explain"]
