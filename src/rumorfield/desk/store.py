"""What the desk keeps: posts as they were received, verdicts, and the queue."""

import sqlite3
import time
from collections.abc import Sequence
from typing import Any

import orjson
import polars as pl

from rumorfield.corpus import Corpus, build_corpus
from rumorfield.desk.database import Database
from rumorfield.readers.desk import SELECT_POSTS, STORED, posts_frame, stored_rows

_CONTENT = list(STORED)[2:]
_MERGED = ", ".join(f"coalesce(excluded.{name}, {name})" for name in _CONTENT)
# A post sent again changes what it states, keeps what it leaves out, and does nothing if that is all the same.
_ADD_POST = (
    f"INSERT INTO posts ({', '.join(STORED)}) VALUES ({', '.join('?' * len(STORED))}) ON CONFLICT DO UPDATE "
    f"SET ({', '.join(_CONTENT)}) = ({_MERGED}) WHERE erased IS NULL AND ({', '.join(_CONTENT)}) IS NOT ({_MERGED})"
)
MAKE_DUE = "version = version + 1, due = min(coalesce(due, :now), :now)"
_EDITED = (
    f"INSERT INTO conversations (id, due) VALUES (:id, :now) ON CONFLICT DO UPDATE SET edits = edits + 1, {MAKE_DUE}"
)
_LINKED = """
    SELECT conversation_id FROM posts WHERE user_id IN (SELECT user_id FROM posts WHERE conversation_id = :id)
    UNION SELECT conversation_id FROM terms WHERE term IN (SELECT term FROM terms WHERE conversation_id = :id)
    UNION SELECT id FROM conversations WHERE story = (SELECT story FROM conversations WHERE id = :id)
"""
_ITEM = """
    SELECT id AS conversation_id, text, posts, growth, risk, label, probabilities, familiar, priority, verdict, problem,
        story, (SELECT count(*) FROM conversations WHERE story = one.story) AS story_size, due IS NOT NULL AS pending
    FROM conversations AS one
"""
_STATUS = {"open": "verdict IS NULL", "decided": "verdict IS NOT NULL", "all": "1"}


class NotFound(LookupError):
    pass


def as_dicts(cursor: sqlite3.Cursor) -> list[dict[str, Any]]:
    return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]


def _items(cursor: sqlite3.Cursor) -> list[dict[str, Any]]:
    return [row | {"probabilities": orjson.loads(row["probabilities"] or "{}")} for row in as_dicts(cursor)]


def _require(connection: sqlite3.Connection, conversation: str) -> dict[str, Any]:
    if not (found := _items(connection.execute(f"{_ITEM} WHERE id = ?", [conversation]))):
        raise NotFound(f"The desk has no conversation {conversation!r}.")
    return found[0]


def _settle_verdict(connection: sqlite3.Connection, conversation: str) -> None:
    """The latest verdict that stands is the label, and all that it may move are scored again."""
    standing = "SELECT label FROM verdicts WHERE conversation_id = :id AND undone_at IS NULL ORDER BY id DESC LIMIT 1"
    values = {"id": conversation, "now": time.time()}
    connection.execute(f"UPDATE conversations SET verdict = ({standing}) WHERE id = :id", values)
    connection.execute(f"UPDATE conversations SET {MAKE_DUE} WHERE id IN ({_LINKED})", values)


def _delete(connection: sqlite3.Connection, conversation: str) -> None:
    if connection.execute("DELETE FROM verdicts WHERE conversation_id = ?", [conversation]).rowcount:
        _settle_verdict(connection, conversation)
    for table in ("posts", "scores", "terms"):
        connection.execute(f"DELETE FROM {table} WHERE conversation_id = ?", [conversation])
    connection.execute("DELETE FROM conversations WHERE id = ?", [conversation])


class Store(Database):
    def add_posts(self, posts: pl.DataFrame) -> int:
        """How many were new or changed."""
        by_conversation: dict[str, list[tuple[Any, ...]]] = {}
        for row in stored_rows(posts).iter_rows():
            by_conversation.setdefault(row[0], []).append(row)
        changed = 0
        with self.writing() as connection:
            for conversation, rows in by_conversation.items():
                if count := connection.executemany(_ADD_POST, rows).rowcount:
                    connection.execute(_EDITED, {"id": conversation, "now": time.time()})
                    changed += count
        return changed

    def erase_posts(self, keys: Sequence[tuple[str, str]]) -> int:
        """Their text and author go for good. Their place in the tree stays, as do the verdicts."""
        personal = [name for name in _CONTENT if name.startswith("user_") or name in ("text", "word_counts", "extra")]
        erase = (
            f"UPDATE posts SET erased = 1, {', '.join(f'{name} = NULL' for name in personal)} "
            f"WHERE conversation_id = ? AND post_id = ? AND erased IS NULL"
        )
        with self.writing() as connection:
            # While the links still stand, along which a verdict has counted.
            for conversation in {key[0] for key in keys}:
                if connection.execute("SELECT 1 FROM verdicts WHERE conversation_id = ?", [conversation]).fetchone():
                    _settle_verdict(connection, conversation)
            erased = [key[0] for key in keys if connection.execute(erase, key).rowcount]
            connection.executemany(_EDITED, ({"id": conversation, "now": time.time()} for conversation in set(erased)))
        return len(erased)

    def delete(self, conversation: str) -> None:
        with self.writing() as connection:
            _require(connection, conversation)
            _delete(connection, conversation)

    def corpus(self, ids: Sequence[str]) -> Corpus | None:
        """Repaired only now, since parents may have come late. None if all have been deleted."""
        with self.reading() as connection:
            wanted = f"{SELECT_POSTS} WHERE conversation_id = ?"
            rows = [row for conversation in ids for row in connection.execute(wanted, [conversation]).fetchall()]
        return build_corpus(posts_frame(rows), "the desk") if rows else None

    def add_verdict(self, conversation: str, label: str, reviewer: str, note: str, link: str | None) -> dict[str, Any]:
        with self.writing() as connection:
            _require(connection, conversation)
            add = "INSERT INTO verdicts (conversation_id, label, reviewer, note, link, at) VALUES (?, ?, ?, ?, ?, ?)"
            [verdict] = as_dicts(
                connection.execute(f"{add} RETURNING *", [conversation, label, reviewer, note, link, time.time()])
            )
            _settle_verdict(connection, conversation)
        return verdict

    def undo_verdict(self, number: int) -> dict[str, Any]:
        with self.writing() as connection:
            undo = "UPDATE verdicts SET undone_at = coalesce(undone_at, ?) WHERE id = ? RETURNING *"
            if not (found := as_dicts(connection.execute(undo, [time.time(), number]))):
                raise NotFound(f"The desk has no verdict {number}.")
            _settle_verdict(connection, found[0]["conversation_id"])
        return found[0]

    def queue(
        self, status: str, search: str, story: int | None, min_risk: float, limit: int, offset: int
    ) -> dict[str, Any]:
        filters = {
            _STATUS[status]: True,
            "(instr(folded, :folded) OR id = :search)": search,
            "story = :story": story is not None,
            "risk >= :min_risk": min_risk,
        }
        where = " AND ".join(condition for condition, is_on in filters.items() if is_on)
        table = "conversations" if story is not None else "conversations INDEXED BY queue"
        values = {"search": search, "folded": search.casefold(), "story": story, "min_risk": min_risk}
        page = f"SELECT id FROM {table} WHERE {where} ORDER BY priority DESC, id LIMIT {limit:d} OFFSET {offset:d}"
        with self.reading() as connection:
            [(total,)] = connection.execute(f"SELECT count(*) FROM {table} WHERE {where}", values)
            items = _items(connection.execute(f"{_ITEM} WHERE id IN ({page}) ORDER BY priority DESC, id", values))
        return {"total": total, "items": items}

    def conversation(self, conversation: str) -> dict[str, Any]:
        with self.reading() as connection:
            scores = "SELECT at, posts, risk FROM scores WHERE conversation_id = ? ORDER BY rowid"
            verdicts = "SELECT * FROM verdicts WHERE conversation_id = ? ORDER BY id DESC"
            return _require(connection, conversation) | {
                "history": as_dicts(connection.execute(scores, [conversation])),
                "verdicts": as_dicts(connection.execute(verdicts, [conversation])),
            }

    def texts(self, ids: Sequence[str]) -> dict[str, str | None]:
        with self.reading() as connection:
            return dict(
                connection.execute(f"SELECT id, text FROM conversations WHERE id IN ({','.join('?' * len(ids))})", ids)
            )

    def status(self) -> dict[str, Any]:
        with self.reading() as connection:
            [(conversations,)] = connection.execute("SELECT count(*) FROM conversations")
            [(pending, since)] = connection.execute(
                "SELECT count(*), min(due) FROM conversations WHERE due IS NOT NULL"
            )
            verdicts = connection.execute(
                "SELECT verdict, count(*) FROM conversations WHERE verdict IS NOT NULL GROUP BY 1"
            )
            stale = max(time.time() - since, 0) if since else 0
            return {
                "conversations": conversations,
                "pending": pending,
                "stale_seconds": stale,
                "verdicts": dict(verdicts),
            }

    def fact(self, name: str) -> Any:
        with self.reading() as connection:
            found = connection.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return found and orjson.loads(found[0])

    def set_fact(self, name: str, value: Any, rescore: bool = False) -> None:
        with self.writing() as connection:
            connection.execute("REPLACE INTO facts VALUES (?, ?)", [name, orjson.dumps(value)])
            if rescore:
                # Due in the far future, so that conversations with new posts still go first.
                connection.execute(f"UPDATE conversations SET {MAKE_DUE}", {"now": 2 * time.time()})
