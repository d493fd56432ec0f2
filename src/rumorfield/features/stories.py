"""Stories: the corpus's own, or groups of similar sources."""

import numpy as np
import polars as pl

from rumorfield.arrays import Array, Sparse
from rumorfield.corpus import Corpus
from rumorfield.features.bags import Bags, keep_entries, numbered
from rumorfield.features.similarity import Index
from rumorfield.features.text import source_words
from rumorfield.features.tfidf import Tfidf

_COSINES = (0.3, 0.4, 0.5, 0.6, 0.8)
_LARGEST_SHARE = 0.2
_NEIGHBORS = 10


def similar_sources(words: Bags, floor: float) -> Sparse:
    vectors = Tfidf.fit(words).weighted(words)
    return Index.of(vectors).nearest(vectors, _NEIGHBORS, floor, skip=np.arange(len(words)))


def group_sources(words: Bags) -> Array:
    """Connected groups of similar sources.

    Loose links can chain a whole corpus together, so an oversized group is split at a stricter cosine.
    """
    from scipy.sparse.csgraph import connected_components

    links = similar_sources(words, _COSINES[0])
    groups: Array = connected_components(links, directed=False)[1]
    for cosine in _COSINES[1:]:
        is_oversized = np.bincount(groups)[groups] > max(_LARGEST_SHARE * len(groups), _NEIGHBORS)
        if not is_oversized.any():
            break
        links = keep_entries(links, (links.data > cosine) | ~is_oversized[links.indices])
        groups = connected_components(links, directed=False)[1]
    return groups


def story_names(corpus: Corpus) -> pl.Series:
    """Each conversation's story. One without takes that of its similar sources, or their first id."""
    if not corpus.conversations["story"].has_nulls():
        return corpus.conversations["story"]
    story = pl.col("story")
    grouped = corpus.conversations.with_columns(group=group_sources(source_words(corpus)))
    of_group = pl.coalesce(story.min(), "like " + pl.col("conversation_id").first()).over("group")
    return grouped.select(story.fill_null(of_group)).to_series()


def story_numbers(corpus: Corpus) -> Array:
    """Numbered by first conversation, so that what a story is called changes nothing."""
    return numbered(story_names(corpus))[1]
