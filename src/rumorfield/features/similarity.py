"""Similar sources, in time linear in their number."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

from rumorfield.arrays import Array, Sparse, offsets_of, owners_of, positions_in
from rumorfield.features.bags import Bags, keep_entries

ROWS_PER_TERM = 100
TERMS_PER_ROW = 64


def strongest(matrix: Sparse, count: int) -> Sparse:
    """The `count` largest entries of each row. Ties go to the lower column."""
    sizes = np.diff(matrix.indptr)
    if not len(sizes) or sizes.max() <= count:
        return matrix
    rows = owners_of(matrix.indptr)
    crowded = np.flatnonzero(sizes[rows] > count)
    # Rounded, so that the order of a sum cannot break a tie.
    order = crowded[np.lexsort((matrix.indices[crowded], -matrix.data[crowded].round(5), rows[crowded]))]
    kept = np.ones(len(rows), bool)
    kept[order] = crowded - matrix.indptr[rows[crowded]] < count
    return keep_entries(matrix, kept)


@dataclass(frozen=True)
class Index:
    """Unit vectors by term. A term lists only the rows where it weighs most, which bounds every search.

    A cosine can therefore lack the share of very common terms, and no more.
    """

    keys: Array
    rows_by_term: Sparse

    @classmethod
    def of(cls, vectors: Bags) -> "Index":
        return cls(vectors.keys, strongest(strongest(vectors.counts, TERMS_PER_ROW).T.tocsr(), ROWS_PER_TERM))

    def nearest(self, vectors: Bags, count: int, floor: float, skip: Array | None = None) -> Sparse:
        """Queries × indexed rows: each query's `count` highest cosines above `floor`, but for row `skip`."""
        known = np.flatnonzero((positions := positions_in(self.keys, vectors.keys)) >= 0)
        postings = sparse.csr_matrix(self.rows_by_term[positions[known]])
        queries = Bags(strongest(vectors.counts, TERMS_PER_ROW), vectors.keys).over(vectors.keys[known])
        # Ties fall by the order of a query's terms, which must not depend on the other queries.
        found = sp_matmul_topn(sparse.csr_matrix(queries).sorted_indices(), postings, count + 1, floor, sort=True)
        rows = owners_of(found.indptr)
        is_other = np.ones(len(rows), bool) if skip is None else found.indices != skip[rows]
        before = offsets_of(is_other)
        return keep_entries(found, is_other & (before[:-1] - before[found.indptr[rows]] < count))


def closest(cosines: Sparse) -> Array:
    """Each row's highest cosine, or 0."""
    highest = np.zeros(cosines.shape[0])
    np.maximum.at(highest, owners_of(cosines.indptr), np.minimum(cosines.data, 1).astype(float))
    return highest
