"""Ridge regression for all inner folds at once, by conjugate gradients on the dual."""

import numpy as np

from rumorfield.arrays import Array, Sparse

_MOST_STEPS = 60
_TOLERANCE = 0.01


def fit_ridge(features: Sparse, targets: Array, classes: int, weights: Array, penalty: float) -> tuple[Array, Array]:
    """One fit for each column of `weights`, which is rows × fits and 0 where a row is held out.

    Classes weigh equally within each fit. Otherwise holding a story out would push its own class down.
    Gives coefficients (features, fits, classes) and intercepts (fits, classes).
    """
    one_hot = np.eye(classes)[targets]
    weights = weights * (weights.sum(axis=0) / classes / np.maximum(one_hot.T @ weights, 1e-9))[targets]
    # The classes' scores sum to zero, so the last needs no fit of its own.
    weights = np.repeat(weights, classes - 1, axis=1)
    root = np.sqrt(weights).astype(np.float32)
    residual = root * np.tile(one_hot[:, :-1] - 1 / classes, weights.shape[1] // (classes - 1)).astype(np.float32)

    def kernel(dual: Array) -> Array:
        product: Array = root * (features @ (features.T @ (root * dual)) + (root * dual).sum(axis=0))
        return product

    dual, direction = np.zeros_like(residual), residual.copy()
    size = start = (residual**2).sum(axis=0) + 1e-20
    for _ in range(_MOST_STEPS):
        image = kernel(direction) + penalty * direction
        step = size / ((direction * image).sum(axis=0) + 1e-20)
        dual += step * direction
        residual -= step * image
        size, before = (residual**2).sum(axis=0) + 1e-20, size
        if (size < _TOLERANCE**2 * start).all():
            break
        direction = residual + size / before * direction

    def by_class(values: Array) -> Array:
        values = values.reshape(*values.shape[:-1], weights.shape[1] // (classes - 1), classes - 1)
        return np.concatenate([values, -values.sum(axis=-1, keepdims=True)], axis=-1)

    return by_class(features.T @ (root * dual)), by_class((root * dual).sum(axis=0))
