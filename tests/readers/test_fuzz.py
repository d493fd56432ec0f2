"""Whatever is done to a file, reading gives a corpus of trees or our own error."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from helpers import write_files
from hypothesis import given, settings
from hypothesis import strategies as st
from test_benchmarks import FORMATS
from test_platforms_fixtures import CHAINS, comment, lines, skeet, toot, tweet, tweet2

import rumorfield as rf
from rumorfield.errors import InputError

EXTRAS = {
    "x-v1": tweet(4, retweeted_status=tweet(5, quoted_status=tweet(1)), label="rumor"),
    "x-v2": {"data": [tweet2(4, refers={"quoted": 2}, edit_history_tweet_ids=["1", "4"])], "meta": {"next_token": "t"}},
    "bluesky": {"thread": skeet(4, 3, replyCount=1, embed={"images": [{"alt": "a"}], "record": {"value": {}}})},
    "mastodon": toot(4, reblog=toot(5, card={"title": "t"}, media_attachments=[{"description": "d"}])),
    "reddit": comment(4, "t1_3", {"kind": "more", "data": {"parent_id": "t1_4", "children": ["5"]}}),
}
FILES = {name: {"a.jsonl": lines([*CHAINS[name], EXTRAS[name]])} for name in CHAINS}
FILES |= {name: files for name, (files, _) in FORMATS.items()}
JSON_FORMATS = [name for name in FILES if name not in ("twitter15", "rvnn")]
VALUES = st.sampled_from(
    [None, True, 0, 1, -1, 1.5, 10**17, 10**30, float("nan"), float("inf"), "", "1", "2", "t3_1", "\ud83d", "<![x", []]
) | st.sampled_from([{}, [None], [[]], ["1", "1"], {"id": "1"}, "0001-01-01T00:00:00+05:00", "9999-12-31T23:59:59Z"])
SPLICES = st.sampled_from([b"", b"\n", b"\t", b"-", b"9" * 25, b"None", b"ROOT", b'"', b"[" * 2000]) | st.binary(
    max_size=3
)


def check(files):
    with tempfile.TemporaryDirectory() as folder:
        try:
            corpus = rf.read(write_files(Path(folder), files))
        except InputError as error:
            assert folder in str(error)
        else:
            rows = np.arange(len(corpus.posts))
            assert (corpus.parent <= rows).all()
            assert (corpus.parent == rows).sum() == len(corpus) > 0


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []:
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=60)
@given(data=st.data())
def test_damaged_bytes(name, data):
    file = data.draw(st.sampled_from([file for file, text in FILES[name].items() if isinstance(text, str)]))
    content = FILES[name][file].encode()
    start = data.draw(st.integers(0, len(content)))
    end = start + data.draw(st.sampled_from([0, 1, 5, len(content)]))
    check(FILES[name] | {file: content[:start] + data.draw(SPLICES) + content[end:]})


@pytest.mark.parametrize("name", JSON_FORMATS)
@settings(max_examples=100)
@given(data=st.data())
def test_values_that_are_missing_or_of_another_kind(name, data):
    file = data.draw(st.sampled_from([file for file in FILES[name] if ".json" in file and "._" not in file]))
    records = [json.loads(line) for line in FILES[name][file].splitlines()]
    spots = list(places(records))
    holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    if data.draw(st.integers(0, 4)):
        holder[key] = data.draw(VALUES)
    else:
        del holder[key]
    check(FILES[name] | {file: lines(records)})
