"""From probabilities to a ranking: which labels count as risky, and how common they are."""

import logging
from collections.abc import Sequence

import numpy as np

from rumorfield.arrays import Array
from rumorfield.errors import InputError, unknown

REVIEW_RISK, REVIEW_CONFIDENCE = 0.5, 0.7
# A benchmark's `true` is a rumor that turned out true, which needs no fact-check.
_RISKY = {"rumor", "rumour", "false", "unverified", "fake", "misinformation", "misleading", "hoax", "1", "yes"}


def positive_mask(labels: Sequence[str], counts: Array, named: str | Sequence[str] | None) -> Array:
    """The labels named; else those that usually mean trouble; else the rarest."""
    if named:
        wanted = [label.strip().lower() for label in ([named] if isinstance(named, str) else named)]
        for label in set(wanted) - set(labels):
            raise unknown("label", label, labels)
        if set(wanted) == set(labels):
            raise InputError("--positive names every label, so every risk would be 1. Leave one out.")
        return np.isin(labels, wanted)
    if 0 < (usual := np.isin(labels, list(_RISKY))).sum() < len(labels):
        return usual
    rarest = int(np.argmin(counts))
    logging.getLogger("rumorfield").warning(
        "Risk is the probability of %r, the rarest label. Name others with --positive.", labels[rarest]
    )
    mask: Array = np.arange(len(labels)) == rarest
    return mask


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
