"""When two conversations with the same id are the same. Ids such as 1, 2, 3 recur between unrelated files."""

import polars as pl

from rumorfield.arrays import Array
from rumorfield.corpus.corpus import Corpus


def marks_of(corpus: Corpus) -> pl.DataFrame:
    """Each source's author and text, either of which may since have been edited, erased or left out."""
    return corpus.sources.select(author="user_id", text=pl.coalesce("text", pl.col("^word_counts$")))


def are_same(first: Array, second: Array) -> Array:
    """For rows of marks, 0 where unknown: they share one, or have none to compare."""
    comparable = (first != 0) & (second != 0)
    same: Array = (comparable & (first == second)).any(axis=1) | ~comparable.any(axis=1)
    return same
