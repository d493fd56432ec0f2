"""The heterogeneous graph of section 3.1, for a whole batch, in linear time."""

from dataclasses import dataclass

import numpy as np

from rumorfield.arrays import Array, offsets_of, owners_of
from rumorfield.corpus.trees import depths
from rumorfield.features.forest import Forest
from rumorfield.models.mhgat.settings import MhgatSettings
from rumorfield.nn.sparse import grouping

ROOT, SBN, MBN, STN, MBTN, TN = range(6)
TYPES = 6


@dataclass(frozen=True)
class Graph:
    """Nodes are numbered by type, so that each type's weights apply to one slice.

    starts: where each type's nodes start.
    posts: the forest's post at each post node; `node` is the reverse.
    tree: each node's tree.
    members, member_offsets: the post nodes of each subtree node, earliest first.
    receivers, senders: the edges.
    contains: for an edge between a post and a subtree or tree, +1 if that holds the post, else −1.
    """

    starts: Array
    posts: Array
    node: Array
    tree: Array
    members: Array
    member_offsets: Array
    receivers: Array
    senders: Array
    contains: Array

    @property
    def types(self) -> Array:
        return owners_of(self.starts)


def _memberships(forest: Forest, kind: Array, head: Array, limit: int) -> tuple[Array, Array]:
    """Pairs of a subtree's first post and one of its first `limit` posts, ordered by the latter."""
    posts = forest.replies
    # The multi-branch post just above each post's own subtree, or the source.
    above = forest.parent[head]
    above = np.where(kind[above] == SBN, above[above], above)
    heads, members = [head[posts]], [posts]
    holder = above[posts]
    for _ in range(limit - 1):
        inside = np.flatnonzero(kind[holder] == MBN)
        if not len(inside):
            break
        posts, holder = posts[inside], holder[inside]
        heads.append(holder)
        members.append(posts)
        holder = above[holder]
    _, order = grouping(everyone := np.concatenate(members), len(kind))
    return np.concatenate(heads)[order], everyone[order]


def build_graph(forest: Forest, settings: MhgatSettings) -> Graph:
    count, replies, parent = len(forest.rows), forest.replies, forest.parent
    kind = np.where(np.bincount(parent[replies], minlength=count) > 1, MBN, SBN)
    kind[forest.offsets[:-1]] = ROOT
    continues = (kind == SBN) & (kind[parent] == SBN)
    head = depths(np.where(continues, parent, np.arange(count)))[1]
    heads = replies[~continues[replies]]

    starts, order = grouping(np.concatenate([kind, kind[heads] + (STN - SBN), np.full(len(forest), TN)]), TYPES)
    number = np.empty(len(order), np.int32)
    number[order] = np.arange(len(order))
    node, subtrees = number[:count], number[count : count + len(heads)]
    tree = np.concatenate([forest.tree, forest.tree[heads], np.arange(len(forest))])[order].astype(np.int32)
    # What a subtree that starts below a post hangs from: that post's own subtree, or the source itself.
    home = node.copy()
    home[heads] = subtrees
    home = home[head]

    holders, held = _memberships(forest, kind, head, settings.subtree_posts)
    offsets, by_holder = grouping(home[holders] - count, len(heads))
    owner = owners_of(offsets)
    is_early = np.arange(len(owner)) - offsets[owner] < settings.subtree_posts
    members, owner = node[held[by_holder[is_early]]], (owner[is_early] + count).astype(np.int32)
    member_offsets = offsets_of(np.minimum(np.diff(offsets), settings.subtree_posts))

    everyone = np.arange(len(order), dtype=np.int32)
    inner = everyone[: starts[TN]]
    mutual = [
        (node[replies], node[parent[replies]], 0),
        (members, owner, 1),
        (inner, starts[TN] + tree[inner], 1),
    ]
    _, by_parent = grouping(parent[heads], count)
    family, in_order = parent[heads][by_parent], subtrees[by_parent]
    for gap in range(1, min(settings.siblings, len(heads)) + 1):
        elder = np.flatnonzero(family[gap:] == family[:-gap])
        mutual.append((in_order[elder], in_order[elder + gap], 0))
    edges = [(everyone, everyone, 0), (subtrees, home[parent[heads]], -1), *mutual]
    edges += [(second, first, sign) for first, second, sign in mutual]
    receivers, senders = (np.concatenate([edge[end] for edge in edges]) for end in (0, 1))
    contains = np.repeat(np.array([sign for *_, sign in edges], np.int8), [len(edge[0]) for edge in edges])

    is_on = np.array([True, settings.sbn, settings.mbn, settings.stn, settings.mbtn, settings.tn])
    if not is_on.all():
        is_on = is_on[owners_of(starts)]
        kept = is_on[receivers] & is_on[senders] | (receivers == senders)
        receivers, senders, contains = receivers[kept], senders[kept], contains[kept]
    return Graph(starts, order[:count], node, tree, members, member_offsets, receivers, senders, contains)
