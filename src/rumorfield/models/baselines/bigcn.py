"""BiGCN (Bian et al. 2020)."""

from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from rumorfield.features.forest import Forest
from rumorfield.models.neural import NeuralModel, NeuralSettings, PostNetwork
from rumorfield.nn.sparse import Edges


class BiGcnSettings(NeuralSettings):
    drop_edge: float = Field(0.2, ge=0, lt=1, description="share of edges dropped in training")


@dataclass(frozen=True)
class _Batch:
    features: Edges
    source_features: Edges
    directions: list[Edges]
    sources: Edges
    own_tree: Edges
    mean: Edges


class _Network(PostNetwork):
    def __init__(self, settings: BiGcnSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, 2 * settings.hidden)
        self.drop_edge = settings.drop_edge
        # The second layer's weights on the source's features, which are applied once a tree.
        self.source_words = nn.Parameter(0.02 * torch.randn(features, 2 * settings.hidden))
        self.biases = nn.Parameter(torch.zeros(2, 2, settings.hidden))
        self.second = nn.ModuleList(nn.Linear(settings.hidden, settings.hidden, bias=False) for _ in range(2))
        self.output = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(4 * settings.hidden, classes))

    def prepare(self, forest: Forest, rng: np.random.Generator | None) -> _Batch:
        count, sources = len(forest.rows), forest.offsets[:-1]
        posts, directions = np.arange(count), []
        for is_downward in (True, False):
            replies = forest.replies
            if rng is not None:
                replies = replies[rng.random(len(replies)) >= self.drop_edge]
            ends = (replies, forest.parent[replies]) if is_downward else (forest.parent[replies], replies)
            rows, columns = (np.concatenate([posts, end]) for end in ends)
            scale = np.bincount(rows).astype(np.float32) ** -0.5
            directions.append(Edges.between(rows, columns, scale[rows] * scale[columns], (count, count), self.device))
        return _Batch(
            self.features_of(forest, rng),
            self.features_of(forest, rng, sources),
            directions,
            Edges.picking(sources, count, self.device),
            Edges.picking(forest.tree, len(forest), self.device),
            self.mean_by_tree(forest),
        )

    def forward(self, batch: _Batch) -> Tensor:
        words, sources = self.embed(batch.features).chunk(2, 1), (batch.source_features @ self.source_words).chunk(2, 1)
        pooled = []
        for side, adjacency in enumerate(batch.directions):
            first = (adjacency @ words[side]) + self.biases[side, 0]
            joined = self.second[side](first.relu()) + batch.own_tree @ sources[side]
            second = ((adjacency @ joined) + self.biases[side, 1]).relu()
            pooled += [batch.mean @ second, batch.sources @ first]
        logits: Tensor = self.output(torch.cat(pooled, dim=1))
        return logits


@dataclass(frozen=True)
class BiGcn(NeuralModel):
    summary = "Graph convolutions down and up the tree, with the source joined in (Bian et al. 2020)"
    needs = ("words", "parents")
    network_class = _Network

    settings: BiGcnSettings
