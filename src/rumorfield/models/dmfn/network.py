"""The network of Fig. 3."""

from functools import partial

import torch
from torch import Tensor, nn

from rumorfield.models.dmfn.features import Features, Inputs
from rumorfield.models.dmfn.settings import DmfnSettings
from rumorfield.nn.mean_field import Field, mean_field
from rumorfield.nn.sparse import Edges, spread


def _activation(size: int, dropout: float) -> nn.Module:
    return nn.Sequential(nn.BatchNorm1d(size), nn.ReLU(), nn.Dropout(dropout))


class Potentials(nn.Module):
    """F_θ: three branches, joined, then one more layer. (conversations) → (conversations, classes)."""

    def __init__(self, features: Features, hidden: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.terms = nn.Parameter(0.01 * torch.randn(len(features.tfidf), hidden))
        # Batch norm supplies the biases.
        self.words = nn.Linear(features.word2vec.vectors.shape[1], hidden, bias=False)
        self.users = nn.Linear(features.node2vec.vectors.shape[1], hidden, bias=False)
        self.head = nn.Sequential(
            _activation(3 * hidden, dropout),
            nn.Linear(3 * hidden, hidden, bias=False),
            _activation(hidden, dropout),
            nn.Linear(hidden, classes),
        )

    def branches(self, inputs: Inputs) -> list[Tensor]:
        words, users = (torch.as_tensor(means).to(self.terms) for means in (inputs.words, inputs.users))
        return [Edges.of(inputs.terms, self.terms.device) @ self.terms, self.words(words), self.users(users)]

    def forward(self, inputs: Inputs) -> Tensor:
        logits: Tensor = self.head(torch.cat(self.branches(inputs), dim=1))
        return logits


class WithField(nn.Module):
    """The potentials, then T mean-field layers (eq. 7) through which gradients flow."""

    def __init__(self, potentials: Potentials, strength: float, settings: DmfnSettings) -> None:
        super().__init__()
        self.potentials, self.strength, self.settings = potentials, strength, settings

    def forward(self, batch: tuple[Inputs, Field | None]) -> Tensor:
        inputs, field = batch
        unary: Tensor = self.potentials(inputs)
        if field is None:
            return unary
        known = torch.as_tensor(field.known).to(unary)
        logits: Tensor = mean_field(
            unary,
            lambda beliefs: self.strength * (known + spread(field, beliefs)),
            self.settings.steps,
            self.settings.damping,
            partial(torch.softmax, dim=1),
        )
        return logits
