"""Training from the desk's own verdicts, at a click."""

import threading
from pathlib import Path
from typing import Any

import polars as pl

from rumorfield.desk.store import Store
from rumorfield.errors import InputError, first_line
from rumorfield.evaluation import evaluate
from rumorfield.models import train

VERDICTS_PER_LABEL = 15


class Trainer:
    """`folder` is None when the desk was given a model, which a click must never replace."""

    def __init__(self, store: Store, folder: Path | None) -> None:
        self.store, self.folder = store, folder
        self.problem: str | None = None
        self._busy = threading.Lock()

    def status(self, verdicts: dict[str, int]) -> dict[str, Any]:
        return {
            "offered": self.folder is not None,
            "verdicts_per_label": VERDICTS_PER_LABEL,
            "ready": self.folder is not None and sum(count >= VERDICTS_PER_LABEL for count in verdicts.values()) > 1,
            "running": self._busy.locked(),
            "problem": self.problem,
            "held_out": self.store.fact("held_out") if self.folder else None,
        }

    def start(self) -> None:
        if self.folder is None:
            raise InputError("This desk was given its model. Retrain it with: rumorfield train DATABASE --out MODEL")
        if not self.status(self.store.status()["verdicts"])["ready"]:
            raise InputError(f"Training needs {VERDICTS_PER_LABEL} verdicts for each of two labels.")
        if self._busy.acquire(blocking=False):
            threading.Thread(target=self._train, args=[self.folder], daemon=True).start()

    def _train(self, folder: Path) -> None:
        try:
            self.problem = None
            with self.store.reading() as connection:
                verdicts = dict(connection.execute("SELECT id, verdict FROM conversations WHERE verdict IS NOT NULL"))
            if (corpus := self.store.corpus(list(verdicts))) is None:
                raise InputError("The verdicts were deleted meanwhile.")
            corpus = corpus.with_conversations(label=pl.col("conversation_id").replace_strict(verdicts))
            try:
                result = evaluate(corpus, split="story")
                commonest = max(scores["support"] for scores in result.per_class.values()) / result.conversations
                held_out = {"accuracy": result.accuracy, "macro_f1": result.macro_f1, "commonest_label": commonest}
            except InputError:
                held_out = {
                    "accuracy": None,
                    "macro_f1": None,
                    "commonest_label": None,
                }  # too few stories to hold any out
            train(corpus).save(folder)
            self.store.set_fact("held_out", held_out | {"conversations": len(corpus)})
        except Exception as error:
            self.problem = first_line(error)
        finally:
            self._busy.release()
