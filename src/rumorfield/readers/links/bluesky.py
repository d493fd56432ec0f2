"""A Bluesky post's whole thread."""

import os
import re
from contextlib import suppress
from urllib.parse import unquote

from rumorfield.errors import InputError
from rumorfield.readers.links.client import Client, Refused
from rumorfield.readers.links.walk import fill_in
from rumorfield.readers.platforms.bluesky import add_thread
from rumorfield.readers.platforms.threads import Threads

LINK = re.compile(
    r"(?:https?://[^/]+/profile/|at://)(?P<account>[^/?#]+)/(?:app\.bsky\.feed\.)?post/(?P<key>[\w.~:-]+)/?(?:[?#].*)?",
    re.IGNORECASE,
)
# The server goes no deeper, whatever is asked.
_DEPTH = 10


def endpoint(method: str) -> str:
    return f"{os.environ.get('RUMORFIELD_BLUESKY_API', 'https://public.api.bsky.app').rstrip('/')}/xrpc/{method}"


def account_did(client: Client, account: str) -> str:
    if account.startswith("did:"):
        return account
    try:
        return str(client.get(endpoint("com.atproto.identity.resolveHandle"), {"handle": account})["did"])
    except Refused as refusal:
        if refusal.status != 400:
            raise
        raise InputError(f"Bluesky knows no account {account}. Check the link.") from None


def thread(client: Client, link: re.Match[str]) -> Threads:
    threads = Threads()

    def ask(uri: str, parents: int = 0) -> Threads:
        query: dict[str, str | int] = {"uri": uri, "depth": _DEPTH, "parentHeight": parents}
        view = client.get(endpoint("app.bsky.feed.getPostThread"), query)["thread"]
        if "post" in view:
            add_thread(view, threads)
        return threads

    uri = f"at://{account_did(client, unquote(link['account']))}/app.bsky.feed.post/{link['key']}"
    try:
        ask(uri, parents=100)
    except Refused as refusal:
        # A missing post is an error by this name, not a 404.
        if refusal.error != "NotFound":
            raise
    if uri not in threads.posts:
        raise InputError(f"Bluesky shows no post at {link.string}: it is deleted or blocked, or the link is wrong.")
    root = threads.posts[uri].conversation_id or uri
    if root != uri:
        # The replies may outlive their source.
        with suppress(Refused):
            ask(root)
    return fill_in(threads, ask, {uri, root}, client.limits.requests - 3)
