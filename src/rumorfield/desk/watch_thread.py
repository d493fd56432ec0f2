"""One followed thread: what the desk has of it, and when to look again."""

from dataclasses import dataclass, field
from typing import Any

from rumorfield.desk.watch_client import PoliteClient
from rumorfield.desk.watch_outbox import Outbox
from rumorfield.errors import InputError
from rumorfield.readers.links import mastodon, read_link
from rumorfield.readers.links.accounts import is_gone, status_link

LONGEST_REST, CHECKS, MOST_KNOWN = 32, 10, 20_000


@dataclass(slots=True)
class Known:
    """seen_at: the round in which the platform last showed it."""

    conversation: str
    parent: str | None
    digest: int
    link: str
    seen_at: int


def _key(link: str) -> str:
    return link.partition("#")[0].partition("?")[0].rstrip("/").rpartition("/")[2]


@dataclass
class Thread:
    """quiet: looks in a row that found nothing new. due: the round of the next look."""

    link: str
    known: dict[str, Known] = field(default_factory=dict)
    quiet: int = 0
    due: int = 0
    is_dead: bool = False

    def poll(self, client: PoliteClient, outbox: Outbox, now: int) -> None:
        """A failure leaves it due."""
        client.numbers.clear()
        try:
            rows = read_link(self.link, client).posts.to_dicts()
        except InputError:
            if self._move_on(client, outbox):
                return
            # A thread that was deleted whole is no failure, and may yet be restored.
            if not (self.is_dead and is_gone(client, self.link)):
                raise
            rows = []
        else:
            self.is_dead = False
        is_lively = self._take(rows, client, outbox, now)
        self._forget_oldest()
        absent = [post for post in self._oldest_first() if self.known[post].seen_at < now]
        for post in absent[:CHECKS]:
            self.known[post].seen_at = now
            is_lively |= self._erase_if_gone(post, client, outbox)
        self.quiet = 0 if is_lively else self.quiet + 1
        self.due = now + min(1 << min(self.quiet, LONGEST_REST), LONGEST_REST)

    def _take(self, rows: list[dict[str, Any]], client: PoliteClient, outbox: Outbox, now: int) -> bool:
        # Mastodon names no conversation, so a deletion above a post would move it to a new one.
        names = {row["conversation_id"]: old.conversation for row in rows if (old := self.known.get(row["post_id"]))}
        shown, site, is_changed = {row["post_id"] for row in rows}, mastodon.LINK.fullmatch(self.link), False
        for row in rows:
            post, old = row["post_id"], self.known.get(row["post_id"])
            conversation = old.conversation if old else names.get(row["conversation_id"], row["conversation_id"])
            parent = old.parent if old and row["parent_id"] not in shown else row["parent_id"]
            # Follower counts change all the time, and are no news of the post.
            digest = hash((row["text"], parent))
            if not old or old.digest != digest:
                outbox.add(
                    row | {"conversation_id": conversation, "parent_id": parent, "is_source": post == conversation}
                )
                is_changed = True
            link = status_link(site["server"], client.numbers.get(post)) if site else post
            self.known[post] = Known(conversation, parent, digest, link, now)
        return is_changed

    def _move_on(self, client: PoliteClient, outbox: Outbox) -> bool:
        """If the linked post is gone, erase it and follow the thread from a post that is left."""
        linked = (post for post, known in self.known.items() if _key(known.link) == _key(self.link))
        post, has_moved = next(linked, None), False
        for _ in range(CHECKS):
            if post is None:
                break
            link = self.known[post].link
            if not self._erase_if_gone(post, client, outbox):
                break
            post = next(iter(self.known), None)
            self.link = self.known[post].link if post else link
            self.quiet, self.is_dead, has_moved = 0, post is None, True
        return has_moved

    def _erase_if_gone(self, post: str, client: PoliteClient, outbox: Outbox) -> bool:
        if gone := is_gone(client, self.known[post].link):
            outbox.erase(self.known.pop(post).conversation, post)
        return gone

    def _oldest_first(self) -> list[str]:
        return sorted(self.known, key=lambda post: self.known[post].seen_at)

    def _forget_oldest(self) -> None:
        for post in self._oldest_first()[:-MOST_KNOWN]:
            del self.known[post]
