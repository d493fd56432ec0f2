"""Several corpora as one."""

import logging
from collections.abc import Sequence

import polars as pl

from rumorfield.corpus.build import build_corpus
from rumorfield.corpus.corpus import Corpus
from rumorfield.corpus.schema import IS_SOURCE
from rumorfield.errors import InputError


def combine(corpora: Sequence[Corpus]) -> Corpus:
    """Their labeled conversations. One that is labeled in several is taken from the last."""
    if len(corpora) == 1:
        return corpora[0]
    names = " with ".join(corpus.name for corpus in corpora)
    if len({"word_counts" in corpus.fields for corpus in corpora}) > 1:
        raise InputError(f"Cannot combine {names}: some hold text and some word counts. Train on one kind.")
    tables, taken = [], dict[str, str | None]()
    for corpus in reversed(corpora):
        corpus = corpus.labeled()
        sources = dict(corpus.sources.select("conversation_id", "text").iter_rows())
        for name in sorted(sources.keys() & taken.keys()):
            if sources[name] and taken[name] and sources[name] != taken[name]:
                raise InputError(
                    f"Cannot combine {names}: the id {name!r} names different conversations. Make the ids unique."
                )
        if repeated := len(sources.keys() & taken.keys()):
            logging.getLogger("rumorfield").warning(
                "%s of %s's conversations give way to later data.", repeated, corpus.name
            )
        table = corpus.table().with_columns(pl.Series(IS_SOURCE, ~corpus.is_reply))
        tables.append(table.filter(~pl.col("conversation_id").is_in(pl.Series(list(taken), dtype=pl.String).implode())))
        taken |= sources
    posts = pl.concat(tables, how="diagonal_relaxed")
    return corpora[0] if posts.is_empty() else build_corpus(posts, names)
