"""Scoring in the background. However many posts came for a conversation, it is scored once a round."""

import logging
import threading
import time
from typing import Any

import numpy as np
import orjson
import polars as pl

from rumorfield.corpus import Corpus
from rumorfield.desk.model import LiveModel
from rumorfield.desk.store import Store
from rumorfield.desk.stories import assign_stories
from rumorfield.errors import InputError, first_line
from rumorfield.features.text import source_words

_ROUND_CONVERSATIONS, _ROUND_POSTS = 2000, 150_000
_GROWTH_SECONDS = 3600
_NOTABLE_CHANGE = 0.005
_SAVE = """
    UPDATE conversations SET text = :text, folded = :folded, posts = :posts, growth = :growth, priority = :priority,
        risk = :risk, label = :label, probabilities = :probabilities, familiar = :familiar, problem = NULL
    WHERE id = :id
"""
_REMEMBER = f"""
    INSERT INTO scores SELECT :id, :now, :posts, :risk WHERE :risk IS NOT NULL AND NOT coalesce((
        SELECT abs(risk - :risk) < {_NOTABLE_CHANGE} AND :posts < 2 * posts
        FROM scores WHERE conversation_id = :id ORDER BY rowid DESC LIMIT 1
    ), 0)
"""


def _described(corpus: Corpus, scores: pl.DataFrame | None, labels: list[str]) -> list[dict[str, Any]]:
    """Priority is risk × log reach. Without a model, reach and growth stand in."""
    delay = corpus.posts["delay_seconds"].to_numpy()
    latest = np.fmax.reduceat(delay, corpus.source_rows)[corpus.owner]
    growth = np.add.reduceat((delay > latest - _GROWTH_SECONDS) & corpus.is_reply, corpus.source_rows)
    reach, rows = np.log2(8 + corpus.sizes), []
    for index, (name, text) in enumerate(zip(corpus.ids, corpus.sources["text"], strict=True)):
        row = {"id": name, "text": text, "folded": (text or "")[:1000].casefold(), "now": time.time()}
        row |= {"posts": int(corpus.sizes[index]), "growth": int(growth[index])}
        if scores is None:
            row |= dict.fromkeys(("risk", "label", "familiar", "probabilities"))
            row["priority"] = reach[index] + np.log2(1 + growth[index])
        else:
            score = scores.row(index, named=True)
            row |= {key: score[key] for key in ("risk", "label", "familiar")}
            row["probabilities"] = orjson.dumps({label: score[f"p_{label}"] for label in labels})
            row["priority"] = score["risk"] * reach[index]
        rows.append(row)
    return rows


class Scorer(threading.Thread):
    def __init__(self, store: Store, model: LiveModel) -> None:
        super().__init__(name="scorer", daemon=True)
        self.store, self.model = store, model
        self.wake, self._stopping = threading.Event(), False

    def run(self) -> None:
        while not self._stopping:
            self.wake.clear()
            try:
                self.model.follow_folder()
                if self.score_due():
                    continue
            except Exception:
                logging.getLogger("rumorfield").exception("Scoring failed, and will be tried again.")
            self.wake.wait(1)

    def stop(self) -> None:
        self._stopping = True
        self.wake.set()
        self.join()

    def score_due(self) -> bool:
        started = time.time()
        with self.store.reading() as connection:
            waiting = "SELECT id, version, posts FROM conversations WHERE due IS NOT NULL ORDER BY due LIMIT ?"
            due = connection.execute(waiting, [_ROUND_CONVERSATIONS]).fetchall()
        if not due:
            return False
        due = due[: int(np.searchsorted(np.cumsum([max(posts, 100) for *_, posts in due]), _ROUND_POSTS)) + 1]
        self._score([name for name, *_ in due])
        with self.store.writing() as connection:
            # One that changed meanwhile stays due, from when this round began.
            done = "UPDATE conversations SET due = CASE WHEN version = ? THEN NULL ELSE ? END WHERE id = ?"
            connection.executemany(done, ((version, started, name) for name, version, _ in due))
        return True

    def _score(self, ids: list[str]) -> None:
        """A conversation that cannot be scored is found by halving, and says why. It holds up no other."""
        try:
            if corpus := self.store.corpus(ids):
                detector = self.model.current()
                scores = self.model.scores(detector, corpus) if detector else None
                self._save(corpus, _described(corpus, scores, detector.labels if detector else []))
        except (InputError, pl.exceptions.PolarsError, ArithmeticError) as error:
            if len(ids) > 1:
                self._score(ids[::2])
                self._score(ids[1::2])
                return
            with self.store.writing() as connection:
                connection.execute("UPDATE conversations SET problem = ? WHERE id = ?", [first_line(error), ids[0]])

    def _save(self, corpus: Corpus, rows: list[dict[str, Any]]) -> None:
        words = source_words(corpus)
        with self.store.writing() as connection:
            reworded = []
            for index, row in enumerate(rows):
                if before := connection.execute("SELECT text, story FROM conversations WHERE id = :id", row).fetchone():
                    reworded += [index] * (before[0] != row["text"] or before[1] is None)
                    connection.execute(_SAVE, row)
                    connection.execute(_REMEMBER, row)
            if reworded:
                assign_stories(
                    connection, [rows[index]["id"] for index in reworded], words[np.array(reworded)].compact()
                )
