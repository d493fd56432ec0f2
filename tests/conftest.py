import os
from pathlib import Path

import pytest
from hypothesis import settings

from rumorfield.cli import main
from rumorfield.corpus.simulate import simulate

# The test processes already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    return simulate(160, mean_posts=10, seed=1)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("RUMORFIELD_DATA"):
        pytest.skip("RUMORFIELD_DATA does not name the folder of public corpora")
    return Path(os.environ["RUMORFIELD_DATA"])


@pytest.fixture
def cli(capsys):
    """Runs the command, checks its exit status, and gives what it printed."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run
