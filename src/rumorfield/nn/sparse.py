"""Differentiable operations on a fixed sparse pattern, on any device."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rumorfield.arrays import Array, Sparse, owners_of
from rumorfield.features.bags import with_values
from rumorfield.nn.mean_field import Field


@dataclass(frozen=True)
class Edges:
    """A sparse matrix on a device. Row u lists the nodes that u hears from."""

    matrix: Sparse
    device: torch.device

    def tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    @cached_property
    def offsets(self) -> Tensor:
        return self.tensor(self.matrix.indptr)

    @cached_property
    def columns(self) -> Tensor:
        return self.tensor(self.matrix.indices)

    @cached_property
    def rows(self) -> Tensor:
        return self.tensor(owners_of(self.matrix.indptr))

    @cached_property
    def values(self) -> Tensor:
        return self.tensor(self.matrix.data)

    @cached_property
    def transposed(self) -> "Edges":
        """Its values are each entry's position here."""
        positions = np.arange(self.matrix.nnz, dtype=np.int32)
        return Edges(with_values(self.matrix, positions).T.tocsr(), self.device)

    def __matmul__(self, features: Tensor) -> Tensor:
        return self.sum(self.values.to(features.dtype), features)

    def sum(self, weights: Tensor, features: Tensor) -> Tensor:
        """Σ_v weights[u, v] × features[v]: (edges), (columns, d) → (rows, d)."""
        summed: Tensor = _WeightedSum.apply(self, weights, features)  # type: ignore[no-untyped-call]
        return summed


def _sum(edges: Edges, weights: Tensor, features: Tensor) -> Tensor:
    return functional.embedding_bag(
        edges.columns,
        features.detach().contiguous(),
        edges.offsets,
        mode="sum",
        per_sample_weights=weights.detach(),
        include_last_offset=True,
    )


def _sum_back(edges: Edges, weights: Tensor, features: Tensor) -> Tensor:
    return _sum(edges.transposed, weights.index_select(0, edges.transposed.values), features)


class _WeightedSum(torch.autograd.Function):
    """The backward pass of `embedding_bag` sorts its indices; the transposed pattern needs no sort."""

    @staticmethod
    def forward(ctx: Any, edges: Edges, weights: Tensor, features: Tensor) -> Tensor:
        ctx.edges = edges
        ctx.save_for_backward(weights, features)
        return _sum(edges, weights, features)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        weights, features = ctx.saved_tensors
        _, of_weights, of_features = ctx.needs_input_grad
        return (
            None,
            (gradient[ctx.edges.rows] * features[ctx.edges.columns]).sum(1) if of_weights else None,
            _sum_back(ctx.edges, weights, gradient) if of_features else None,
        )


def _through_numpy(operation: Callable[[Array], Array], values: Tensor) -> Tensor:
    return torch.as_tensor(operation(values.detach().cpu().numpy())).to(values)


class _Spread(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, field: Field, beliefs: Tensor) -> Tensor:
        ctx.field = field
        return _through_numpy(field.spread, beliefs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, _through_numpy(ctx.field.spread_back, gradient)


def spread(field: Field, beliefs: Tensor) -> Tensor:
    """`Field.spread`, with a gradient."""
    messages: Tensor = _Spread.apply(field, beliefs)  # type: ignore[no-untyped-call]
    return messages
