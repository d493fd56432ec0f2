import gzip
import io
import shutil
import tarfile

import polars as pl
import pytest
from helpers import write_files

import rumorfield as rf
from rumorfield.corpus import limits
from rumorfield.errors import InputError

POSTS = "id,text\n" + "".join(f"{row},{'again ' * 50}\n" for row in range(100))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.parametrize(
    ("lowered", "message"),
    [
        ({"FILE_BYTES": 1000}, "1,000 bytes for one file"),
        ({"ARCHIVE_BYTES": 40_000}, "limit of 40,000 bytes"),
        ({"ARCHIVE_MEMBERS": 1}, "limit of 1 files"),
        ({"EXPANSION": 2, "EXPANSION_FROM_BYTES": 0}, "2 times its size"),
    ],
)
def test_archives_over_a_limit_are_refused(tmp_path, monkeypatch, kind, lowered, message):
    archive = shutil.make_archive(
        tmp_path / "all", kind, write_files(tmp_path / "in", {"a.csv": POSTS, "b.csv": POSTS})
    )
    assert len(rf.read(archive)) == 100
    for name, value in lowered.items():
        monkeypatch.setattr(limits, name, value)
    with pytest.raises(InputError, match=message):
        rf.read(archive)


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "posts.csv", "wb") as file:
        file.write(POSTS.encode())
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="4 GiB for one file"):
        rf.read(tmp_path / "posts.csv")


@pytest.mark.parametrize("name", ["posts.csv.gz", "posts.xlsx"])
def test_packed_tables_count_unpacked(tmp_path, monkeypatch, name):
    write_files(tmp_path, {"posts.csv.gz": gzip.compress(POSTS.encode())})
    pl.read_csv(POSTS.encode()).write_excel(tmp_path / "posts.xlsx")
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to over the limit"):
        rf.read(tmp_path / name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a":' * 60 + "1" + "}" * 60, "nested over the limit"),
        ("[" * 100_000, "nested over the limit"),
        ("id,text\nlong," + "a" * (limits.TEXT_CHARACTERS + 1), "post 'long' is over the limit"),
        (gzip.compress(POSTS.encode())[:-20], "cut short"),
        (gzip.compress(gzip.compress(POSTS.encode())), "neither text nor"),
    ],
    ids=["objects", "lists", "text", "cut short", "packed twice"],
)
def test_content_over_a_limit_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        rf.read(write_files(tmp_path, {"posts": content}) / "posts")


def test_members_never_land_outside(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    with tarfile.open("all.tar", "w") as archive:
        for name in ("posts.csv", "../outside.csv", str(tmp_path / "absolute.csv")):
            member = tarfile.TarInfo(name)
            member.size = len(POSTS)
            archive.addfile(member, io.BytesIO(POSTS.encode()))
    assert len(rf.read("all.tar")) == 100
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["all.tar", "work"]
