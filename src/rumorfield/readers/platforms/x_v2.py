"""X API v2: pages, stream lines, and tweets as twarc2 flattens them."""

import html
import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from rumorfield.readers.platforms.exports import export_reader, key
from rumorfield.readers.platforms.post import Post, a_count, a_flag, a_label, an_id, iso_time, joined, optional_id
from rumorfield.readers.platforms.threads import Threads


@dataclass
class _Paging:
    offered: set[str] = field(default_factory=set)
    asked: set[str] = field(default_factory=set)
    last_pages: int = 0

    def note(self, page: dict[str, Any]) -> None:
        meta, address = page.get("meta") or {}, (page.get("__twarc") or {}).get("url", "")
        self.asked.update(value for _, value in parse_qsl(urlsplit(address).query))
        if meta.get("next_token"):
            self.offered.add(meta["next_token"])
        elif meta:
            self.last_pages += 1

    def unfollowed(self) -> int:
        """Only twarc2 records what was asked for. Otherwise a result is whole if it has a last page."""
        if self.offered & self.asked:
            return len(self.offered - self.asked)
        return int(bool(self.offered) and not self.last_pages)


def gather(records: Iterable[Any]) -> Threads:
    threads, paging = Threads(), _Paging()
    histories: dict[str, list[str]] = {}

    def add(tweet: dict[str, Any], users: dict[str, Any], media: dict[str, Any]) -> None:
        threads.add(_post(tweet, users, media))
        if len(history := [an_id(version) for version in tweet.get("edit_history_tweet_ids") or []]) > 1:
            histories[history[0]] = max(history, histories.get(history[0], []), key=len)
        for nested in tweet.get("referenced_tweets") or []:
            if "text" in nested:
                add(nested, users, media)

    for record in records:
        if "id" in record:
            add(record, {}, {})
            continue
        paging.note(record)
        if not record.get("data") and record.keys() & {"errors", "title"}:
            threads.repairs["error_line"] += 1
            continue
        data = (record.get("data") if "meta" in record else record["data"]) or []
        includes = record.get("includes") or {}
        users = {an_id(user["id"]): user for user in includes.get("users") or []}
        media = {item["media_key"]: item for item in includes.get("media") or []}
        for tweet in [*(data if isinstance(data, list) else [data]), *(includes.get("tweets") or [])]:
            add(tweet, users, media)
    if unfollowed := paging.unfollowed():
        threads.repairs["unfollowed_page"] += unfollowed
        logging.getLogger("rumorfield").warning("The export is incomplete: X offered a next page that it lacks.")
    return _with_edits_merged(threads, histories.values())


def _post(tweet: dict[str, Any], users: dict[str, Any], media: dict[str, Any]) -> Post:
    referenced = {other["type"]: an_id(other["id"]) for other in tweet.get("referenced_tweets") or []}
    user_id = optional_id(tweet.get("author_id"))
    user = tweet.get("author") or users.get(user_id or "", {})
    counts = user.get("public_metrics") or {}
    attachments = tweet.get("attachments") or {}
    shown = attachments.get("media") or [media.get(name, {}) for name in attachments.get("media_keys") or []]
    post = Post(
        post_id=an_id(tweet["id"]),
        parent_id=referenced.get("replied_to"),
        conversation_id=optional_id(tweet.get("conversation_id")),
        user_id=user_id,
        created_at=iso_time(tweet.get("created_at")),
        text=joined(
            html.unescape((tweet.get("note_tweet") or tweet)["text"] or ""),
            *(item.get("alt_text") for item in shown),
            *(link.get("title") for link in (tweet.get("entities") or {}).get("urls") or []),
        ),
        label=a_label(tweet.get("label")),
        user_followers=a_count(counts.get("followers_count")),
        user_following=a_count(counts.get("following_count")),
        user_posts=a_count(counts.get("tweet_count")),
        user_verified=a_flag(user.get("verified")),
        user_created_at=iso_time(user.get("created_at")),
        replies=a_count((tweet.get("public_metrics") or {}).get("reply_count")),
        quotes=referenced.get("quoted"),
    )
    if shared := referenced.get("retweeted"):
        # X gives a retweet a conversation of its own; it belongs to that of the post it shares.
        return replace(post, parent_id=shared, conversation_id=None, is_repost=True, replies=None, quotes=None)
    if post.conversation_id not in (None, post.post_id) and not post.parent_id:
        # The export left out referenced_tweets, or the parent was deleted.
        post.parent_id = post.conversation_id
    return post


def _with_edits_merged(threads: Threads, histories: Iterable[list[str]]) -> Threads:
    """An edited post has the id and text of its last version, and the time of its first."""
    newest: dict[str | None, str] = {}
    for history in histories:
        newest |= dict.fromkeys(history, history[-1])
        if versions := [threads.posts.pop(version) for version in history if version in threads.posts]:
            threads.add(replace(versions[-1], post_id=history[-1], created_at=versions[0].created_at))
            threads.repairs["earlier_version"] += len(versions) - 1
    for post in threads.posts.values():
        for name in ("parent_id", "conversation_id", "quotes"):
            setattr(post, name, newest.get(getattr(post, name), getattr(post, name)))
    return threads


_MARKS = [
    [key("referenced_tweets", "edit_history_tweet_ids") + r"\["],
    [key("__twarc", "public_metrics") + r"\{"],
    [key("data"), key("newest_id", "matching_rules")],
    [key("data"), key("author_id"), key("includes")],
    [key("meta") + r"\{\s*" + key("result_count") + "0"],
]
READER = export_reader("the X API v2", _MARKS, gather)
