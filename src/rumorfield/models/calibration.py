"""Temperature scaling."""

import numpy as np

from rumorfield.arrays import Array, softmax


def smoothed(targets: Array, classes: int) -> Array:
    """One-hot rows, softened by Laplace's rule: a few correct answers do not prove certainty."""
    doubt = 1 / (len(targets) + 2)
    rows: Array = np.eye(classes)[targets] * (1 - doubt) + doubt / classes
    return rows


def fit_scale(logits: Array, targets: Array) -> float:
    """The positive factor on the logits that gives the lowest loss, by bisecting the loss's slope."""
    wanted = smoothed(targets, logits.shape[1])
    low, high = np.log(1e-2), np.log(1e2)
    for _ in range(24):
        middle = (low + high) / 2
        slope = ((softmax(logits * np.exp(middle)) - wanted) * logits).sum()
        low, high = (low, middle) if slope > 0 else (middle, high)
    return float(np.exp(low))
