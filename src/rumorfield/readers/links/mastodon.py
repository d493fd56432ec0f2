"""A Mastodon status's whole thread, as the server in its link knows it."""

import os
import re
from typing import Any
from urllib.parse import quote

from rumorfield.errors import InputError
from rumorfield.readers.links.client import Client, Refused
from rumorfield.readers.links.walk import fill_in
from rumorfield.readers.platforms.mastodon import gather
from rumorfield.readers.platforms.threads import Threads

LINK = re.compile(
    r"(?P<server>https?://[^/?#@\s]+)(?:/deck|/web)?/(?:@[^/]+|(?:ap/)?users/[^/]+/statuses|(?<=/web/)statuses)"
    r"/(?P<id>[0-9]+)/?(?:[?#].*)?",
    re.IGNORECASE,
)


def call(client: Client, server: str, path: str, params: dict[str, str | int] | None = None) -> Any:
    """The user's token goes to its own server only."""
    is_own = os.environ.get("RUMORFIELD_MASTODON_SERVER", "").rstrip("/").lower() == server.lower()
    token = os.environ.get("RUMORFIELD_MASTODON_TOKEN", "").strip() if is_own else None
    return client.get(f"{server}/api/v1/{path}", params, token)


def thread(client: Client, link: re.Match[str]) -> Threads:
    server = link["server"]
    records: list[Any] = []
    numbers: dict[str, str] = {}
    asked: set[str] = set()

    def context(uri: str) -> Any:
        asked.add(uri)
        found = call(client, server, f"statuses/{quote(numbers[uri], safe='')}/context")
        numbers.update({status["uri"]: str(status["id"]) for status in found["ancestors"] + found["descendants"]})
        records.append(found)
        return found

    def ask(uri: str) -> Threads:
        context(uri)
        return gather(records)

    try:
        status = call(client, server, f"statuses/{link['id']}")
    except Refused as refusal:
        raise _explained(refusal, link) from None
    top = status.get("reblog") or status
    records.append(top)
    numbers[top["uri"]] = str(top["id"])
    # Each context holds only so many ancestors, so the climb may take several.
    while top["uri"] not in asked and len(asked) < client.limits.requests - 1:
        top = next(iter(context(top["uri"])["ancestors"]), top)
    return fill_in(gather(records), ask, asked, client.limits.requests - 1 - len(asked))


def _explained(refusal: Refused, link: re.Match[str]) -> InputError:
    if refusal.status in (401, 422):
        return InputError(
            f"{link['server']} wants a valid sign-in ({refusal.error}). Set RUMORFIELD_MASTODON_SERVER to "
            f"{link['server']} and RUMORFIELD_MASTODON_TOKEN to an access token from it."
        )
    if refusal.status in (404, 410):
        return InputError(f"Mastodon shows no post at {link.string}: it is deleted or private, or the link is wrong.")
    return refusal
