"""One post from a platform, with its values checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import polars as pl

from rumorfield.corpus.schema import COLUMNS

# What mapping a record raises when the record is not laid out as its format says.
MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, OverflowError, OSError)


@dataclass(slots=True)
class Post:
    """Without `conversation_id`, the conversation follows from the parents.

    replies: how many direct replies the platform says there are.
    quotes: the id of a post whose text is part of this one.
    """

    post_id: str
    parent_id: str | None = None
    conversation_id: str | None = None
    user_id: str | None = None
    created_at: datetime | None = None
    text: str | None = None
    is_repost: bool = False
    label: str | None = None
    user_followers: float | None = None
    user_following: float | None = None
    user_posts: float | None = None
    user_verified: bool | None = None
    user_created_at: datetime | None = None
    replies: float | None = None
    quotes: str | None = None


def posts_table(posts: Sequence[Post]) -> pl.DataFrame:
    schema = {name: kind for name, kind in COLUMNS.items() if name in Post.__dataclass_fields__}
    return pl.DataFrame({name: [getattr(post, name) for post in posts] for name in schema}, schema=schema)


def an_id(value: Any) -> str:
    # A float has lost an id's last digits.
    if type(value) not in (str, int) or value == "":
        raise ValueError(f"{value!r} is not an id")
    return _encodable(str(value))


def optional_id(value: Any) -> str | None:
    return None if value in (None, "") else an_id(value)


def a_label(value: Any) -> str | None:
    return None if value is None else _encodable(str(value))


def a_count(value: Any) -> float | None:
    # pandas writes NaN for a missing count.
    return None if value is None or (isinstance(value, float) and math.isnan(value)) else float(int(value))


def a_flag(value: Any) -> bool | None:
    if value is not None and value not in (True, False):
        raise ValueError(f"{value!r} is neither true nor false")
    return None if value is None else bool(value)


def in_utc(moment: datetime) -> datetime:
    """Every platform states its times in UTC, so one without a zone is in UTC."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def iso_time(value: Any) -> datetime | None:
    return None if value is None else in_utc(datetime.fromisoformat(value))


def joined(*parts: Any) -> str | None:
    """The parts of a post's text, each once, a line apart."""
    return _encodable("\n".join(dict.fromkeys(filter(None, parts)))) or None


def _encodable(text: str) -> str:
    """A text cut in the middle of an emoji holds half a surrogate pair."""
    return text.encode(errors="replace").decode()
