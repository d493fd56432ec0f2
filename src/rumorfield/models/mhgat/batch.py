"""A batch's graph, as the index tensors and sparse patterns that the network reads."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rumorfield.arrays import offsets_of, owners_of, ranges
from rumorfield.features.forest import Forest
from rumorfield.models.mhgat.graph import STN, TN, TYPES, Graph
from rumorfield.models.mhgat.settings import MhgatSettings
from rumorfield.nn.sparse import Edges


@dataclass(frozen=True)
class Neighbors:
    """The edges into the nodes from `first` on. `slot` numbers each edge's pair (receiver, sender's type).

    `by_slot` has the same edges, with a row for each such pair.
    """

    edges: Edges
    by_slot: Edges
    first: int
    first_edge: int
    slot: Tensor
    has_type: Tensor


@dataclass(frozen=True)
class Subtrees:
    """Most subtrees are one post, which `lone` picks: it can attend to nothing else.

    The other subtrees' `members` are numbered end to end, and `queries` and `keys` pair up all within each.
    `of_query` and `of_key` add up a member's pairs, and `query_of_key` has the query at each entry of the latter.
    """

    lone: Edges
    members: Edges
    queries: Edges
    keys: Edges
    of_query: Edges
    of_key: Edges
    query_of_key: Tensor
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
    return Edges.adding(used.ravel(), offsets, count, device)


def _subtrees(graph: Graph, device: torch.device) -> Subtrees:
    sizes, posts = np.diff(graph.member_offsets), len(graph.posts)
    is_lone = np.repeat(sizes == 1, sizes)
    offsets = offsets_of(np.where(sizes > 1, sizes, 0))
    owner = owners_of(offsets)
    count, peers, first = len(owner), sizes[owner], offsets[owner]
    by_member, queries, keys = offsets_of(peers), np.repeat(np.arange(count), peers), ranges(first, peers)
    mirrored = by_member[keys] + queries - first[keys]
    return Subtrees(
        Edges.adding(graph.members[is_lone], offsets_of(sizes == 1), posts, device),
        Edges.picking(graph.members[~is_lone], posts, device),
        Edges.picking(queries, count, device),
        Edges.picking(keys, count, device),
        Edges.adding(np.arange(len(keys)), by_member, len(keys), device),
        Edges.adding(mirrored, by_member, len(keys), device),
        torch.as_tensor(keys, device=device),
        Edges.adding(np.arange(count), offsets, count, device),
    )


def make_batch(forest: Forest, graph: Graph, features: Edges, settings: MhgatSettings) -> Batch:
    device, types, posts = features.device, graph.types, len(graph.posts)
    slot = graph.receivers * TYPES + types.astype(np.int32).take(graph.senders)
    signed = Edges.between(slot, graph.senders, graph.contains, (len(types) * TYPES, len(types)), device)
    slot, counts = owners_of(signed.indptr), np.diff(signed.indptr).astype(np.float32)
    has_type, degrees = np.minimum(counts, 1), np.diff(signed.indptr[::TYPES])

    def neighbors(first: int) -> Neighbors:
        skipped = first * TYPES
        start = int(signed.indptr[skipped])
        by_slot = Edges(
            signed.data[start:], signed.indices[start:], signed.indptr[skipped:] - start, len(types), device
        )
        edges = replace(by_slot, indptr=by_slot.indptr[::TYPES].copy())
        return Neighbors(edges, by_slot, first, start, *map(edges.tensor, (slot[start:] - skipped, has_type[skipped:])))

    # Eq. 10, case 3: n_u n_v / 2e between subtrees, and 0 on every other edge.
    sizes = np.zeros(len(types), np.float32)
    sizes[posts : graph.starts[TN]] = np.diff(graph.member_offsets)
    scaled = sizes / (2 * np.maximum(forest.sizes - 1, 1, dtype=np.float32))[graph.tree]
    type_pair = (types[:, None] * TYPES + np.arange(TYPES)).ravel().take(slot)
    is_post = np.arange(TYPES) < STN
    is_mixed = (is_post[:, None] != is_post).ravel()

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
        features.tensor((1 / np.maximum(counts, 1)).take(slot)),
        features.tensor(type_pair),
        features.tensor((signed.data * is_mixed.take(type_pair)).astype(np.float32)),
        features.tensor(np.repeat(scaled, degrees) * sizes.take(signed.indices)),
        mean,
    )
