import numpy as np
import pytest

import rumorfield as rf
from rumorfield.features.stories import story_numbers


@pytest.fixture(scope="session")
def new(corpus):
    return corpus.take(story_numbers(corpus) % 4 == 0)


@pytest.fixture(scope="session")
def model(corpus, new, tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk") / "model"
    rf.train(corpus.take(~np.isin(corpus.ids, new.ids))).save(folder)
    return folder
