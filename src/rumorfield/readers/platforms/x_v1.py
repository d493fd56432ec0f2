"""X API v1.1: tweets one to a line, in a list, or as search results."""

import html
from collections.abc import Iterable
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from rumorfield.readers.platforms.exports import export_reader, key
from rumorfield.readers.platforms.post import Post, a_count, a_flag, a_label, an_id, in_utc, joined, optional_id
from rumorfield.readers.platforms.threads import Threads

# What a stream sends between tweets, and the API in place of them.
_NOTICES = {"delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning", "errors"}


def tweet_post(tweet: dict[str, Any]) -> Post:
    """The tweet alone, without what it quotes or shares."""
    user, full = tweet["user"], tweet.get("extended_tweet") or tweet
    return Post(
        post_id=_id(tweet),
        parent_id=optional_id(tweet.get("in_reply_to_status_id_str") or tweet.get("in_reply_to_status_id")),
        user_id=_id(user),
        created_at=_time(tweet["created_at"]),
        text=joined(html.unescape(full.get("full_text") or full["text"] or "")),
        user_followers=a_count(user.get("followers_count")),
        user_following=a_count(user.get("friends_count")),
        user_posts=a_count(user.get("statuses_count")),
        user_verified=a_flag(user.get("verified")),
        user_created_at=_time(user.get("created_at")),
    )


def gather(records: Iterable[Any]) -> Threads:
    threads = Threads()
    for record in records:
        if "user" not in record and record.keys() & _NOTICES:
            threads.repairs["error_line"] += 1
        else:
            for tweet in record.get("statuses", record.get("results", [record])):
                _add(tweet, threads)
    return threads


def _add(tweet: dict[str, Any], threads: Threads) -> str:
    post = tweet_post(tweet)
    media = ((tweet.get("extended_tweet") or tweet).get("extended_entities") or {}).get("media") or []
    post.text = joined(post.text, *(item.get("ext_alt_text") for item in media))
    post.label, post.replies = a_label(tweet.get("label")), a_count(tweet.get("reply_count"))
    if shared := tweet.get("retweeted_status"):
        post.parent_id, post.is_repost, post.replies = _add(shared, threads), True, None
    elif quoted := tweet.get("quoted_status"):
        post.quotes = _add(quoted, threads)
    else:
        post.quotes = optional_id(tweet.get("quoted_status_id_str"))
    threads.add(post)
    return post.post_id


def _id(record: dict[str, Any]) -> str:
    return an_id(record.get("id_str") or record["id"])


def _time(value: Any) -> datetime | None:
    # Unlike strptime, this reads English month names in every locale.
    return None if value is None else in_utc(parsedate_to_datetime(value))


_MARKS = [[key("user") + r"\{", key("id_str", "in_reply_to_status_id"), key("created_at") + r'"\w{3} \w{3} \d']]
READER = export_reader("the X API v1.1", _MARKS, gather)
