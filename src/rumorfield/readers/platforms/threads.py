"""Posts gathered from many pages or calls, put into conversations."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace

import polars as pl

from rumorfield.readers.base import Reading
from rumorfield.readers.platforms.post import Post, joined, posts_table


@dataclass
class Threads:
    """gaps: posts next to which something is known to be missing.
    above: for a post that may be absent, one higher up in its conversation.
    """

    posts: dict[str, Post] = field(default_factory=dict)
    gaps: set[str] = field(default_factory=set)
    above: dict[str, str] = field(default_factory=dict)
    repairs: Counter[str] = field(default_factory=Counter)

    def add(self, post: Post) -> None:
        """Pages overlap by design. The fullest copy is kept, whichever came first."""
        known = self.posts.get(post.post_id)
        self.posts[post.post_id] = post if known is None else max(known, post, key=_fullness)

    def short_of_replies(self) -> list[str]:
        """Posts with fewer replies here than the platform counts, the worst first."""
        found = Counter(post.parent_id for post in self.posts.values() if not post.is_repost)
        lacking = {key: (post.replies or 0) - found[key] for key, post in self.posts.items()}
        return sorted((key for key in lacking if lacking[key] > 0), key=lambda key: (found[key] > 0, -lacking[key]))

    def reading(self) -> Reading:
        conversation = self._conversations()
        posts = [
            replace(post, conversation_id=conversation[key], text=self._text(post)) for key, post in self.posts.items()
        ]
        cut_off = (post.post_id for post in posts if post.parent_id and post.parent_id not in self.posts)
        gaps = {*self.gaps, *cut_off, *self.short_of_replies()}
        incomplete = sorted({conversation[key] for key in gaps if key in conversation})
        if incomplete:
            logging.getLogger("rumorfield").warning(
                f"{len(incomplete):,} of {len({post.conversation_id for post in posts}):,} conversations are known "
                f"to be incomplete, such as {incomplete[0]}: posts are deleted, hidden or were not sent."
            )
        table = posts_table(posts).with_columns(is_source=pl.col("post_id") == pl.col("conversation_id"))
        # The APIs promise no order, so a source that came late is nothing to report.
        table = table.sort("conversation_id", ~pl.col("is_source"), "post_id")
        return Reading(table, repairs=self.repairs + Counter(incomplete_thread=len(incomplete)))

    def _text(self, post: Post) -> str | None:
        if post.is_repost and post.parent_id in self.posts:
            return None
        quoted = self.posts.get(post.quotes or "")
        return joined(post.text, quoted and quoted.text)

    def _conversations(self) -> dict[str, str]:
        """Each post's stated conversation, else its highest ancestor, which may be absent."""
        settled = {key: post.conversation_id for key, post in self.posts.items() if post.conversation_id}
        for start in sorted(self.posts):
            key, path = start, set()
            while key not in settled and key not in path:
                path.add(key)
                key = (self.posts[key].parent_id if key in self.posts else self.above.get(key)) or key
            settled |= dict.fromkeys(path, settled.get(key, key))
        return settled


def _fullness(post: Post) -> tuple[bool, bool, bool, int, float, float]:
    known = (post.label is not None, post.parent_id is not None, post.user_followers is not None)
    return *known, len(post.text or ""), post.replies or 0, post.user_posts or 0
