"""Mastodon: statuses, lists of them, and replies to /api/v1/statuses/:id/context."""

from collections.abc import Iterable
from html.parser import HTMLParser
from typing import Any
from urllib.parse import urlsplit

from rumorfield.readers.platforms.exports import export_reader, key
from rumorfield.readers.platforms.post import Post, a_count, a_label, an_id, iso_time, joined, optional_id
from rumorfield.readers.platforms.threads import Threads


def gather(records: Iterable[Any]) -> Threads:
    """Posts are keyed by `uri`, since the numbers by which replies name parents are local to one server."""
    threads = Threads()
    uris: dict[str, str] = {}
    unresolved: list[tuple[Post, str | None]] = []
    above: dict[str, str] = {}
    for record in records:
        if "error" in record:
            threads.repairs["error_line"] += 1
            continue
        ancestors, descendants = record.get("ancestors") or [], record.get("descendants") or []
        statuses = [*ancestors, *descendants] if record.keys() & {"ancestors", "descendants"} else [record]
        statuses += filter(None, [record.get("status"), *(status.get("reblog") for status in statuses)])
        own = {an_id(status["id"]): an_id(status["uri"]) for status in statuses}
        uris |= own
        for status in statuses:
            post = _post(status)
            if post.parent_id in own:
                post.parent_id = own[post.parent_id]
                threads.add(post)
            else:
                unresolved.append((post, post.parent_id))
        if descendants:
            # A context leaves out the status that it is about: the parent of its first descendant.
            asked, *others = (an_id(status["in_reply_to_id"]) for status in descendants)
            above |= {other: asked for other in others if other != asked}
            above |= {asked: an_id(ancestors[-1]["id"])} if ancestors else {}
    for post, parent in unresolved:
        post.parent_id = parent and uris.get(parent, parent)
        threads.add(post)
    threads.above = {number: uris.get(higher, higher) for number, higher in above.items()}
    return threads


def _post(status: dict[str, Any]) -> Post:
    account, shared = status["account"], status.get("reblog")
    name = an_id(account["acct"])
    quoted = (status.get("quote") or {}).get("quoted_status")
    return Post(
        post_id=an_id(status["uri"]),
        parent_id=an_id(shared["id"]) if shared else optional_id(status.get("in_reply_to_id")),
        user_id=name if "@" in name else an_id(f"{name}@{urlsplit(account.get('url') or status['uri']).hostname}"),
        created_at=iso_time(status["created_at"]),
        text=joined(_text(status), (quoted and _text(quoted)) or None),
        is_repost=bool(shared),
        label=a_label(status.get("label")),
        user_followers=_shown(account.get("followers_count")),
        user_following=_shown(account.get("following_count")),
        user_posts=_shown(account.get("statuses_count")),
        user_created_at=iso_time(account.get("created_at")),
        replies=None if shared else a_count(status.get("replies_count")),
    )


def _shown(count: Any) -> float | None:
    """Some servers give -1 for a count that its owner hides."""
    return None if count == -1 else a_count(count)


def _text(status: dict[str, Any]) -> str | None:
    return joined(
        status.get("spoiler_text"),
        _Text.of(status["content"] or ""),
        *(item.get("description") for item in status.get("media_attachments") or []),
        (status.get("card") or {}).get("title"),
    )


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    @classmethod
    def of(cls, markup: str) -> str:
        parser = cls()
        # Posts have no marked sections, and older parsers assert on a malformed one.
        parser.feed(markup.replace("<![", "&lt;!["))
        parser.close()
        return "\n".join(filter(None, map(str.strip, "".join(parser.parts).split("\n"))))

    def handle_data(self, data: str) -> None:
        self.parts.append(data)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in ("p", "br", "li", "blockquote", "pre"):
            self.parts.append("\n")


_MARKS = [
    [r"(?m)^\{\s*" + key("ancestors", "descendants") + r"\["],
    [key("account") + r"\{", key("acct"), key("uri"), key("content")],
]
READER = export_reader("Mastodon", _MARKS, gather)
