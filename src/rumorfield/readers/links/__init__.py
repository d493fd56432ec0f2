"""From the link of a public post to its thread. Importing this imports httpx."""

from rumorfield.errors import InputError
from rumorfield.readers.base import Reading
from rumorfield.readers.links import bluesky, mastodon
from rumorfield.readers.links.client import Client
from rumorfield.readers.platforms.exports import describe
from rumorfield.readers.platforms.post import MISSHAPEN

_PLATFORMS = {"Bluesky": (bluesky.LINK, bluesky.thread), "Mastodon": (mastodon.LINK, mastodon.thread)}


def read_link(link: str, client: Client) -> Reading:
    """The whole conversation of which the linked post is a part."""
    for platform, (pattern, thread) in _PLATFORMS.items():
        if match := pattern.fullmatch(link.strip()):
            try:
                return thread(client, match).reading()
            except InputError:
                raise
            except (*MISSHAPEN, RecursionError) as error:
                raise InputError(
                    f"The answer for {link} is not laid out as {platform} sends it ({describe(error)}). Check the link."
                ) from None
    raise InputError(
        f"{link} is not the link of a Bluesky or Mastodon post, such as https://bsky.app/profile/NAME/post/ID "
        "or https://SERVER/@NAME/ID. For anything else, save the data to a file and give that."
    )
