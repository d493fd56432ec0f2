"""Templates, in which everything is escaped."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rumorfield.explain import ADVICE

KINDS = {
    "source": "Wording of the source",
    "replies": "Wording of the replies",
    "users": "Who took part",
    "accounts": "Size of the accounts",
    "shape": "Shape and pace of the spread",
    "shared users": "Conversations with the same users",
    "similar claims": "Similar claims",
    "meaning": "Meaning of the source",
    "prior": "Base rate",
}


def marked(text: str | None, words: list[dict[str, Any]], place: str) -> list[tuple[str, float]]:
    """The text in pieces, each with the effect of the word that it is, or 0."""
    effects = {word["word"]: word["effect"] for word in words if word["place"] == place}
    if not text or not effects:
        return [(text or "", 0)]
    # Chinese has no word boundaries to look for.
    patterns = [
        rf"(?<![^\W\u3400-\u9fff]){re.escape(word)}(?![^\W\u3400-\u9fff])"
        if word[0].isalnum() and word[0] < "\u0e00"
        else re.escape(word)
        for word in sorted(effects, key=len, reverse=True)
    ]
    pieces = re.split(f"({'|'.join(patterns)})", text, flags=re.IGNORECASE)
    return [(piece, effects.get(piece.lower(), 0) if index % 2 else 0) for index, piece in enumerate(pieces)]


def duration(seconds: float) -> str:
    unit, size = next((pair for pair in (("d", 86400), ("h", 3600), ("min", 60)) if seconds >= pair[1]), ("s", 1))
    return f"{seconds / size:.0f} {unit}"


def percent(share: float) -> str:
    """Never rounded to certainty."""
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else f"{share:.0%}"


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("rumorfield.reports"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.globals |= {"advice": ADVICE, "kinds": KINDS, "marked": marked}
    environment.filters |= {"duration": duration, "percent": percent, "count": "{:,}".format}
    return environment
