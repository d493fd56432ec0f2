"""Ridge regression for all inner folds at once, by conjugate gradients on the dual."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from rumorfield.arrays import Array, Sparse

_MOST_STEPS = 60
_TOLERANCE = 0.01
_GROUPS = 2


def fit_ridge(features: Sparse, targets: Array, classes: int, weights: Array, penalty: float) -> tuple[Array, Array]:
    """One fit for each column of `weights`, which is rows × fits and 0 where a row is held out.

    Classes weigh equally within each fit. Otherwise holding a story out would push its own class down.
    Gives coefficients (features, fits, classes) and intercepts (fits, classes).
    """
    if not sparse.issparse(features):
        return _solve(features, targets, classes, weights, penalty)
    # SciPy's products use one core. The groups are the same on any machine, and so is the result.
    groups = np.array_split(weights, min(_GROUPS, weights.shape[1]), axis=1)
    with ThreadPoolExecutor(_GROUPS) as pool:
        solved = list(pool.map(lambda group: _solve(features, targets, classes, group, penalty), groups))
    return np.hstack([coefficients for coefficients, _ in solved]), np.vstack([intercepts for _, intercepts in solved])


def _solve(features: Sparse, targets: Array, classes: int, weights: Array, penalty: float) -> tuple[Array, Array]:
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
