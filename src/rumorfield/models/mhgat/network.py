"""Eqs. 1–15 of Li et al. 2022. Shapes: N nodes, P posts, S subtrees, T trees, E edges, d hidden."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rumorfield.features.forest import Forest
from rumorfield.models.mhgat.batch import Batch, Neighbors, Subtrees, make_batch
from rumorfield.models.mhgat.graph import TYPES, build_graph
from rumorfield.models.mhgat.settings import MhgatSettings
from rumorfield.models.neural import PostNetwork
from rumorfield.nn.sparse import bounded_exp

HEADS = 8
SLOPE = 0.2


class SubtreeAttention(nn.Module):
    """Eq. 6: self-attention among a subtree's posts, then attention pooling. (P, d) → (S, d)."""

    heads: Tensor

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(hidden, hidden, bias=False) for _ in range(3))
        self.pooling = nn.Linear(hidden, 1, bias=False)
        self.register_buffer("heads", torch.eye(HEADS).repeat_interleave(hidden // HEADS, dim=0), persistent=False)

    def forward(self, posts: Tensor, subtrees: Subtrees) -> Tensor:
        values, heads = self.value(posts), self.heads
        among, own_values = subtrees.members @ posts, subtrees.members @ values
        products = (subtrees.queries @ self.query(among)) * (subtrees.keys @ self.key(among))
        weights = bounded_exp(products @ (heads * (HEADS / posts.shape[1]) ** 0.5))
        weights = weights * (subtrees.queries @ (subtrees.of_query @ weights).reciprocal())
        # Both steps are linear in the values, so a pair needs only one number for each head.
        worth = subtrees.keys @ (own_values @ (heads * self.pooling.weight.T))
        pooling = subtrees.of_subtree.softmax((subtrees.of_query @ (weights * worth)) @ heads.new_ones(HEADS))
        shares = subtrees.of_key.sum(pooling.index_select(0, subtrees.query_of_key), weights)
        pooled: Tensor = subtrees.lone @ values + subtrees.of_subtree @ ((shares @ heads.T) * own_values)
        return pooled


class Interaction(nn.Module):
    """Eqs. 11–14, with a residual connection. (N, d) → (receivers, d).

    Both attentions are linear before their LeakyReLU, so each is a few numbers a node, gathered onto edges.
    """

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.structure_own, self.structure_other = (nn.Parameter(0.1 * torch.randn(TYPES, hidden)) for _ in range(2))
        self.node = nn.Parameter(0.1 * torch.randn(2, hidden))
        self.transforms = nn.Parameter(torch.randn(TYPES, hidden, hidden) * hidden**-0.5)

    def forward(self, nodes: Tensor, batch: Batch, neighbors: Neighbors, adjacency: Tensor) -> Tensor:
        edges, senders, slot = neighbors.edges, neighbors.edges.columns, neighbors.slot
        own = nodes[neighbors.first :] if neighbors.first else nodes
        as_sender = torch.cat([self.structure_other, self.node[1:]]) @ nodes.T
        summed = torch.zeros_like(neighbors.has_type, dtype=nodes.dtype).scatter_add_(
            0, slot, adjacency[neighbors.first_edge :] * as_sender.gather(0, batch.types)[0].index_select(0, senders)
        )
        scores = functional.leaky_relu(summed.view(-1, TYPES) + own @ self.structure_own.T, SLOPE)
        by_type = bounded_exp(scores) * neighbors.has_type.view(-1, TYPES)
        by_type = by_type / (by_type @ by_type.new_ones(TYPES, 1))
        pair = (own @ self.node[0]).index_select(0, edges.rows) + as_sender[TYPES].index_select(0, senders)
        attention = edges.softmax(functional.leaky_relu(by_type.view(-1).index_select(0, slot) * pair, SLOPE))
        if neighbors.first:  # With few receivers, each type's senders are summed before they are transformed.
            by_sender_type = neighbors.by_slot.sum(attention, nodes).view(len(own), -1)
            return own + (by_sender_type @ self.transforms.flatten(0, 1)).relu_()
        parts = nodes.split(np.diff(batch.graph.starts).tolist())  # type: ignore[no-untyped-call]
        transformed = torch.cat([part @ weight for part, weight in zip(parts, self.transforms, strict=True)])
        return own + edges.sum(attention, transformed).relu_()


class Network(PostNetwork):
    scoring_posts = 24_576

    def __init__(self, settings: MhgatSettings, features: int, classes: int) -> None:
        hidden = settings.hidden
        super().__init__(settings, features, hidden)
        self.settings = settings
        self.convolution, self.root_fusion, self.query = (nn.Linear(hidden, hidden, bias=False) for _ in range(3))
        self.subtree_attention = SubtreeAttention(hidden)
        self.gate, self.root_gate = nn.Linear(hidden, 1), nn.Linear(hidden, 1, bias=False)
        self.type_weights = nn.Parameter(torch.ones(TYPES * TYPES))
        self.gamma = nn.Parameter(torch.full((TYPES * TYPES,), 0.5))
        self.interactions = nn.ModuleList(Interaction(hidden) for _ in range(settings.layers))
        self.output = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(hidden, classes))

    def prepare(self, forest: Forest, rng: np.random.Generator | None) -> Batch:
        if rng is not None:
            forest = forest.drop_subtrees(self.settings.subtree_drop, rng)
        graph = build_graph(forest, self.settings)
        return make_batch(forest, graph, self.features_of(forest, rng, graph.posts), self.settings)

    def convolve(self, batch: Batch, trees: int) -> Tensor:
        """Eqs. 1–3. → (P, d)."""
        first: Tensor = (batch.adjacency @ self.embed(batch.features)).relu_()
        fused: Tensor = self.convolution(first)
        if self.settings.source_fusion:
            fused = fused + batch.own_source @ self.root_fusion(first[:trees])
        return (batch.adjacency @ fused).relu_()

    def initial_nodes(self, batch: Batch) -> Tensor:
        """Eqs. 4–8. → (N, d)."""
        trees = int(batch.graph.starts[1])
        convolved = self.convolve(batch, trees)
        roots, context = convolved[:trees], batch.context
        scores = context.dots(self.query(convolved), convolved) * convolved.shape[1] ** -0.5
        posts = convolved + context.sum(context.softmax(scores), convolved)
        subtrees = self.subtree_attention(convolved, batch.subtrees)
        if self.settings.source_fusion:
            gate = torch.sigmoid(self.gate(subtrees) + batch.subtree_source @ self.root_gate(roots))
            subtrees = torch.lerp(batch.subtree_source @ roots, subtrees, gate)
        return torch.cat([posts, subtrees, roots])

    def weighted_adjacency(self, nodes: Tensor, batch: Batch) -> Tensor:
        """Ã′, by eqs. 9–10. → (E). The cosine is moved into (0, 1], so that its sums are positive."""
        if not self.settings.edge_weights:
            return batch.normalized
        edges = batch.neighbors.edges
        unit = nodes * (torch.linalg.vector_norm(nodes, dim=1, keepdim=True) + 1e-6).reciprocal()
        similarity = edges.shares(1.001 + edges.dots(unit, unit))
        topology = torch.addcmul(batch.topology, batch.contains, self.gamma.index_select(0, batch.type_pair))
        combined = topology.add(similarity, alpha=self.settings.beta)
        weights = self.type_weights.index_select(0, batch.type_pair) * combined
        return batch.normalized * weights

    def forward(self, batch: Batch) -> Tensor:
        nodes = self.initial_nodes(batch)
        adjacency = self.weighted_adjacency(nodes, batch)
        *earlier, last = self.interactions
        for interaction in earlier:
            nodes = interaction(nodes, batch, batch.neighbors, adjacency)
        # Eq. 15 reads only the tree nodes, so the last round updates no others.
        nodes = last(nodes, batch, batch.last_neighbors, adjacency)
        logits: Tensor = self.output(nodes if batch.mean is None else batch.mean @ nodes)
        return logits
