"""Counts of words or users, which are known only by their hashes."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import polars as pl
from scipy import sparse

from rumorfield.arrays import Array, Sparse, offsets_of, positions_in

# Below this many values, starting a query costs more than a loop.
_FEW = 2000


def stable_hashes(values: pl.Series) -> Array:
    """BLAKE2b with an 8-byte digest, read as little-endian. Saved models depend on this."""
    digests = [blake2b(value, digest_size=8).digest() for value in values.cast(pl.Binary).to_list()]
    return np.frombuffer(b"".join(digests), "<u8")


def numbered(values: pl.Series) -> tuple[pl.Series, Array]:
    """The distinct values, and each value's position among them."""
    if len(values) < _FEW:
        seen: dict[object, int] = {}
        positions = [seen.setdefault(value, len(seen)) for value in values.to_list()]
        return pl.Series(list(seen), dtype=values.dtype), np.array(positions, np.uint32)
    frame = values.to_frame("value")
    distinct = frame.unique(maintain_order=True).with_row_index()
    joined = frame.join(distinct, on="value", how="left", maintain_order="left")
    return distinct["value"], joined["index"].to_numpy()


def rows_of(values: Array, columns: Array, offsets: Array, width: int) -> Sparse:
    index = np.int32 if len(columns) < 2**31 else np.int64
    parts = (values, columns.astype(index, copy=False), offsets.astype(index, copy=False))
    return sparse.csr_array(parts, shape=(len(offsets) - 1, width))


def with_values(matrix: Sparse, values: Array) -> Sparse:
    return rows_of(values, matrix.indices, matrix.indptr, matrix.shape[1])


def keep_entries(matrix: Sparse, kept: Array) -> Sparse:
    offsets = offsets_of(kept)[matrix.indptr]
    return rows_of(matrix.data[kept], matrix.indices[kept], offsets, matrix.shape[1])


def summing(groups: Array, count: int, weights: Array) -> Sparse:
    """The matrix that adds weighted rows up by group. `groups` ascends."""
    rows = np.flatnonzero(weights)
    offsets = offsets_of(np.bincount(groups[rows], minlength=count))
    return rows_of(weights[rows].astype(np.float32), rows, offsets, len(groups))


@dataclass(frozen=True)
class Bags:
    """`counts` is rows × keys; `keys` ascends. Until rows are summed, each keeps its tokens' order."""

    counts: Sparse
    keys: Array

    @classmethod
    def of_hashes(cls, hashes: Array, sizes: Array) -> "Bags":
        keys, columns = np.unique(hashes, return_inverse=True)
        return cls(rows_of(np.ones(len(columns), np.float32), columns, offsets_of(sizes), len(keys)), keys)

    @classmethod
    def of_tokens(cls, tokens: pl.Series, sizes: Array, counts: Array | None = None) -> "Bags":
        distinct, positions = numbered(tokens)
        keys, columns = np.unique(stable_hashes(distinct), return_inverse=True)
        counts = np.ones(len(tokens), np.float32) if counts is None else counts.astype(np.float32)
        return cls(rows_of(counts, columns.astype(np.int32)[positions], offsets_of(sizes), len(keys)), keys)

    @classmethod
    def stacked(cls, parts: Sequence["Bags"]) -> "Bags":
        if len(parts) == 1:
            return parts[0]
        keys = np.sort(np.concatenate([part.keys for part in parts]))
        keys = keys[np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)]]
        return cls(sparse.vstack([part.over(keys) for part in parts], format="csr"), keys)

    def __len__(self) -> int:
        return int(self.counts.shape[0])

    def __getitem__(self, rows: Array) -> "Bags":
        return Bags(self.counts[rows], self.keys)

    @property
    def frequency(self) -> Array:
        """How many rows hold each key, once they are summed."""
        return np.bincount(self.counts.indices, minlength=len(self.keys))

    @property
    def _is_small_part(self) -> bool:
        """A few rows of many must not cost a pass over all keys."""
        return bool(8 * self.counts.nnz < len(self.keys))

    def over(self, keys: Array) -> Sparse:
        """The counts with these ascending keys as columns. Other keys drop out."""
        own = self.compact() if self._is_small_part else self
        columns = positions_in(keys, own.keys).astype(np.int32)[own.counts.indices]
        known = columns >= 0
        return rows_of(own.counts.data[known], columns[known], offsets_of(known)[own.counts.indptr], len(keys))

    def only(self, keys: Array) -> "Bags":
        return Bags(self.over(keys), keys)

    def summed(self, groups: Array, count: int, rows: Array | None = None) -> "Bags":
        """One row for each group, from all rows or those of a mask."""
        totals = summing(groups, count, np.ones(len(groups)) if rows is None else rows) @ self.counts
        return Bags(totals, self.keys).compact()

    def merged(self) -> "Bags":
        """Each row with one entry for each of its keys."""
        return self.summed(np.arange(len(self)), len(self))

    def compact(self) -> "Bags":
        if self._is_small_part:
            used, columns = np.unique(self.counts.indices, return_inverse=True)
        else:
            used = self.frequency > 0
            columns = (np.cumsum(used, dtype=np.int32) - 1)[self.counts.indices]
        keys = self.keys[used]
        return Bags(rows_of(self.counts.data, columns, self.counts.indptr, len(keys)), keys)

    def binary(self) -> "Bags":
        return Bags(with_values(self.counts, np.ones_like(self.counts.data)), self.keys)
