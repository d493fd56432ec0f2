"""The conversations that one is tied to."""

from typing import Any

import numpy as np

from rumorfield.arrays import Array, positions_in
from rumorfield.features.bags import Bags
from rumorfield.models.base import Links
from rumorfield.models.memory import Memory

_EACH = 4


def _shared_users(users: Bags, own: Array) -> Array:
    marks = np.zeros(len(users.keys) + 1, np.float32)
    marks[positions_in(users.keys, own)] = 1
    counts: Array = users.counts @ marks[:-1]
    return counts


class Neighbors:
    def __init__(self, scored: Links, memory: Memory, labels: list[str], together: bool) -> None:
        self.scored, self.memory, self.labels = scored, memory, labels
        self.own = memory.rows_of(scored)
        self.among = memory.similar_among(scored) if together else None

    def of(self, row: int) -> list[dict[str, Any]]:
        """Labeled ones first. `label` is None for one that was only scored alongside."""
        one, memory = self.scored[np.array([row])], self.memory
        hidden = self.own[[row]] if self.among is None else self.own
        sides = [(memory.links, memory.similar(one), hidden[hidden >= 0])]
        if self.among is not None:
            sides.append((self.scored, self.among[[row]], np.array([row])))
        found = []
        for links, similar, skipped in sides:
            cosines, shared = np.minimum(similar.toarray()[0], 1), _shared_users(links.users, one.users.keys)
            cosines[skipped] = shared[skipped] = 0
            best = (other for by in (cosines, shared) for other in np.argsort(-by, kind="stable")[:_EACH] if by[other])
            found += [
                {
                    "conversation_id": links.ids[int(other)],
                    "label": None if links is self.scored else self.labels[memory.targets[other]],
                    "similarity": float(cosines[other]),
                    "shared_users": int(shared[other]),
                }
                for other in dict.fromkeys(best)
            ]
        return found
