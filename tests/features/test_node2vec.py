import numpy as np
import pytest
from scipy import sparse

from rumorfield.features.node2vec import random_walks

MEMBERS = np.array([[1, 1, 1, 0, 0], [1, 1, 0, 0, 0], [0, 1, 1, 1, 0], [0, 0, 0, 1, 1], [1, 0, 0, 0, 0]])


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.25, 4), (3, 0.5)])
def test_walk_frequencies_match_the_explicit_user_graph(p, q):
    graph = (MEMBERS.T @ MEMBERS) * (1 - np.eye(5))
    first = graph / graph.sum(axis=1, keepdims=True)
    bias = np.where(np.eye(5), 1 / p, np.where(graph > 0, 1, 1 / q))
    second = graph[None] * bias[:, None]
    expected = first[:, :, None] * second / second.sum(axis=2, keepdims=True)

    each = 40_000
    walks = random_walks(sparse.csr_array(MEMBERS), np.repeat(np.arange(5), each), 3, p, q, np.random.default_rng(0))
    seen = np.zeros((5, 5, 5))
    np.add.at(seen, tuple(walks.T), 1 / each)
    np.testing.assert_allclose(seen, expected, atol=0.01)
    assert not seen[expected == 0].any()
