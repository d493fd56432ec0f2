"""For following links over time: an account's recent posts, and whether a post is gone."""

import re
from urllib.parse import unquote

from rumorfield.readers.links import bluesky, mastodon
from rumorfield.readers.links.client import Client, Refused
from rumorfield.readers.platforms.post import a_count

RECENT = 20
_END = r"/?(?:[?#]\S*)?"
_BLUESKY = re.compile(rf"(?:https?://[^/\s]+/profile/|at://)(?P<account>[\w.:%-]+){_END}", re.IGNORECASE)
_MASTODON = re.compile(
    rf"(?P<server>https?://[^/?#@\s]+)(?:/deck|/web)?/(?:@|users/)(?P<account>[\w.@%-]+){_END}", re.IGNORECASE
)


def is_account(link: str) -> bool:
    return bool(_BLUESKY.fullmatch(link) or _MASTODON.fullmatch(link))


def is_post(link: str) -> bool:
    return bool(bluesky.LINK.fullmatch(link) or mastodon.LINK.fullmatch(link))


def status_link(server: str, number: object) -> str:
    return f"{server}/web/statuses/{number}"


def recent_posts(client: Client, link: str) -> dict[str, float | None]:
    """The links of an account's latest posts, with their counts of replies. Its replies and reposts are left out."""
    found: dict[str, float | None] = {}
    query: dict[str, str | int]
    if match := _BLUESKY.fullmatch(link):
        did = bluesky.account_did(client, unquote(match["account"]))
        query = {"actor": did, "filter": "posts_no_replies", "limit": RECENT}
        for item in client.get(bluesky.endpoint("app.bsky.feed.getAuthorFeed"), query)["feed"][:RECENT]:
            post = item["post"]
            # No filter leaves out reposts.
            if post["uri"].startswith(f"at://{did}/") and not post["record"].get("reply"):
                found[post["uri"]] = a_count(post.get("replyCount"))
    elif match := _MASTODON.fullmatch(link):
        server = match["server"]
        account = mastodon.call(client, server, "accounts/lookup", {"acct": unquote(match["account"])})
        query = {"exclude_replies": "true", "exclude_reblogs": "true", "limit": RECENT}
        for status in mastodon.call(client, server, f"accounts/{int(account['id'])}/statuses", query)[:RECENT]:
            # Replies to oneself pass the filter, and a token also shows posts for followers only.
            is_public = status.get("visibility", "public") in ("public", "unlisted")
            if is_public and not (status.get("reblog") or status.get("in_reply_to_id")):
                found[status_link(server, status["id"])] = a_count(status.get("replies_count"))
    return found


def is_gone(client: Client, link: str) -> bool:
    """Only if the platform says so. A blocked post is not gone, and a failure to answer is raised."""
    if match := mastodon.LINK.fullmatch(link):
        try:
            mastodon.call(client, match["server"], f"statuses/{match['id']}")
        except Refused as refusal:
            return refusal.status in (404, 410)
    elif link.startswith("at://"):
        query: dict[str, str | int] = {"uri": link, "depth": 0, "parentHeight": 0}
        try:
            return client.get(bluesky.endpoint("app.bsky.feed.getPostThread"), query)["thread"].get("notFound") is True
        except Refused as refusal:
            return refusal.error == "NotFound"
    return False
