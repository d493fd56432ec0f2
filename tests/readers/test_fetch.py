import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import platformdirs
import pytest
from helpers import write_files
from test_benchmarks import FORMATS
from test_links import loopback

import rumorfield as rf
from rumorfield.errors import InputError
from rumorfield.readers import fetch

TWITTER = {
    f"acl/twitter{year}/{name[2:]}": text.replace("unverified", label)
    for name, text in FORMATS["twitter15"][0].items()
    for year, label in ((15, "true"), (16, "false"))
}
ARCHIVES = {
    "pheme.tar.gz": ("gztar", FORMATS["pheme-veracity"][0]),
    "rumdetect2017.zip": ("zip", TWITTER),
    "rumdect.zip": ("zip", FORMATS["weibo-full"][0] | {"Twitter.txt": "eid:E1\tlabel:0\t1 2\n"}),
}


@pytest.fixture(autouse=True)
def publisher(monkeypatch, tmp_path):
    """Every address leads to the loopback server, through a redirect as the real ones do."""
    served = {
        f"/files/{name}": Path(shutil.make_archive(tmp_path / name, kind, write_files(tmp_path / name, files)))
        for name, (kind, files) in ARCHIVES.items()
    }
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path / "cache" / name)
    monkeypatch.chdir(tmp_path)
    with loopback(monkeypatch) as site:
        site.answer = lambda path, _: (
            (200, served[path].read_bytes()) if path in served else (302, b"", {"Location": f"/files{path}"})
        )
        for name, source in fetch.PUBLISHED.items():
            checksum = (
                source.checksum and "md5:" + hashlib.md5(served[f"/files/{source.file}"].read_bytes()).hexdigest()
            )
            monkeypatch.setitem(
                fetch.PUBLISHED, name, replace(source, url=f"{site.url}/{source.file}", checksum=checksum)
            )
        yield site


@pytest.mark.parametrize(
    ("name", "label"), [("pheme", "false"), ("twitter15", "true"), ("twitter16", "false"), ("weibo", "non-rumor")]
)
def test_a_name_is_data_once_it_is_fetched(cli, publisher, name, label):
    assert f"Run: rumorfield fetch {name}" in cli("inspect", name, status=2).err
    printed = cli("fetch", name)
    assert fetch.PUBLISHED[name].credit in printed.err
    assert fetch.PUBLISHED[name].terms in printed.err
    assert Path(printed.out.strip()).is_file()
    assert rf.read(name).labels.to_list() == [label]
    cli("fetch", name)
    assert len(publisher.requests) == 2


def test_a_path_of_that_name_wins(cli, tmp_path):
    cli("fetch", "pheme")
    write_files(tmp_path / "pheme", FORMATS["pheme"][0])
    assert rf.read("pheme").labels.to_list() == ["rumor"]


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [
        ("weibo", (404, b""), "404"),
        ("weibo", (200, b"<html>This link was removed.</html>"), "not an archive"),
        ("weibo", (200, b"PK", {"Content-Length": 99}), "Cannot download"),
        ("pheme", (200, b"PK\x05\x06" + bytes(18)), "published checksum"),
        ("pheme", (200, bytes(2000)), "limit of 1,000 bytes"),
        ("phene", None, "Did you mean 'pheme'"),
    ],
)
def test_a_failed_download_leaves_nothing(publisher, monkeypatch, tmp_path, name, answer, message):
    monkeypatch.setattr(fetch, "MAX_DOWNLOAD_BYTES", 1000)
    publisher.answer = lambda *_: answer
    with pytest.raises(InputError, match=message):
        fetch.download(name)
    assert not list(tmp_path.glob("cache/*/*"))
