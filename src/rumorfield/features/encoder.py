"""Sentence vectors from a sentence-transformers model, cached on disk by the text's hash."""

import hashlib
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from rumorfield.arrays import Array, fill_batches, offsets_of
from rumorfield.corpus import Corpus
from rumorfield.errors import InputError, first_line, missing_extra
from rumorfield.features.bags import numbered, stable_hashes, summing
from rumorfield.features.text import own_text
from rumorfield.progress import track

_TEXTS_AT_ONCE = 256


@cache
def _open(model: str) -> tuple[Any, Path]:
    """The encoder and its cache file, which is named by what the encoder computes and not by its name."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise missing_extra("A sentence encoder", "encoder") from None
    try:
        encoder = SentenceTransformer(model, trust_remote_code=False, model_kwargs={"use_safetensors": True})
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the encoder {model!r} ({first_line(error)}). Check its name or folder."
        ) from None
    probe = encoder.encode(["Is it true that the bridge fell?"]).round(3)
    folder = platformdirs.user_cache_path("rumorfield", ensure_exists=True)
    return encoder, folder / f"vectors-{hashlib.sha256(probe.tobytes()).hexdigest()[:16]}.sqlite"


def sentence_vectors(corpus: Corpus, model: str, replies: int) -> Array:
    """Each source's unit vector; with `replies`, also the mean over that many first written replies."""
    encoder, path = _open(model)
    written = own_text(corpus.posts)
    is_written = corpus.is_reply & (written != "").to_numpy()
    earlier = offsets_of(is_written)
    rows = np.flatnonzero(
        ~corpus.is_reply | is_written & (earlier[:-1] - earlier[corpus.source_rows][corpus.owner] < replies)
    )
    texts, positions = numbered(written.gather(rows))
    keys, vectors = [key.tobytes() for key in stable_hashes(texts)], []
    with closing(sqlite3.connect(path, timeout=60)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        for part in track(fill_batches(np.ones(len(keys), int), _TEXTS_AT_ONCE), "Encoding sentences"):
            marks = ",".join("?" * len(part))
            known = dict(store.execute(f"SELECT * FROM vectors WHERE key IN ({marks})", [keys[i] for i in part]))
            if new := [index for index in part if keys[index] not in known]:
                encoded = encoder.encode(texts.gather(new).to_list(), normalize_embeddings=True).astype("<f4")
                fresh = {keys[index]: vector.tobytes() for index, vector in zip(new, encoded, strict=True)}
                with store:
                    store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", fresh.items())
                known |= fresh
            vectors += [np.frombuffer(known[keys[index]], "<f4") for index in part]
    by_post, is_reply, owner = np.stack(vectors)[positions], corpus.is_reply[rows], corpus.owner[rows]
    shares = is_reply / np.maximum(np.bincount(owner, is_reply), 1)[owner]
    return np.hstack([by_post[~is_reply], *([summing(owner, len(corpus), shares) @ by_post] if replies else [])])
