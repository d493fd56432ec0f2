"""A batch's graph, as the index tensors and sparse patterns that the network reads."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rumorfield.arrays import Array, offsets_of, owners_of, ranges
from rumorfield.features.bags import rows_of
from rumorfield.features.forest import Forest
from rumorfield.models.mhgat.graph import STN, TN, TYPES, Graph
from rumorfield.models.mhgat.settings import MhgatSettings
from rumorfield.nn.sparse import Edges


@dataclass(frozen=True)
class Neighbors:
    """The edges into the nodes from `first` on. `slot` numbers each edge's pair (receiver, sender's type)."""

    edges: Edges
    first: int
    first_edge: int
    senders: Tensor
    slot: Tensor
    has_type: Tensor


@dataclass(frozen=True)
class Subtrees:
    """The subtrees' members are numbered end to end; `queries` and `keys` pair up all within each."""

    queries: Edges
    keys: Edges
    of_member: Edges
    of_subtree: Edges


@dataclass(frozen=True)
class Batch:
    graph: Graph
    types: Tensor
    features: Edges
    adjacency: Edges
    own_source: Edges
    context: Edges
    subtrees: Subtrees
    subtree_source: Edges
    neighbors: Neighbors
    last_neighbors: Neighbors
    normalized: Tensor
    type_pair: Tensor
    contains: Tensor
    topology: Tensor
    mean: Edges | None


def _adjacency(forest: Forest, graph: Graph, device: torch.device) -> Edges:
    """A of eqs. 1 and 3. A post, its parent and the mean of its replies weigh alike, however many those are."""
    count = len(graph.posts)
    posts, replies, parents = np.arange(count), graph.node[forest.replies], graph.node[forest.parent[forest.replies]]
    values = np.concatenate([np.ones(count + len(replies)), 1 / np.bincount(parents)[parents]], dtype=np.float32)
    rows, columns = np.concatenate([posts, replies, parents]), np.concatenate([posts, parents, replies])
    return Edges.between(rows, columns, values, (count, count), device)


def _context(forest: Forest, graph: Graph, settings: MhgatSettings, device: torch.device) -> Edges:
    """The candidates of eq. 5: a reply's parent and its source."""
    count, trees = len(graph.posts), len(forest)
    candidates = np.stack([graph.node[forest.parent[graph.posts]], graph.tree[:count]], axis=1)
    used = candidates[trees:, [settings.parent_fusion, settings.source_fusion]]
    offsets = np.maximum(np.arange(count + 1) - trees, 0) * used.shape[1]
    return Edges(rows_of(np.ones(used.size, np.float32), used.ravel(), offsets, count), device)


def _runs(offsets: Array, device: torch.device) -> Edges:
    """Adds up consecutive rows."""
    count = int(offsets[-1])
    return Edges(rows_of(np.ones(count, np.float32), np.arange(count), offsets, count), device)


def _subtrees(graph: Graph, device: torch.device) -> Subtrees:
    owner = owners_of(graph.member_offsets)
    peers, count = np.diff(graph.member_offsets)[owner], len(graph.posts)
    return Subtrees(
        Edges.picking(np.repeat(graph.members, peers), count, device),
        Edges.picking(graph.members[ranges(graph.member_offsets[owner], peers)], count, device),
        _runs(offsets_of(peers), device),
        _runs(graph.member_offsets, device),
    )


def make_batch(forest: Forest, graph: Graph, features: Edges, settings: MhgatSettings) -> Batch:
    device, types, posts = features.device, graph.types, len(graph.posts)
    signed = Edges.between(graph.receivers, graph.senders, graph.contains, (len(types), len(types)), device).matrix
    receivers, senders = owners_of(signed.indptr), signed.indices.astype(np.int64)
    slot = receivers * TYPES + types[senders]
    counts = np.bincount(slot, minlength=len(types) * TYPES).astype(np.float32)

    def neighbors(first: int) -> Neighbors:
        start = int(signed.indptr[first])
        edges = Edges(signed[first:] if first else signed, device)
        parts = senders[start:], slot[start:] - first * TYPES, np.minimum(counts[first * TYPES :], 1)
        return Neighbors(edges, first, start, *map(edges.tensor, parts))

    # Eq. 10, case 3: n_u n_v / 2e between subtrees, and 0 on every other edge.
    sizes = np.zeros(len(types), np.float32)
    sizes[posts : graph.starts[TN]] = np.diff(graph.member_offsets)
    scaled = sizes / (2 * np.maximum(forest.sizes - 1, 1, dtype=np.float32))[graph.tree]
    degrees = np.diff(signed.indptr)
    type_pair = np.repeat(types * TYPES, degrees) + types[senders]
    is_post = np.arange(TYPES) < STN
    is_mixed = (is_post[:, None] != is_post).ravel().astype(np.float32)

    mean = None
    if not settings.tn:
        is_on = np.array([True, settings.sbn, settings.mbn, settings.stn, settings.mbtn, False])
        nodes = np.flatnonzero(is_on[types])
        shares = (1 / np.bincount(graph.tree[nodes])).astype(np.float32)[graph.tree[nodes]]
        mean = Edges.between(graph.tree[nodes], nodes, shares, (len(forest), len(types)), device)
    everyone = neighbors(0)
    return Batch(
        graph,
        features.tensor(types[None]),
        features,
        _adjacency(forest, graph, device),
        Edges.picking(graph.tree[:posts], len(forest), device),
        _context(forest, graph, settings, device),
        _subtrees(graph, device),
        Edges.picking(graph.tree[posts : graph.starts[TN]], len(forest), device),
        everyone,
        neighbors(int(graph.starts[TN])) if settings.tn else everyone,
        features.tensor(1 / counts[slot]),
        features.tensor(type_pair),
        features.tensor(signed.data * is_mixed[type_pair]),
        features.tensor(np.repeat(scaled, degrees) * sizes[senders]),
        mean,
    )
