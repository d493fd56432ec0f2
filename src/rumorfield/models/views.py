"""Sparse views of a conversation, and linear weights on them."""

from collections.abc import Callable
from dataclasses import dataclass

from rumorfield.arrays import Array
from rumorfield.corpus import Corpus
from rumorfield.features.bags import Bags
from rumorfield.features.text import reply_words, source_grams
from rumorfield.features.tfidf import Tfidf
from rumorfield.features.users import participants

SPARSE_VIEWS: dict[str, Callable[[Corpus], Bags]] = {
    "source": source_grams,
    "replies": reply_words,
    "users": participants,
}


@dataclass(frozen=True)
class LinearView:
    """`weights` is terms × classes."""

    tfidf: Tfidf
    weights: Array

    def logits(self, bags: Bags) -> Array:
        logits: Array = (self.tfidf(bags) @ self.weights).astype(float)
        return logits
