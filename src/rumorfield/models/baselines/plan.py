"""PLAN (Khoo et al. 2020): a transformer over a conversation's first posts."""

from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from rumorfield.features.forest import Forest
from rumorfield.models.neural import NeuralModel, NeuralSettings, PostNetwork
from rumorfield.nn.sparse import Edges

_DELAY_BINS, _BIN_SECONDS = 100, 600


class PlanSettings(NeuralSettings):
    posts: int = Field(32, ge=1, le=1000, description="each conversation's first posts, which attend to each other")


class _Network(PostNetwork):
    def __init__(self, settings: PlanSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, hidden := settings.hidden)
        self.posts = settings.posts
        # One more row marks the source.
        self.delays = nn.Embedding.from_pretrained(torch.zeros(_DELAY_BINS + 1, hidden), freeze=False)  # type: ignore[no-untyped-call]
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(hidden, 2, 2 * hidden, dropout=0, batch_first=True, norm_first=True)
            for _ in range(2)
        )
        self.pooling = nn.Linear(hidden, 1, bias=False)
        self.output = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(hidden, classes))

    def prepare(self, forest: Forest, rng: np.random.Generator | None) -> tuple[Edges, Tensor, Tensor]:
        forest = forest.first(self.posts)
        features = self.features_of(forest, rng)
        bins = np.where(
            forest.depth > 0, np.minimum(forest.delay[forest.rows] // _BIN_SECONDS, _DELAY_BINS - 1), _DELAY_BINS
        )
        is_real = np.arange(forest.sizes.max()) < forest.sizes[:, None]
        return features, features.tensor(bins.astype(np.int64)), features.tensor(is_real)

    def forward(self, batch: tuple[Edges, Tensor, Tensor]) -> Tensor:
        features, bins, is_real = batch
        # Scaled as in any transformer, or the layers' own output would drown the words.
        flat = self.embed(features) * self.words.shape[1] ** 0.5 + self.delays(bins)
        posts = flat.new_zeros(*is_real.shape, flat.shape[1]).masked_scatter(is_real[:, :, None], flat)
        for layer in self.layers:
            posts = layer(posts, src_key_padding_mask=~is_real)
        weights = self.pooling(posts).masked_fill(~is_real[:, :, None], -torch.inf).softmax(1)
        logits: Tensor = self.output((weights * posts).sum(1))
        return logits


@dataclass(frozen=True)
class Plan(NeuralModel):
    summary = "Transformer over posts with a time-delay embedding (Khoo et al. 2020)"
    needs = ("words",)
    uses = ("times",)
    network_class = _Network

    settings: PlanSettings
