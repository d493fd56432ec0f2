"""Array idioms that several layers share."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = Any  # scipy.sparse.csr_array, which ships no type information


def offsets_of(sizes: Array) -> Array:
    """Where each run starts, then the total: [2, 3] -> [0, 2, 5]."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def owners_of(offsets: Array) -> Array:
    """The run that each item is in: [0, 2, 5] -> [0, 0, 1, 1, 1]."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ranges(starts: Array, sizes: Array) -> Array:
    """All of range(start, start + size), end to end."""
    offsets = offsets_of(sizes)
    joined: Array = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
    return joined


def positions_in(ordered: Array, values: Array) -> Array:
    """Each value's position in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(values), -1)
    nearest = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    return np.where(ordered[nearest] == values, nearest, -1)


def fill_batches(sizes: Array, capacity: int) -> list[Array]:
    """Consecutive positions grouped to about `capacity` in total size; at most one item overhangs."""
    batch = offsets_of(sizes)[:-1] // capacity
    return np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(batch)) + 1)


def log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    normalized: Array = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return normalized


def softmax(logits: Array) -> Array:
    probabilities: Array = np.exp(log_softmax(logits))
    return probabilities
