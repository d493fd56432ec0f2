"""A seeded, simulated corpus for the demo, tests and scale runs. Its scores say nothing of real accuracy."""

import itertools

import numpy as np
import polars as pl

from rumorfield.arrays import Array, offsets_of, owners_of
from rumorfield.corpus.build import build_corpus
from rumorfield.corpus.corpus import Corpus
from rumorfield.corpus.schema import TIME

_CUES = {
    "source": (
        "official confirms statement report announces according published scheduled",
        "unconfirmed reportedly allegedly secret leaked shocking hidden urgent",
    ),
    "reply": (
        "thanks congratulations helpful agree noted useful welcome good",
        "fake really source doubt hoax proof unbelievable debunked",
    ),
}
_COMMON = (
    "the a in of to and is this that on for at with now just new people city today news "
    "water school bridge market train road police mayor hospital storm price vote night closed open"
)
_SYLLABLES = "ba do fi gu ka le mo nu pi ra se tu vo wi za"
_TOPIC_WORDS = 6
_COMMUNITIES = 12
_START = 1_767_225_600  # 2026-01-01


def simulate(conversations: int = 600, mean_posts: float = 30, seed: int = 0) -> Corpus:
    """Stories with their own words; rumors differ a little in wording, audience, depth and pace."""
    rng = np.random.default_rng(seed)
    story_count = max(conversations // 8, 2)
    story = rng.integers(story_count, size=conversations)
    is_rumor = (story % 2 == 1) ^ (rng.random(conversations) < 0.08)

    def looks_like_rumor(fidelity: float) -> Array:
        """Each kind of evidence misleads for some conversations, independently of the others."""
        looks: Array = is_rumor ^ (rng.random(conversations) > fidelity)
        return looks

    sizes = 1 + rng.poisson((mean_posts - 1) * rng.lognormal(-0.5, 1, conversations))
    offsets = offsets_of(sizes)
    owner = owners_of(offsets)
    position = np.arange(len(owner)) - offsets[owner]
    is_reply = position > 0
    spreads_deep = looks_like_rumor(0.75)[owner]
    # Most posts answer the source; the rest favor early posts, which gives a heavy-tailed fan-out.
    nests = rng.random(len(owner)) < np.where(spreads_deep, 0.5, 0.3)
    parent = np.where(nests, (position * rng.random(len(owner)) ** 1.5).astype(int), 0)
    elapsed = np.cumsum(rng.exponential(np.where(spreads_deep, 25, 40) * (1 + position % 200)).round())
    delay = elapsed - elapsed[offsets[owner]]
    start = _START + story * (365 * 86400 // story_count) + rng.integers(3 * 86400, size=conversations)

    user = _users(rng, looks_like_rumor(0.85)[owner])
    is_repost = is_reply & (rng.random(len(owner)) < 0.3)
    wording = np.where(is_reply, looks_like_rumor(0.85)[owner], looks_like_rumor(0.8)[owner])
    topics = rng.integers(len(_SYLLABLES.split()) ** 3, size=(story_count, _TOPIC_WORDS))
    first_id = pl.format("p{}", pl.col("row") - pl.col("position"))
    posts = pl.DataFrame(
        {
            "row": np.arange(len(owner)),
            "position": position,
            "parent": offsets[owner] + parent,
            "user": user,
            "seconds": (start[owner] + delay).astype(np.int64),
            "words": _texts(rng, topics, story[owner], is_reply, wording),
            "is_repost": is_repost,
            "is_rumor": is_rumor[owner],
            "story": story[owner],
        }
    ).select(
        "is_repost",
        conversation_id=first_id,
        post_id=pl.format("p{}", "row"),
        parent_id=pl.when(pl.col("position") > 0).then(pl.format("p{}", "parent")),
        user_id=pl.format("user{}", "user"),
        created_at=(pl.col("seconds") * 1_000_000).cast(TIME),
        text=pl.when(~pl.col("is_repost")).then("words"),
        label=pl.when("is_rumor").then(pl.lit("rumor")).otherwise(pl.lit("non-rumor")),
        story=pl.format("story{}", "story"),
        user_followers=(10 ** (1 + (pl.col("user") * 0.618 % 1) * (4 - pl.col("user") % 2))).round(),
        user_verified=pl.col("user") % 14 == 0,
    )
    return build_corpus(posts, "the simulated corpus")


def _users(rng: np.random.Generator, rumor_audience: Array) -> Array:
    """Odd communities lean toward rumors. A few members of each post often and most post once."""
    count = len(rumor_audience)
    leans = np.where(rng.random(count) < 0.5, rumor_audience, rng.integers(2, size=count))
    community = 2 * rng.integers(_COMMUNITIES // 2, size=count) + leans
    member = (max(count // _COMMUNITIES, 2) * rng.random(count) ** 3).astype(int)
    users: Array = member * _COMMUNITIES + community
    return users


def _texts(rng: np.random.Generator, topics: Array, story: Array, is_reply: Array, wording: Array) -> pl.Series:
    cues = [word for kind in _CUES.values() for side in kind for word in side.split()]
    common = _COMMON.split()
    names = ["".join(parts) for parts in itertools.product(_SYLLABLES.split(), repeat=3)]
    words = pl.Series(cues + common + names)
    count, per_side = len(story), len(cues) // 4

    def draw() -> pl.Series:
        side = np.where(rng.random(count) < 0.7, wording, rng.integers(2, size=count))
        cue = (2 * is_reply + side) * per_side + rng.integers(per_side, size=count)
        topic = len(cues) + len(common) + topics[story, rng.integers(_TOPIC_WORDS, size=count)]
        filler = len(cues) + rng.integers(len(common), size=count)
        kind = rng.random(count)
        is_cue, is_topic = kind < np.where(is_reply, 0.08, 0.15), kind > np.where(is_reply, 0.9, 0.45)
        return words.gather(np.select([is_cue, is_topic], [cue, topic], filler))

    slots = pl.DataFrame({str(slot): draw() for slot in range(10)})
    return slots.select(pl.concat_str(pl.all(), separator=" ")).to_series()
