"""Conversations as columns: the Corpus, its repair, and the simulator."""

from rumorfield.corpus.build import build_corpus
from rumorfield.corpus.corpus import Corpus

__all__ = ["Corpus", "build_corpus"]
