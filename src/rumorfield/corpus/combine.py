"""Several corpora as one."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from rumorfield.arrays import Array
from rumorfield.corpus.build import build_corpus
from rumorfield.corpus.corpus import Corpus
from rumorfield.corpus.identity import are_same, marks_of
from rumorfield.corpus.schema import IS_SOURCE
from rumorfield.errors import InputError


def combine(corpora: Sequence[Corpus]) -> Corpus:
    """Their labeled conversations. One that is labeled in several is taken from the last."""
    if len(corpora) == 1:
        return corpora[0]
    names = " with ".join(corpus.name for corpus in corpora)
    if len({"word_counts" in corpus.fields for corpus in corpora}) > 1:
        raise InputError(f"Cannot combine {names}: some hold text and some word counts. Train on one kind.")
    tables, taken = [], dict[str, Array]()
    for corpus in reversed(corpora):
        corpus = corpus.labeled()
        sources = dict(zip(corpus.ids, marks_of(corpus).fill_null("").to_numpy(), strict=True))
        for name in sorted(sources.keys() & taken.keys()):
            if not are_same(*(np.array([[mark or 0 for mark in side[name]]], object) for side in (sources, taken)))[0]:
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
    # A label column's own name says what its yes and no mean.
    named = sorted({corpus.columns.get("label", "label") for corpus in corpora} - {"label"})
    if len(named) > 1 and posts["label"].is_in(["0", "1", "true", "false", "yes", "no"]).all():
        raise InputError(f"Cannot combine {names}: {' and '.join(named)} may mean opposite things. Give them one name.")
    return (
        corpora[0] if posts.is_empty() else replace(build_corpus(posts, names), columns={"label": "".join(named[:1])})
    )
