"""Zubiaga, Liakata and Procter 2017: sources alone, each by itself or as a story's sequence."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from pydantic import Field

from rumorfield.arrays import Array, log_softmax
from rumorfield.corpus import Corpus
from rumorfield.features.aggregates import Standardizer, accounts, of_source, style
from rumorfield.features.bags import stable_hashes
from rumorfield.features.embeddings import Embedding, train_word2vec
from rumorfield.features.text import post_words, source_words
from rumorfield.models.base import FACTS, Encoded, Model, Settings, Task
from rumorfield.models.baselines.classic import columns
from rumorfield.models.calibration import fit_scale
from rumorfield.models.memory import Memory


class SourceSettings(Settings):
    social: bool = Field(True, description="the author's account too, and not only the content")
    word_steps: int = Field(1_000_000, ge=1, description="words that skip-gram reads, about")


def _numbers(corpus: Corpus, word2vec: Embedding, social: bool) -> Array:
    named = style(corpus) | (accounts(corpus) if social else {})
    return np.hstack([columns(of_source(named)), word2vec.mean(source_words(corpus)).round(5)])


@dataclass(frozen=True)
class SourceFeatures:
    word2vec: Embedding
    standard: Standardizer
    social: bool

    @classmethod
    def fit(cls, task: Task, settings: SourceSettings) -> "SourceFeatures":
        corpus, key = task.fitting, ("source word2vec", settings.word_steps, task.seed)
        word2vec = corpus.memo(key, lambda: train_word2vec(corpus.per_post(post_words), 100, *key[1:]))
        return cls(word2vec, Standardizer.fit(_numbers(corpus, word2vec, settings.social)), settings.social)

    def __call__(self, corpus: Corpus) -> Array:
        return self.standard(_numbers(corpus, self.word2vec, self.social))


@dataclass(frozen=True)
class NaiveBayes(Model):
    summary = "Gaussian naive Bayes on each source's content and account (Zubiaga et al. 2017)"
    needs = ("words",)
    uses = ("profiles",)

    settings: SourceSettings
    features: SourceFeatures
    means: Array
    variances: Array
    log_prior: Array
    scale: float

    @classmethod
    def fit(cls, task: Task, settings: SourceSettings) -> Self:
        from sklearn.naive_bayes import GaussianNB

        features = SourceFeatures.fit(task, settings)
        bayes = GaussianNB().fit(features(task.fitting), task.fitting_targets)
        parts = features, bayes.theta_, bayes.var_ + 0.01, np.log(bayes.class_prior_)
        raw = cls(settings, *parts, 1.0).encode(task.held, None)["source"]
        return cls(settings, *parts, fit_scale(raw, task.held_targets))

    def encode(self, corpus: Corpus, device: str | None) -> dict[str, Array]:
        misfit = (self.features(corpus)[:, None] - self.means) ** 2 / self.variances + np.log(self.variances)
        return {"source": self.scale * (self.log_prior - misfit.sum(axis=2) / 2)}


def _places(corpus: Corpus) -> Array:
    """Story and date, which only group and order the sources."""
    story = stable_hashes(corpus.conversations["story"].fill_null("")).view(np.int64)
    return np.column_stack([story, corpus.sources["created_at"].to_physical().fill_null(0)])


def _chains(ids: pl.Series, places: Array) -> list[list[int]]:
    table = pl.DataFrame({"story": places[:, 0], "date": places[:, 1], "id": ids}).with_row_index().sort("date", "id")
    chains: list[list[int]] = table.group_by("story", maintain_order=True).agg("index")["index"].to_list()
    return chains


def chain_marginals(unary: Array, transitions: Array) -> Array:
    """Log-probabilities by the forward-backward algorithm."""
    before, after = np.zeros_like(unary), np.zeros_like(unary)
    for step in range(1, len(unary)):
        before[step] = np.logaddexp.reduce(log_softmax(before[step - 1] + unary[step - 1])[:, None] + transitions)
        after[-step - 1] = np.logaddexp.reduce(log_softmax(after[-step] + unary[-step])[:, None] + transitions.T)
    return log_softmax(before + unary + after)


@dataclass(frozen=True)
class Crf(Model):
    summary = "Linear-chain CRF over a story's sources in time order (Zubiaga et al. 2017)"
    needs = ("words",)
    uses = ("profiles",)

    settings: SourceSettings
    features: SourceFeatures
    weights: Array
    transitions: Array
    scale: float

    @classmethod
    def fit(cls, task: Task, settings: SourceSettings) -> Self:
        import pycrfsuite

        features = SourceFeatures.fit(task, settings)
        numbers = np.column_stack([features(task.fitting), np.ones(len(task.fitting))])
        trainer = pycrfsuite.Trainer(params={"c2": 1.0, "max_iterations": 200, "feature.minfreq": -1e9}, verbose=False)
        names = list(map(str, range(numbers.shape[1])))
        for chain in _chains(task.fitting.ids, _places(task.fitting)):
            items = [dict(zip(names, row, strict=True)) for row in numbers[chain].tolist()]
            trainer.append(items, list(map(str, task.fitting_targets[chain])))
        with tempfile.TemporaryDirectory() as folder:
            trainer.train(path := str(Path(folder) / "crf"))
            with pycrfsuite.Tagger().open(path) as tagger:
                learned = tagger.info()
        weights, transitions = np.zeros((len(names), task.classes)), np.zeros((task.classes,) * 2)
        for matrix, found in ((weights, learned.state_features), (transitions, learned.transitions)):
            for (row, column), weight in found.items():
                matrix[int(row), int(column)] = weight
        raw = cls(settings, features, weights, transitions, 1.0)
        held = raw.marginals(task.held.ids, raw.encode(task.held, None))
        return cls(settings, features, weights, transitions, fit_scale(held, task.held_targets))

    def encode(self, corpus: Corpus, device: str | None) -> dict[str, Array]:
        return {"source": self.features(corpus) @ self.weights[:-1] + self.weights[-1], FACTS: _places(corpus)}

    def marginals(self, ids: pl.Series, evidence: dict[str, Array]) -> Array:
        logits = np.empty_like(evidence["source"])
        for chain in _chains(ids, evidence[FACTS]):
            logits[chain] = chain_marginals(evidence["source"][chain], self.transitions)
        return logits

    def couple(self, encoded: Encoded, memory: Memory, together: bool) -> Array:
        logits = self.marginals(encoded.links.ids, encoded.evidence) if together else encoded.evidence["source"]
        return self.scale * logits
