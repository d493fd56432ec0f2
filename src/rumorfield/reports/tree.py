"""A conversation drawn as a burst: the source in the middle, and later posts further out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rumorfield.arrays import Array
from rumorfield.corpus import Corpus

MOST_POSTS = 5000
_RADIUS = 140
_RINGS = (60, 3600, 86400, 30 * 86400)


@dataclass(frozen=True)
class Drawing:
    """SVG paths around (0, 0). `marks` are (x, y, effect), and `rings` (radius, seconds)."""

    edges: str
    dots: str
    dot_size: float
    marks: list[tuple[float, float, float]]
    rings: list[tuple[float, float]]
    drawn: int
    total: int


def _angles(parent: list[int]) -> Array:
    """Each post gets the middle of a wedge as wide as its subtree."""
    width = [1.0] * len(parent)
    for post in range(len(parent) - 1, 0, -1):
        width[parent[post]] += width[post]
    start, free = [0.0] * len(parent), [0.5] * len(parent)
    for post in range(1, len(parent)):
        start[post] = free[parent[post]]
        free[parent[post]] += width[post]
        free[post] = start[post] + 0.5
    angles: Array = 2 * np.pi * (np.array(start) + np.array(width) / 2) / width[0]
    return angles


def draw(conversation: Corpus, effects: Mapping[str, float]) -> Drawing:
    shown = conversation.cut(max_posts=MOST_POSTS)
    delay = shown.posts["delay_seconds"].to_numpy()
    is_timed = not np.isnan(delay).any() and delay.max() > 0
    distance = np.log1p(delay / 20) if is_timed else shown.depth
    scale = (_RADIUS - 12) / max(distance.max(), 1e-9)
    radius, angle = np.where(shown.is_reply, 12 + scale * distance, 0), _angles(shown.parent.tolist())
    points = np.column_stack([radius * np.sin(angle), -radius * np.cos(angle)]).round(1).tolist()
    places = [f"{x} {y}" for x, y in points]
    return Drawing(
        "".join(f"M{places[above]}L{place}" for above, place in zip(shown.parent[1:], places[1:], strict=True)),
        "".join(f"M{place}h0" for place in places[1:]),
        float(np.clip(40 / len(places) ** 0.45, 1.4, 6).round(1)),
        [(x, y, effects[post]) for (x, y), post in zip(points, shown.posts["post_id"], strict=True) if post in effects],
        [(round(12 + scale * np.log1p(age / 20), 1), age) for age in _RINGS if is_timed and age <= delay.max()],
        len(places),
        len(conversation.posts),
    )
