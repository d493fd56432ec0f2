"""ClaHi-GAT (Lin et al. 2021): graph attention guided by the claim."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rumorfield.features.forest import Forest
from rumorfield.models.neural import NeuralModel, NeuralSettings, PostNetwork
from rumorfield.nn.sparse import Edges, grouping


@dataclass(frozen=True)
class _Batch:
    features: Edges
    links: Edges
    own_source: Edges
    mean: Edges


class _Layer(nn.Module):
    """Gates each post with the claim, then attends over its links."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.gate, self.transform, self.attention = (
            nn.Linear(2 * hidden, hidden),
            nn.Linear(2 * hidden, hidden),
            nn.Linear(hidden, 2),
        )

    def forward(self, posts: Tensor, batch: _Batch) -> Tensor:
        claim, links = batch.own_source @ posts, batch.links
        gated = torch.lerp(claim, posts, self.gate(torch.cat([posts, claim], 1)).sigmoid())
        messages = self.transform(torch.cat([gated, posts], 1))
        own, other = self.attention(messages).T
        weights = links.softmax(functional.leaky_relu(own[links.rows] + other[links.columns], 0.2))
        return posts + links.sum(weights, messages).relu()


class _Network(PostNetwork):
    def __init__(self, settings: NeuralSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, hidden := settings.hidden)
        self.layers = nn.ModuleList(_Layer(hidden) for _ in range(2))
        self.inference = nn.Sequential(nn.Linear(4 * hidden, hidden), nn.Tanh(), nn.Linear(hidden, 1, bias=False))
        self.output = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(2 * hidden, classes))

    def prepare(self, forest: Forest, rng: np.random.Generator | None) -> _Batch:
        count, posts = len(forest.rows), np.arange(len(forest.rows))
        replies = forest.replies[grouping(forest.parent[forest.replies], count)[1]]
        elder = np.flatnonzero(np.diff(forest.parent[replies]) == 0)
        first, second = np.append(replies, replies[elder]), np.append(forest.parent[replies], replies[elder + 1])
        rows, columns = np.concatenate([posts, first, second]), np.concatenate([posts, second, first])
        return _Batch(
            self.features_of(forest, rng),
            Edges.between(rows, columns, np.ones(len(rows), np.float32), (count, count), self.device),
            Edges.picking(forest.offsets[forest.tree], count, self.device),
            self.mean_by_tree(forest),
        )

    def forward(self, batch: _Batch) -> Tensor:
        posts = self.embed(batch.features)
        for layer in self.layers:
            posts = layer(posts, batch)
        claim = batch.own_source @ posts
        scores = self.inference(torch.cat([claim, posts, claim * posts, (claim - posts).abs()], 1))[:, 0]
        logits: Tensor = self.output(
            torch.cat([batch.mean.sum(batch.mean.softmax(scores), posts), batch.mean @ claim], 1)
        )
        return logits


@dataclass(frozen=True)
class ClahiGat(NeuralModel):
    summary = "Graph attention over parent and sibling links, guided by the claim (Lin et al. 2021)"
    needs = ("words", "parents")
    network_class = _Network
