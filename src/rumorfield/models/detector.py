"""A fitted model, with all that it needs to score raw conversations."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from rumorfield.arrays import Array, fill_batches, softmax
from rumorfield.corpus import Corpus
from rumorfield.errors import InputError
from rumorfield.models import storage
from rumorfield.models.base import Encoded, Model
from rumorfield.models.memory import Memory, links_of
from rumorfield.models.registry import MODELS, model_class
from rumorfield.models.requirements import check_fields
from rumorfield.progress import track
from rumorfield.readers import read

CHUNK_POSTS = 500_000


@dataclass(frozen=True, repr=False)
class Detector:
    """Made by `train` or `load`. `fields` is what its training data gave."""

    name: str
    labels: list[str]
    fields: list[str]
    model: Model
    memory: Memory

    def __repr__(self) -> str:
        return f"<Detector {self.name}: {', '.join(self.labels)}; knows {len(self.memory):,} conversations>"

    def check(self, corpus: Corpus) -> None:
        check_fields(self.name, type(self.model), corpus, self.fields)

    def encode(self, corpus: Corpus, device: str | None = None, chunk_posts: int = CHUNK_POSTS) -> Encoded:
        """The first stage: each conversation on its own, in chunks of about `chunk_posts`."""
        chunks = fill_batches(corpus.sizes, chunk_posts)
        parts = (corpus.take(rows) for rows in track(chunks, "Scoring")) if len(chunks) > 1 else [corpus]
        return Encoded.stacked(
            [Encoded(self.model.encode(part, device), links_of(part, self.model.links_users)) for part in parts]
        )

    def couple(self, encoded: Encoded, independent: bool = False) -> Array:
        """The second stage: probabilities, conversations × labels."""
        return softmax(self.model.couple(encoded, self.memory, together=not independent))

    def predict(self, data: Any, *, independent: bool = False, device: str | None = None) -> pl.DataFrame:
        """One row a conversation. With `independent`, none depends on the others that are scored."""
        corpus = read(data)
        self.check(corpus)
        encoded = self.encode(corpus, device)
        probabilities = self.couple(encoded, independent)
        return pl.DataFrame(
            {
                "conversation_id": corpus.ids,
                "label": pl.Series(self.labels).gather(probabilities.argmax(axis=1)),
                "confidence": probabilities.max(axis=1),
                **{f"p_{label}": column for label, column in zip(self.labels, probabilities.T, strict=True)},
                "seen_in_training": self.memory.rows_of(encoded.links) >= 0,
                "posts": corpus.sizes,
                "text": corpus.sources["text"],
            }
        )

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model whole, then put it in place. A folder that holds anything else is refused."""
        # On some platforms a post's id is an address that spells out its author.
        links = self.memory.links
        hashed = pl.Series([f"#{identity:016x}" for identity in links.identities.tolist()])
        ids = hashed.zip_with(links.ids.str.contains("[/@]|did:"), links.ids)
        arrays: dict[str, np.ndarray[Any, Any]] = {}
        saved = replace(self, memory=replace(self.memory, links=replace(links, ids=ids)))
        storage.write_model(Path(folder).expanduser(), storage.pack(saved, "", arrays), arrays)


def load(folder: str | os.PathLike[str]) -> Detector:
    """Open a saved model. No code in it is run."""
    path = Path(folder).expanduser()
    saved, arrays = storage.read_model(path)
    try:
        if saved["name"] not in MODELS:
            raise InputError(f"{path} holds the model {saved['name']!r}, unknown here. Upgrade rumorfield.")
        model = storage.unpack(model_class(saved["name"]), saved["model"], arrays)
        memory = storage.unpack(Memory, saved["memory"], arrays)
        if len(saved["labels"]) != memory.classes:
            raise ValueError("its labels do not match its weights")
        return Detector(saved["name"], saved["labels"], saved["fields"], model, memory)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise storage.damaged(path, error) from None
