from functools import partial

import numpy as np
import pytest
import torch
from scipy import sparse

from rumorfield.nn.mean_field import mean_field, user_field
from rumorfield.nn.sparse import spread

STRENGTH, STEPS = 0.3, 5


def dense_equation_7(logits, members, memory, labels, smoothing, damping):
    everyone = np.vstack([members, memory])
    user_weight = 1 / np.maximum(everyone.sum(axis=0) - 1, 1) if smoothing else 1
    adjacency = (members * user_weight) @ everyone.T
    np.fill_diagonal(adjacency, 0)
    if smoothing:
        adjacency /= adjacency.sum(axis=1, keepdims=True) + smoothing
    potts = 1 - torch.eye(3, dtype=torch.float64)
    unary = -logits.log_softmax(1)
    beliefs = logits.softmax(1)
    for _ in range(STEPS):
        messages = torch.tensor(adjacency) @ torch.cat([beliefs, torch.tensor(labels)]) @ potts
        updated = torch.softmax(-unary - STRENGTH * messages, 1)
        beliefs = damping * beliefs + (1 - damping) * updated
    return updated


@pytest.mark.parametrize(("remembered", "smoothing", "damping"), [(0, None, 0), (4, None, 0), (4, 2.0, 0.3)])
def test_the_sparse_field_equals_dense_equation_7(remembered, smoothing, damping):
    rng = np.random.default_rng(0)
    members, memory = 1.0 * (rng.random((7, 12)) < 0.3), 1.0 * (rng.random((remembered, 12)) < 0.3)
    labels = np.eye(3)[rng.integers(3, size=remembered)]
    logits = torch.tensor(rng.normal(size=(7, 3)), requires_grad=True)
    matrix = sparse.csr_array(members)
    field = user_field(matrix, (memory.T @ labels)[matrix.indices], True, smoothing)

    def pull(beliefs):
        return STRENGTH * (torch.tensor(field.known) + spread(field, beliefs))

    ours = mean_field(logits, pull, STEPS, damping, partial(torch.softmax, dim=1))
    dense = dense_equation_7(logits, members, memory, labels, smoothing, damping)
    torch.testing.assert_close(ours.softmax(1), dense)
    probe = torch.tensor(rng.normal(size=(7, 3)))
    gradients = [torch.autograd.grad((result * probe).sum(), logits)[0] for result in (ours.softmax(1), dense)]
    torch.testing.assert_close(*gradients)
    with_arrays = mean_field(logits.detach().numpy(), lambda beliefs: STRENGTH * field(beliefs), STEPS, damping)
    np.testing.assert_allclose(with_arrays, ours.detach())
