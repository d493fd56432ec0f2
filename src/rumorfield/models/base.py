"""What a model is: frozen data, with a way to fit it and the two stages that score with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from rumorfield.arrays import Array
from rumorfield.corpus import Corpus
from rumorfield.features.bags import Bags

if TYPE_CHECKING:
    from rumorfield.models.memory import Memory


# The one entry of a model's evidence that is not logits: whatever else its second stage must know.
FACTS = "facts"


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


@dataclass(frozen=True)
class Task:
    """Labeled conversations to learn from. `is_held` marks those that stop training and calibrate."""

    corpus: Corpus
    targets: Array
    classes: int
    is_held: Array
    seed: int
    device: str | None

    @cached_property
    def fitting(self) -> Corpus:
        return self.corpus.take(~self.is_held)

    @cached_property
    def held(self) -> Corpus:
        return self.corpus.take(self.is_held)

    @property
    def fitting_targets(self) -> Array:
        targets: Array = self.targets[~self.is_held]
        return targets

    @property
    def held_targets(self) -> Array:
        targets: Array = self.targets[self.is_held]
        return targets


@dataclass(frozen=True, eq=False)
class Links:
    """What ties conversations to one another: who they are, their users and their claim's words.

    `identities` has the hashes of the id, and of the source's author and text (0 if unknown).
    """

    ids: pl.Series
    identities: Array
    users: Bags
    claims: Bags

    def __getitem__(self, rows: Array) -> "Links":
        users, claims = self.users[rows].compact(), self.claims[rows].compact()
        return Links(self.ids.gather(rows), self.identities[rows], users, claims)

    @classmethod
    def stacked(cls, parts: Sequence["Links"]) -> "Links":
        return cls(
            pl.concat([part.ids for part in parts]),
            np.concatenate([part.identities for part in parts]),
            Bags.stacked([part.users for part in parts]),
            Bags.stacked([part.claims for part in parts]),
        )


@dataclass(frozen=True)
class Encoded:
    """The first stage's result. `evidence` has a row for each conversation: logits by kind, and FACTS."""

    evidence: dict[str, Array]
    links: Links

    def __len__(self) -> int:
        return len(self.links.ids)

    def __getitem__(self, rows: Array) -> "Encoded":
        return Encoded({kind: values[rows] for kind, values in self.evidence.items()}, self.links[rows])

    @classmethod
    def stacked(cls, parts: Sequence["Encoded"]) -> "Encoded":
        evidence = {kind: np.concatenate([part.evidence[kind] for part in parts]) for kind in parts[0].evidence}
        return cls(evidence, Links.stacked([part.links for part in parts]))


@dataclass(frozen=True)
class Model:
    """Subclasses narrow the type of `settings` and add their fitted data as fields, which are saved.

    needs: fields of a corpus without which the model refuses; `words` is text or word counts.
    uses: fields that it can do without.
    """

    summary: ClassVar[str]
    needs: ClassVar[tuple[str, ...]] = ()
    uses: ClassVar[tuple[str, ...]] = ()
    links_users: ClassVar[bool] = False

    settings: Settings

    @classmethod
    def fit(cls, task: Task, settings: Any) -> Self:
        raise NotImplementedError

    def encode(self, corpus: Corpus, device: str | None) -> dict[str, Array]:
        """Each conversation on its own."""
        raise NotImplementedError

    def assumed_counts(self, counts: Array) -> Array:
        """The class sizes that its probabilities take for granted, given those of its training data."""
        return counts

    def couple(self, encoded: Encoded, memory: "Memory", together: bool) -> Array:
        """Calibrated logits. Without a field, they are the sum of the evidence."""
        logits: Array = np.sum(list(encoded.evidence.values()), axis=0)
        return logits
