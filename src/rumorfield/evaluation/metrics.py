"""Metrics over targets and probabilities."""

import numpy as np

from rumorfield.arrays import Array

CALIBRATION_BINS = 15


def confusion_matrix(targets: Array, predicted: Array, classes: int) -> Array:
    """Rows are true classes."""
    return np.bincount(targets * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_scores(confusion: Array) -> dict[str, Array]:
    """Precision, recall and F1 of each class, for one confusion matrix or a stack of them."""
    hits, actual, called = np.diagonal(confusion, 0, -2, -1), confusion.sum(-1), confusion.sum(-2)
    return {
        "precision": hits / np.maximum(called, 1),
        "recall": hits / np.maximum(actual, 1),
        "f1": 2 * hits / np.maximum(actual + called, 1),
    }


def overall_scores(confusion: Array) -> dict[str, Array]:
    """Macro averages are over the classes that occur or are predicted."""
    present = (confusion.sum(-1) + confusion.sum(-2)) > 0
    macro = {name: values.sum(-1) / present.sum(-1) for name, values in class_scores(confusion).items()}
    accuracy = np.trace(confusion, 0, -2, -1) / confusion.sum((-2, -1))
    return {"accuracy": accuracy, "macro_f1": macro.pop("f1"), **macro}


def calibration_error(targets: Array, probabilities: Array) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    confidence = probabilities.max(axis=1)
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    gaps = np.bincount(bins, confidence - (probabilities.argmax(axis=1) == targets))
    return float(np.abs(gaps).sum() / len(targets))


def scores(targets: Array, probabilities: Array) -> dict[str, float]:
    confusion = confusion_matrix(targets, probabilities.argmax(axis=1), probabilities.shape[1])
    overall = {name: float(value) for name, value in overall_scores(confusion).items()}
    return overall | {"ece": calibration_error(targets, probabilities)}
