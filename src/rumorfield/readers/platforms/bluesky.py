"""Bluesky: replies to app.bsky.feed.getPostThread."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from rumorfield.readers.platforms.exports import export_reader, key
from rumorfield.readers.platforms.post import Post, a_count, an_id, iso_time, joined
from rumorfield.readers.platforms.threads import Threads


def gather(records: Iterable[Any]) -> Threads:
    threads = Threads()
    for record in records:
        if "error" in record:
            threads.repairs["error_line"] += 1
        else:
            add_thread(record if "post" in record else record["thread"], threads)
    return threads


def add_thread(view: dict[str, Any], threads: Threads) -> None:
    """A blocked or deleted post is only a stub, which marks a gap beside its neighbor."""
    if "post" not in view:
        an_id(view["uri"])
        threads.repairs["unavailable_thread"] += 1
        return
    waiting = [view]
    while waiting:
        view = waiting.pop()
        threads.add(post := _post(view["post"]))
        for neighbor in filter(None, [view.get("parent"), *(view.get("replies") or [])]):
            if "post" in neighbor:
                waiting.append(neighbor)
            else:
                threads.gaps.add(post.post_id)


def _post(view: dict[str, Any]) -> Post:
    record, author = view["record"], view["author"]
    reply = record.get("reply")
    return Post(
        post_id=an_id(view["uri"]),
        parent_id=an_id(reply["parent"]["uri"]) if reply else None,
        conversation_id=an_id(reply["root"]["uri"] if reply else view["uri"]),
        user_id=an_id(author["did"]),
        created_at=_time(record.get("createdAt"), view.get("indexedAt")),
        text=joined(record["text"], *_embedded(view.get("embed") or record.get("embed") or {})),
        user_created_at=_time(author.get("createdAt"), None),
        replies=a_count(view.get("replyCount")),
    )


def _time(declared: Any, indexed: Any) -> datetime | None:
    """A client may declare any time, but a post is no younger than the server's first sight of it."""
    times = [iso_time(indexed)]
    with suppress(ValueError, OverflowError):
        times.append(iso_time(declared))
    # Year 1 stands for an unknown time.
    return min((time for time in times if time and time.year > 1), default=None)


def _embedded(embed: dict[str, Any]) -> Iterator[Any]:
    """Alt texts, a link card's title, and a quoted post with its own."""
    yield from (image.get("alt") for image in [embed, *(embed.get("images") or [])])
    yield (embed.get("external") or {}).get("title")
    yield (embed.get("value") or {}).get("text")
    for inner in filter(None, [embed.get("media"), embed.get("record"), *(embed.get("embeds") or [])]):
        yield from _embedded(inner)


_MARKS = [[key("thread", "post") + r"\{", key("uri") + r'"at:\\?/\\?/']]
READER = export_reader("Bluesky", _MARKS, gather)
