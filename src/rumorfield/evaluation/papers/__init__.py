"""The papers' experiments, as data: one TOML file a paper holds its protocol, settings and published figures."""

import tomllib
from importlib.resources import files
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from rumorfield.errors import unknown

PAPERS = ("dmfn", "mhgat")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Source(_Strict):
    """A corpus: the names that it may have in the data folder, and how it differs from the paper's."""

    paths: list[str]
    difference: str = ""


class Protocol(_Strict):
    """`development` sets a share aside, deals the rest into `folds`, and tests on the first `tested`."""

    split: Literal["development", "each story", "random", "story"]
    description: str
    share: float = 0
    folds: int = 5
    tested: int = 5
    seeds: int = 1
    fewest_runs: int = 1


class Row(_Strict):
    name: str
    model: str
    settings: dict[str, Any] = {}
    as_published: bool = False
    published: dict[str, list[float]] = {}


class Experiment(_Strict):
    id: str
    title: str
    kind: Literal["scores", "bars", "sizes", "statistics", "agreement"] = "scores"
    note: str = ""
    corpora: list[str]
    protocol: str = ""
    beside: str = ""
    metrics: list[str] = ["accuracy"]
    deadlines: list[str] = []
    rows: list[Row] = []
    published: dict[str, list[int]] = {}


class Paper(_Strict):
    """`published_settings` go to the rows that are `as_published`."""

    title: str
    published_settings: dict[str, Any] = {}
    corpora: dict[str, Source]
    protocols: dict[str, Protocol]
    experiments: list[Experiment]


def load_paper(name: str) -> Paper:
    if name not in PAPERS:
        raise unknown("paper", name, PAPERS)
    return Paper.model_validate(tomllib.loads((files(__name__) / f"{name}.toml").read_text("utf-8")))
