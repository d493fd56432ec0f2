"""Who took part."""

import polars as pl

from rumorfield.corpus import Corpus
from rumorfield.features.bags import Bags


def post_users(posts: pl.DataFrame) -> Bags:
    users = posts["user_id"]
    return Bags.of_tokens(users.drop_nulls(), users.is_not_null().to_numpy())


def participants(corpus: Corpus) -> Bags:
    """B, the binary conversation × user matrix."""
    return corpus.memo(participants, lambda: corpus.per_post(post_users).summed(corpus.owner, len(corpus)).binary())


def authors(corpus: Corpus) -> Bags:
    return corpus.memo(authors, lambda: corpus.per_source(post_users).compact())
