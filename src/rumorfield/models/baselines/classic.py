"""What the baselines on a fixed list of numbers share."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from rumorfield.arrays import Array
from rumorfield.corpus import Corpus
from rumorfield.features.aggregates import Standardizer
from rumorfield.features.bags import Bags
from rumorfield.features.text import conversation_words
from rumorfield.features.tfidf import Tfidf
from rumorfield.models.base import Model, Task
from rumorfield.models.calibration import fit_scale

# These papers count words from English or Chinese lexicons. The commonest words stand in, in any language.
_LEXICON_WORDS = 200


def columns(*groups: dict[str, Array]) -> Array:
    return np.column_stack([values for group in groups for values in group.values()]).astype(float)


@dataclass(frozen=True)
class Classic(Model):
    """A subclass says which numbers it reads, how it learns from them, and how that scores."""

    uses: ClassVar[tuple[str, ...]] = ("words", "parents", "times", "profiles")

    lexicon: Tfidf
    standard: Standardizer
    learned: dict[str, Array]
    scale: float

    @staticmethod
    def words(corpus: Corpus) -> Bags:
        return conversation_words(corpus)

    @staticmethod
    def numbers(corpus: Corpus, lexicon: Tfidf) -> Array:
        raise NotImplementedError

    @staticmethod
    def learn(numbers: Array, targets: Array, seed: int) -> dict[str, Array]:
        raise NotImplementedError

    @staticmethod
    def logits(learned: dict[str, Array], numbers: Array) -> Array:
        raise NotImplementedError

    @classmethod
    def fit(cls, task: Task, settings: Any) -> Self:
        lexicon = Tfidf.fit(cls.words(task.fitting), _LEXICON_WORDS)
        numbers = cls.numbers(task.fitting, lexicon)
        standard = Standardizer.fit(numbers)
        learned = cls.learn(standard(numbers), task.fitting_targets, task.seed)
        scale = fit_scale(cls.logits(learned, standard(cls.numbers(task.held, lexicon))), task.held_targets)
        return cls(settings, lexicon, standard, learned, scale)

    def encode(self, corpus: Corpus, device: str | None) -> dict[str, Array]:
        return {"features": self.scale * self.logits(self.learned, self.standard(self.numbers(corpus, self.lexicon)))}
