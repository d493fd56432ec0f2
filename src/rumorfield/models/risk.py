"""From probabilities to a ranking: which labels count as risky, and how common they are."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from rumorfield.arrays import Array
from rumorfield.corpus import Corpus
from rumorfield.errors import InputError, unknown

REVIEW_RISK, REVIEW_CONFIDENCE = 0.5, 0.7
# A benchmark's `true` is a rumor that turned out true, which needs no fact-check.
_RISKY = {"rumor", "rumour", "unverified", "fake", "misinformation", "misleading", "hoax"}
_PLAIN = {"non-rumor", "non-rumour", "true", "false", "real"}
_YES, _NO = {"true", "1", "yes"}, {"false", "0", "no"}


def positive_mask(labels: Sequence[str], named: str | Sequence[str]) -> Array:
    wanted = [label.strip().lower() for label in ([named] if isinstance(named, str) else named)]
    for label in set(wanted) - set(labels):
        raise unknown("label", label, labels)
    if set(wanted) == set(labels):
        raise InputError("--positive names every label, so every risk would be 1. Leave one out.")
    return np.isin(labels, wanted)


def risky_labels(corpus: Corpus, named: str | Sequence[str] | None) -> list[str]:
    """The labels named; else those that usually mean trouble; else the rarest. A guess is said aloud."""
    counts: dict[str, int] = dict(sorted(corpus.labels.drop_nulls().value_counts().iter_rows()))
    if named:
        return [label for label, is_named in zip(counts, positive_mask(list(counts), named), strict=True) if is_named]
    column = corpus.columns.get("label", "").lower()
    # True is bad news in a column `is_rumor`, and good news in a column `veracity`.
    flags = _YES if re.search("rumou?r|fake|false|misinf|hoax", column) else {"false", "1", "yes"}
    flags = _NO if re.search("veracity|true|real", column) else flags
    found = [label for label in counts if label in _RISKY | flags]
    is_guess = not 0 < len(found) < len(counts)
    found = [min(counts, key=counts.__getitem__)] if is_guess else found
    if is_guess or counts.keys() <= _YES | _NO or not counts.keys() <= _RISKY | _PLAIN:
        names = " or ".join(map(repr, found))
        logging.getLogger("rumorfield").warning("Risk is the probability of %s. Change that with --positive.", names)
    return found


def check_prior(prior: float | None) -> None:
    if prior is not None and not 0 < prior < 1:
        raise InputError(f"--prior is {prior}. Give the expected share of positives, between 0 and 1, such as 0.02.")


def prior_weights(is_positive: Array, counts: Array, prior: float | None) -> Array:
    """For each label, the factor that takes the positives' share from that in `counts` to `prior`."""
    if prior is None:
        return np.ones(len(counts))
    check_prior(prior)
    share = counts[is_positive].sum() / counts.sum()
    weights: Array = np.where(is_positive, prior / share, (1 - prior) / (1 - share))
    return weights


def reweighted(probabilities: Array, weights: Array) -> Array:
    shifted: Array = probabilities * weights / (probabilities @ weights)[:, None]
    return shifted
