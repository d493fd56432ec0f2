"""Whole-forest operations on parent pointers, by doubling: O(n log depth) and no recursion.

`parent[i]` is a row; a source is its own parent.
"""

import numpy as np

from rumorfield.arrays import Array


def climb(parent: Array, values: Array, combine: np.ufunc) -> tuple[Array, Array]:
    """Fold `values` along each row's path upward, and return that with where the path ends.

    A source's own value must be neutral to `combine`. A path into a cycle ends on that cycle.
    """
    folded, top = values.copy(), parent.copy()
    is_source = parent == np.arange(len(parent))
    climbing = np.flatnonzero(~is_source[top])
    for _ in range(len(parent).bit_length()):
        if not len(climbing):
            break
        above = top[climbing]
        folded[climbing] = combine(folded[climbing], folded[above])
        top[climbing] = further = top[above]
        climbing = climbing[~is_source[further]]
    return folded, top


def depths(parent: Array) -> tuple[Array, Array]:
    """Each row's depth, and where its path ends."""
    return climb(parent, (parent != np.arange(len(parent))).astype(np.int64), np.add)


def nearest_kept(parent: Array, kept: Array) -> Array:
    """Each row's nearest proper ancestor among `kept`, which includes every source."""
    rows = np.arange(len(parent))
    _, top = depths(np.where(kept, rows, parent))
    nearest: Array = top[parent]
    return nearest
