"""The first stage over any amount of data. Of each conversation it keeps the evidence, the links and one row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from rumorfield.arrays import fill_batches
from rumorfield.corpus import Corpus
from rumorfield.errors import InputError
from rumorfield.models.base import Encoded, Model
from rumorfield.models.memory import links_of
from rumorfield.progress import track
from rumorfield.readers.parts import Census, Parts

CHUNK_POSTS = 600_000


def encode(model: Model, corpus: Corpus, device: str | None, chunk_posts: int = CHUNK_POSTS) -> Encoded:
    chunks = fill_batches(corpus.sizes, chunk_posts)
    parts = (corpus.take(rows) for rows in track(chunks, "Scoring")) if len(chunks) > 1 else [corpus]
    return Encoded.stacked([Encoded(model.encode(part, device), links_of(part, model.links_users)) for part in parts])


def beside(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """The user's columns after ours. One whose name is taken, such as `label`, gets the prefix `given_`."""
    for column in theirs:
        while column.name in ours.columns:
            column = column.alias(f"given_{column.name}")
        ours = ours.hstack([column])
    return ours


def _take_in(model: Model, keep: Sequence[str], device: str | None, corpus: Corpus) -> tuple[Encoded, pl.DataFrame]:
    columns = dict.fromkeys(name for name in ["text", *keep] if name != "conversation_id")
    described = beside(pl.DataFrame({"posts": corpus.sizes}), corpus.source_table(keep).select(*columns))
    return encode(model, corpus, device), described


@dataclass(frozen=True)
class Intake:
    """In the order of the ids. `described` has each conversation's size and the kept columns of its source."""

    encoded: Encoded
    described: pl.DataFrame
    census: Census

    @classmethod
    def of(cls, model: Model, parts: Parts, keep: Sequence[str], device: str | None) -> "Intake":
        # A copy of the model has none of its caches, which a cluster need not be sent.
        work = partial(_take_in, replace(model) if parts.ray else model, keep, device)
        results, census = parts.map(work, device)
        if len(results) == 1:
            return cls(*results[0], census)
        described = pl.concat([rows for _, rows in results], how="vertical_relaxed")
        encoded = Encoded.stacked([encoded for encoded, _ in results])
        del results
        if not encoded.links.ids.is_unique().all():
            raise InputError("The Ray nodes split the conversations differently. Give them all one version of Polars.")
        order = encoded.links.ids.arg_sort().to_numpy()
        return cls(encoded[order], described[order], census)

    def ranked(self, predictions: pl.DataFrame) -> pl.DataFrame:
        return beside(predictions, self.described).sort(-pl.col("risk").round(6), "conversation_id")
