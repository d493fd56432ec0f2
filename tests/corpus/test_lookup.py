import numpy as np
import pytest

from rumorfield.corpus.lookup import find_hashes


@pytest.mark.parametrize("count", [0, 1, 5, 20_000])
def test_positions_match_a_dictionary(count):
    rng = np.random.default_rng(0)
    values = rng.integers(2**64, size=count + 50, dtype=np.uint64)
    keys, wanted = values[:count], rng.choice(values, 30_000)
    position = {key: row for row, key in enumerate(keys)}
    assert find_hashes(keys, wanted).tolist() == [position.get(value, -1) for value in wanted]
