"""TF-IDF over hashed terms."""

from dataclasses import dataclass

import numpy as np

from rumorfield.arrays import Array, Sparse, owners_of, positions_in
from rumorfield.features.bags import Bags, with_values


def inverse_frequency(frequency: Array, documents: int) -> Array:
    weights: Array = (np.log((1 + documents) / (1 + frequency)) + 1).astype(np.float32)
    return weights


def unit_rows(bags: Bags, key_weights: Array) -> Bags:
    """(1 + log count) × weight, each row scaled to length 1."""
    counts = bags.counts
    values = (1 + np.log(np.maximum(counts.data, 1))) * key_weights[counts.indices]
    rows = owners_of(counts.indptr)
    lengths = np.sqrt(np.bincount(rows, values**2, len(bags))).astype(np.float32)
    return Bags(with_values(counts, values / np.maximum(lengths, 1e-12)[rows]), bags.keys)


@dataclass(frozen=True)
class Tfidf:
    """`unknown` is the weight that a term outside the vocabulary has in a row's length."""

    keys: Array
    idf: Array
    unknown: float

    @classmethod
    def fit(cls, bags: Bags, limit: int | None = None, min_rows: int = 1, unknown_counts: bool = False) -> "Tfidf":
        """The vocabulary is the `limit` terms with the highest frequency × IDF, of those in `min_rows` rows."""
        frequency = bags.frequency
        idf = inverse_frequency(frequency, len(bags))
        kept = np.flatnonzero(frequency >= min_rows)
        if limit is not None and len(kept) > limit:
            kept = np.sort(np.argsort(-frequency * idf, kind="stable")[:limit])
        unknown = float(inverse_frequency(np.ones(1), len(bags))[0]) if unknown_counts else 0.0
        return cls(bags.keys[kept], idf[kept], unknown)

    def __len__(self) -> int:
        return len(self.keys)

    def weighted(self, bags: Bags) -> Bags:
        positions = positions_in(self.keys, bags.keys)
        weights = np.full(len(positions), self.unknown, np.float32)
        weights[positions >= 0] = self.idf[positions[positions >= 0]]
        return unit_rows(bags, weights)

    def __call__(self, bags: Bags) -> Sparse:
        return self.weighted(bags).over(self.keys)
