import itertools

import numpy as np
import pytest
from helpers import corpus_of, tree
from sklearn.ensemble import RandomForestClassifier

import rumorfield as rf
from rumorfield.models.baselines.sources import chain_marginals
from rumorfield.models.baselines.tree_kernel import Trees, tree_kernel
from rumorfield.models.baselines.trees import Rfc
from rumorfield.models.registry import MODELS


@pytest.mark.parametrize("name", [name for name in MODELS if not name.startswith(("joint-", "dmfn-"))])
def test_every_model_learns_a_plain_signal(corpus, name):
    table = corpus.table()
    plain = rf.read(table.with_columns(text=table["label"].replace({"rumor": "what?! a hoax", "non-rumor": "thanks"})))
    is_new = np.arange(len(plain)) % 4 == 0
    predictions = rf.train(plain.take(~is_new), name).predict(plain.take(is_new), keep=["label"])
    assert (predictions["label"] == predictions["given_label"]).mean() > 0.9


def test_a_forest_as_arrays_predicts_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    numbers, targets = rng.normal(size=(60, 4)), rng.integers(3, size=60)
    theirs = RandomForestClassifier(100, min_samples_leaf=2, random_state=0).fit(numbers, targets)
    ours = np.exp(Rfc.logits(Rfc.learn(numbers, targets, seed=0), numbers)) - 0.01
    np.testing.assert_allclose(ours, theirs.predict_proba(numbers), atol=1e-6)


def test_chain_marginals_equal_a_sum_over_all_paths():
    rng = np.random.default_rng(0)
    unary, transitions, expected = rng.normal(size=(4, 3)), rng.normal(size=(3, 3)), np.zeros((4, 3))
    for path in itertools.product(range(3), repeat=4):
        expected[range(4), path] += np.exp(unary[range(4), path].sum() + transitions[path[:-1], path[1:]].sum())
    np.testing.assert_allclose(np.exp(chain_marginals(unary, transitions)), expected / expected[0].sum())


def test_the_tree_kernel_of_a_tree_with_itself():
    trees = Trees.of(corpus_of(tree([None, 0], text=["a", "b"])), size=3)
    leaf = 0.9
    assert tree_kernel(trees, trees)[0, 0] == pytest.approx(np.log1p(2 * (leaf + leaf * (1 + leaf))))
