"""The desk's SQLite file: its schema, migrations and transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rumorfield.readers.desk import APPLICATION_ID, schema_version

# Step n takes a database from version n to n + 1. A released step is never edited.
MIGRATIONS = [
    f"""
    PRAGMA application_id = {APPLICATION_ID};
    CREATE TABLE posts (
        conversation_id TEXT NOT NULL, post_id TEXT NOT NULL, parent_id TEXT, user_id TEXT, created_at INTEGER,
        text TEXT, delay_seconds REAL, is_repost INTEGER, user_followers REAL, user_following REAL, user_posts REAL,
        user_verified INTEGER, user_created_at INTEGER, word_counts TEXT, is_source INTEGER, extra TEXT,
        erased INTEGER,
        PRIMARY KEY (conversation_id, post_id)
    ) WITHOUT ROWID;
    CREATE INDEX posts_by_user ON posts (user_id) WHERE user_id IS NOT NULL;

    -- `edits` counts changes to its posts, and `version` all reasons to score it again. `due` is since when.
    CREATE TABLE conversations (
        id TEXT PRIMARY KEY, edits INTEGER NOT NULL DEFAULT 1, version INTEGER NOT NULL DEFAULT 1, due REAL,
        text TEXT, folded TEXT NOT NULL DEFAULT '', story INTEGER, posts INTEGER NOT NULL DEFAULT 0,
        growth INTEGER NOT NULL DEFAULT 0, priority REAL NOT NULL DEFAULT 0, risk REAL, label TEXT,
        probabilities TEXT, familiar REAL, problem TEXT, verdict TEXT
    );
    CREATE INDEX queue ON conversations (priority DESC, id, verdict, risk, folded);
    CREATE INDEX due ON conversations (due) WHERE due IS NOT NULL;
    CREATE INDEX by_story ON conversations (story);
    CREATE INDEX decided ON conversations (verdict) WHERE verdict IS NOT NULL;

    CREATE TABLE scores (conversation_id TEXT NOT NULL, at REAL NOT NULL, posts INTEGER NOT NULL, risk REAL NOT NULL);
    CREATE INDEX scores_of ON scores (conversation_id);
    CREATE TABLE verdicts (
        id INTEGER PRIMARY KEY AUTOINCREMENT, conversation_id TEXT NOT NULL, label TEXT NOT NULL,
        reviewer TEXT NOT NULL, note TEXT NOT NULL, link TEXT, at REAL NOT NULL, undone_at REAL
    );
    CREATE INDEX verdicts_of ON verdicts (conversation_id);

    -- The weightiest words of each source, by hash, and how many sources have had each word.
    CREATE TABLE terms (term INTEGER NOT NULL, conversation_id TEXT NOT NULL, weight REAL NOT NULL);
    CREATE INDEX by_term ON terms (term);
    CREATE INDEX terms_of ON terms (conversation_id);
    CREATE TABLE term_counts (term INTEGER PRIMARY KEY, sources INTEGER NOT NULL);
    CREATE TABLE facts (name TEXT PRIMARY KEY, value);
    """
]


class Database:
    def __init__(self, path: Path) -> None:
        self.path, self._writing = path, threading.Lock()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        self._writer = self._connect()
        version = schema_version(self._writer, path)
        # FULL, so that what was acknowledged outlives a power cut too.
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON", "cache_size = -65536"):
            self._writer.execute(f"PRAGMA {pragma}")
        for number, step in enumerate(MIGRATIONS[version:], version + 1):
            self._writer.executescript(f"BEGIN IMMEDIATE; {step}; PRAGMA user_version = {number}; COMMIT")

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view, which never waits for a writer."""
        with closing(self._connect()) as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._writing, self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    def close(self) -> None:
        with self._writing:
            self._writer.close()
