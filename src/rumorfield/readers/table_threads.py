"""The ids that a table leaves out: posts' from their content, conversations' from the parents."""

import hashlib

import numpy as np
import polars as pl

from rumorfield.corpus.trees import climb, depths
from rumorfield.errors import InputError

REDDIT_PREFIX = "^t[13]_"


def with_ids(posts: pl.DataFrame, where: str) -> pl.DataFrame:
    if "post_id" not in posts.columns:
        posts = posts.with_columns(post_id=_post_ids(posts, where))
    if "parent_id" in posts.columns:
        posts = _with_plain_parents(posts)
    if "conversation_id" not in posts.columns:
        posts = posts.with_columns(conversation_id=_roots(posts) if "parent_id" in posts.columns else "post_id")
    return posts


def _post_ids(posts: pl.DataFrame, where: str) -> pl.Series:
    """From the content, so that neither the order of rows nor a new label changes them."""
    has = set(posts.columns)
    is_grouped = "conversation_id" in has
    if is_grouped and "parent_id" not in has and posts["conversation_id"].is_unique().all():
        return posts["conversation_id"]
    if "parent_id" in has or (is_grouped and not has & {"created_at", "delay_seconds"}):
        raise InputError(
            f"{where} has no post_id column, so its sources and replies cannot be told apart. "
            "Name it with --column post_id=THEIRS."
        )
    names = [name for name in ("user_id", "created_at", "delay_seconds", "word_counts", "text") if name in has]
    # Physical values, since the way a time prints may change between versions of Polars.
    parts = (pl.col(name).to_physical().cast(pl.String).str.strip_chars().replace("", None) for name in names)
    contents = posts.select(pl.concat_str(parts, separator="\t", ignore_nulls=True).str.normalize()).to_series()
    return pl.Series([hashlib.sha256(content.encode()).hexdigest()[:16] for content in contents], dtype=pl.String)


def _with_plain_parents(posts: pl.DataFrame) -> pl.DataFrame:
    """Without the 0 or -1 that stands for no parent, and the prefix that Reddit puts on references alone."""
    for nobody in ("0", "-1"):
        if (posts["parent_id"] == nobody).any() and not (posts["post_id"] == nobody).any():
            posts = posts.with_columns(pl.col("parent_id").replace(nobody, None))
    is_prefixed = posts["parent_id"].drop_nulls().head(1000).str.contains(REDDIT_PREFIX).any()
    if is_prefixed and not posts["post_id"].str.contains(REDDIT_PREFIX).any():
        posts = posts.with_columns(pl.col("^(parent|conversation)_id$").str.replace(REDDIT_PREFIX, ""))
    return posts


def _roots(posts: pl.DataFrame) -> pl.Series:
    """Where each post's chain of parents ends: at a source, at a post that is missing, or in a cycle."""
    ids = pl.concat([posts["post_id"], posts["parent_id"].drop_nulls()]).unique().sort()
    links = posts.select(pl.col("post_id", "parent_id").cast(pl.Enum(ids)).to_physical().cast(pl.Int64))
    named = links.filter(pl.col("post_id") != pl.col("parent_id")).group_by("post_id").min()
    parent = np.arange(len(ids))
    parent[named["post_id"].to_numpy()] = named["parent_id"].to_numpy()
    _, top = depths(parent)
    # A cycle goes by its least id.
    ends = np.flatnonzero(np.bincount(top))
    least, _ = climb(np.searchsorted(ends, parent[ends]), ends, np.minimum)
    return ids.gather(least[np.searchsorted(ends, top)][links["post_id"].to_numpy()])
