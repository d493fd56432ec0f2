"""Labeled conversations, kept as fixed evidence. No conversation ever reads its own label from here."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from rumorfield.arrays import Array, Sparse, owners_of, positions_in, ranges
from rumorfield.corpus import Corpus
from rumorfield.corpus.identity import are_same, marks_of
from rumorfield.features.bags import Bags, stable_hashes
from rumorfield.features.similarity import Index
from rumorfield.features.text import source_words
from rumorfield.features.tfidf import Tfidf
from rumorfield.features.users import participants
from rumorfield.models.base import Links

_NEIGHBORS = 10
_LOWEST_COSINE = 0.1
# The field, the ranking and an explanation ask for the same searches. They last as long as both sides' links.
_SEARCHES: WeakKeyDictionary[Links, WeakKeyDictionary[Links, dict[str, Sparse]]] = WeakKeyDictionary()


def links_of(corpus: Corpus, with_users: bool) -> Links:
    marks = [
        stable_hashes(corpus.ids + " " + mark.fill_null("")) * mark.is_not_null().to_numpy()
        for mark in marks_of(corpus)
    ]
    identities = np.column_stack([stable_hashes(corpus.ids), *marks])
    nobody = Bags.of_hashes(np.zeros(0, np.uint64), np.zeros(len(corpus), np.int64))
    return Links(corpus.ids, identities, participants(corpus) if with_users else nobody, source_words(corpus))


@dataclass(frozen=True)
class Memory:
    links: Links
    targets: Array
    classes: int

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Array) -> "Memory":
        return Memory(self.links[rows], self.targets[rows], self.classes)

    def extended(self, links: Links, targets: Array) -> "Memory":
        """With more labeled conversations, whose labels replace any that it had for them."""
        known = self.rows_of(links)
        kept = self[np.setdiff1d(np.arange(len(self)), known)] if (known >= 0).any() else self
        return Memory(Links.stacked([kept.links, links]), np.concatenate([kept.targets, targets]), self.classes)

    @cached_property
    def one_hot(self) -> Array:
        labels: Array = np.eye(self.classes, dtype=np.float32)[self.targets]
        return labels

    @cached_property
    def _by_identity(self) -> tuple[Array, Array]:
        order = np.argsort(self.links.identities[:, 0])
        return self.links.identities[order, 0], order

    @cached_property
    def _votes(self) -> Array:
        """Users × classes, then a row of zeros for strangers."""
        return np.vstack([self.links.users.counts.T @ self.one_hot, np.zeros((1, self.classes), np.float32)])

    @cached_property
    def _claim_tfidf(self) -> Tfidf:
        return Tfidf.fit(self.links.claims, unknown_counts=True)

    @cached_property
    def _claim_index(self) -> Index:
        return Index.of(self._claim_tfidf.weighted(self.links.claims))

    def _searches(self, scored: Links) -> dict[str, Sparse]:
        return _SEARCHES.setdefault(self.links, WeakKeyDictionary()).setdefault(scored, {})

    def similar(self, scored: Links) -> Sparse:
        """Scored × remembered: the cosines of each one's most similar sources, its own aside."""
        if "known" not in (found := self._searches(scored)):
            claims = self._claim_tfidf.weighted(scored.claims)
            found["known"] = self._claim_index.nearest(claims, _NEIGHBORS, _LOWEST_COSINE, skip=self.rows_of(scored))
        return found["known"]

    def similar_among(self, scored: Links) -> Sparse:
        """Scored × scored, on the same scale."""
        if "among" not in (found := self._searches(scored)):
            claims = self._claim_tfidf.weighted(scored.claims)
            found["among"] = Index.of(claims).nearest(claims, _NEIGHBORS, _LOWEST_COSINE, skip=np.arange(len(claims)))
        return found["among"]

    def rows_of(self, scored: Links) -> Array:
        """Each scored conversation's own row here, or -1."""
        ids, order = self._by_identity
        starts, ends = ids.searchsorted(scored.identities[:, 0]), ids.searchsorted(scored.identities[:, 0], "right")
        asking, namesakes = np.repeat(np.arange(len(starts)), ends - starts), order[ranges(starts, ends - starts)]
        is_same = are_same(scored.identities[asking, 1:], self.links.identities[namesakes, 1:])
        rows = np.full(len(starts), -1)
        rows[asking[is_same]] = namesakes[is_same]
        return rows

    def user_votes(self, scored: Links, together: bool) -> Array:
        """For each user of each scored conversation, their other labeled conversations by class.

        Together, a scored conversation's label would come back to it through its neighbors, so all the
        scored ones leave the memory.
        """
        members = scored.users.counts
        votes = self._votes[positions_in(self.links.users.keys, scored.users.keys)]
        own = self.rows_of(scored)
        if not (own >= 0).any():
            return np.asarray(votes[members.indices])
        remembered = self.links.users[np.maximum(own, 0)].over(scored.users.keys)
        labels = self.one_hot[own] * (own >= 0)[:, None]
        if together:
            votes = (votes - remembered.T @ labels)[members.indices]
        else:
            rows = owners_of(members.indptr)
            remembered.sort_indices()
            own_votes = remembered[rows, members.indices] if len(rows) else np.zeros(0)
            votes = votes[members.indices] - own_votes[:, None] * labels[rows]
        return np.asarray(votes)
