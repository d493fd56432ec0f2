"""Reddit: comment listings, replies to /api/morechildren, and bare submissions or comments."""

import html
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from rumorfield.readers.platforms.exports import export_reader, key
from rumorfield.readers.platforms.post import Post, a_count, a_label, an_id, joined
from rumorfield.readers.platforms.threads import Threads

_GONE = ("[deleted]", "[removed]")


def gather(records: Iterable[Any]) -> Threads:
    threads = Threads()
    stubs: list[tuple[str, list[str]]] = []
    for record in records:
        if "error" in record:
            threads.repairs["error_line"] += 1
            continue
        waiting = list(record["json"]["data"]["things"]) if "json" in record else [record]
        while waiting:
            thing = waiting.pop()
            kind, data = (thing["kind"], thing["data"]) if "kind" in thing else (None, thing)
            if kind == "Listing":
                waiting += data["children"]
            elif kind == "more":
                stubs.append((an_id(data["parent_id"]), [f"t1_{child}" for child in data.get("children") or []]))
            elif kind not in (None, "t1", "t3"):
                raise ValueError(f"the kind {kind!r} is neither a submission nor a comment")
            else:
                threads.add(_post(data))
                # Without replies, the field is an empty string.
                waiting += filter(None, [data.get("replies")])
    # A stub that lists nothing means "continue this thread".
    threads.gaps = {parent for parent, named in stubs if not named or any(key not in threads.posts for key in named)}
    return threads


def _post(data: dict[str, Any]) -> Post:
    is_comment = "title" not in data
    name = an_id(data.get("name") or f"{'t1' if is_comment else 't3'}_{an_id(data['id'])}")
    crossposted = data.get("crosspost_parent_list") or []
    parts = [data["body"]] if is_comment else [data["title"], *(p.get("selftext") for p in [data, *crossposted])]
    return Post(
        post_id=name,
        parent_id=an_id(data["parent_id"]) if is_comment else None,
        conversation_id=an_id(data["link_id"]) if is_comment else name,
        user_id=None if data.get("author") in (None, *_GONE) else an_id(data["author"]),
        created_at=datetime.fromtimestamp(float(data["created_utc"]), UTC),
        text=joined(*(html.unescape(part) for part in parts if part and part not in _GONE)),
        label=a_label(data.get("label")),
        # num_comments counts all depths and removed comments, so it only shows that there is a reply.
        replies=None if is_comment else min(a_count(data.get("num_comments")) or 0, 1),
    )


_MARKS = [
    [key("kind") + '"(?:Listing|t1|t3)"', key("data")],
    [key("link_id") + '"t3_', key("created_utc"), key("parent_id"), key("body")],
    [key("selftext"), key("created_utc"), key("subreddit_id")],
]
READER = export_reader("Reddit", _MARKS, gather)
