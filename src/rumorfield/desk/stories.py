"""Grouping similar claims as they arrive, with a bounded number of look-ups for each."""

import sqlite3
from collections import Counter

import numpy as np

from rumorfield.features.bags import Bags
from rumorfield.features.similarity import strongest
from rumorfield.features.tfidf import inverse_frequency, unit_rows

_TERMS, _RECENT, _COSINE = 12, 30, 0.35


def assign_stories(connection: sqlite3.Connection, ids: list[str], words: Bags) -> None:
    """Each source joins the story of the most similar recent one, or starts its own."""
    terms = words.keys.view(np.int64).tolist()
    count = "INSERT INTO term_counts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET sources = sources + ?2 RETURNING sources"
    counts = [
        connection.execute(count, pair).fetchone()[0] for pair in zip(terms, words.frequency.tolist(), strict=True)
    ]
    [(sources,)] = connection.execute(count, [0, len(ids)])  # term 0 counts all sources
    vectors = strongest(unit_rows(words, inverse_frequency(np.array(counts), sources)).counts, _TERMS)
    [(newest,)] = connection.execute("SELECT coalesce(max(story), 0) FROM conversations")
    recent = f"SELECT conversation_id, weight FROM terms WHERE term = ? ORDER BY rowid DESC LIMIT {_RECENT}"
    for row, conversation in enumerate(ids):
        entries = slice(*vectors.indptr[row : row + 2])
        own = [
            (terms[c], conversation, w)
            for c, w in zip(vectors.indices[entries], vectors.data[entries].tolist(), strict=True)
        ]
        connection.execute("DELETE FROM terms WHERE conversation_id = ?", [conversation])
        cosines: Counter[str] = Counter()
        for term, _, weight in own:
            for other, other_weight in connection.execute(recent, [term]):
                cosines[other] += weight * other_weight
        if cosines and (best := cosines.most_common(1)[0])[1] >= _COSINE:
            [(story,)] = connection.execute("SELECT story FROM conversations WHERE id = ?", [best[0]])
        else:
            story = newest = newest + 1
        connection.execute("UPDATE conversations SET story = ? WHERE id = ?", [story, conversation])
        connection.executemany("INSERT INTO terms VALUES (?, ?, ?)", own)
