"""Labels that are kept apart from the posts."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl

from rumorfield.corpus import Corpus
from rumorfield.corpus.schema import tidy_label
from rumorfield.errors import InputError
from rumorfield.readers.files import open_files
from rumorfield.readers.label_files import label_layout, read_label_files
from rumorfield.readers.table import load_table


def read_conversation_file(path: Path, needed: str) -> pl.DataFrame:
    """A file with a row for each conversation: `conversation_id`, the needed column and perhaps `story`."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    with open_files(path) as files:
        if len(files.contents) != 1:
            raise InputError(f"{path} holds {len(files.contents)} files. Give the one with the {needed}s.")
        [name] = files.contents
        table = read_label_files(files, [name]) if label_layout(files, name) else None
        table = load_table(files, name) if table is None else table
    for column in ("conversation_id", needed):
        if column not in table.columns:
            raise InputError(f"{path} has no {column} column. It needs conversation_id and {needed}.")
    return table.select(pl.col(f"^(conversation_id|{needed}|story)$").cast(pl.String))


def with_labels(corpus: Corpus, labels: pl.DataFrame) -> Corpus:
    """These labels in place of the corpus's own. Rows that disagree leave a conversation unlabeled."""
    labels = labels.with_columns(tidy_label(pl.col("label")))
    repairs = Counter(corpus.repairs)
    repairs["unmatched_label"] += len(set(labels["conversation_id"]) - set(corpus.ids))
    for column in labels.drop("conversation_id").columns:
        stated = labels.select("conversation_id", column).drop_nulls().unique()
        disputed = stated["conversation_id"].is_duplicated()
        repairs[f"conflicting_{column}"] += stated["conversation_id"].filter(disputed).n_unique()
        values = corpus.ids.replace_strict(*stated.filter(~disputed), default=None, return_dtype=pl.String)
        corpus = corpus.with_conversations(**{column: values})
    return replace(corpus, repairs=dict(sorted((+repairs).items())))
