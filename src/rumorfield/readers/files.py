"""A file, a folder, a tar or a zip archive, seen as named files. Nothing is unpacked under its own name."""

import lzma
import os
import tarfile
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

import orjson

from rumorfield.errors import InputError, first_line
from rumorfield.progress import track

T = TypeVar("T")

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError, OSError)


@dataclass(frozen=True)
class Files:
    """`contents` maps each name, with forward slashes, to a call that gives its first n bytes (-1: all)."""

    path: Path
    contents: dict[str, Callable[[int], bytes]]
    is_single: bool = False

    def where(self, name: str) -> str:
        return str(self.path if self.is_single else self.path / name)

    def read(self, name: str, size: int = -1) -> bytes:
        return self.contents[name](size)

    def text(self, name: str) -> str:
        return decode(self.read(name), self.where(name))

    def json(self, name: str) -> Any:
        try:
            return orjson.loads(self.read(name).removeprefix(b"\xef\xbb\xbf"))
        except orjson.JSONDecodeError as error:
            raise InputError(
                f"{self.where(name)}, line {error.lineno}: not valid JSON ({error.msg}). "
                "If the file was cut short, copy it again."
            ) from None

    def map(self, parse: Callable[[str], T], names: Sequence[str]) -> list[T]:
        """Parse on every core, which pays where `parse` releases the GIL."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(track(pool.map(parse, names), "Reading", len(names)))


def decode(content: bytes, where: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{where}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None


@contextmanager
def open_files(path: Path) -> Iterator[Files]:
    if path.is_dir():
        found = (os.path.join(folder, name) for folder, _, names in os.walk(path, followlinks=False) for name in names)
        start = len(os.path.join(path, ""))
        yield _listed(path, {file[start:].replace(os.sep, "/"): partial(_read_file, file) for file in found})
    elif _read_file(path, 4) == b"PK\x03\x04":
        with _reporting_damage(path):
            archive = zipfile.ZipFile(path)
        with archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            yield _listed(path, {item.filename: partial(_read_member, archive, item) for item in members})
    elif _is_tar(path):
        with tempfile.TemporaryFile() as spool:
            yield _listed(path, _spool_tar(path, spool))
    else:
        yield Files(path, {path.name: partial(_read_file, path)}, is_single=True)


def _listed(path: Path, contents: dict[str, Callable[[int], bytes]]) -> Files:
    """Sorted, and without the hidden files that macOS and version control leave."""
    named = {name.removeprefix("./"): read for name, read in contents.items()}
    visible = (name for name in named if "/." not in f"/{name}" and "__MACOSX/" not in name)
    return Files(path, {name: named[name] for name in sorted(visible)})


def _read_file(path: str | Path, size: int) -> bytes:
    with open(path, "rb") as file:
        return file.read(size)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, size: int) -> bytes:
    with _reporting_damage(Path(archive.filename or "")), archive.open(member) as file:
        return file.read(size)


def _is_tar(path: Path) -> bool:
    with _reporting_damage(path):
        return tarfile.is_tarfile(path)


def _spool_tar(path: Path, spool: IO[bytes]) -> dict[str, Callable[[int], bytes]]:
    """A compressed tar reads only from the front, so its members go end to end into one scratch file."""
    lock = threading.Lock()

    def read(start: int, length: int, size: int) -> bytes:
        with lock:
            spool.seek(start)
            return spool.read(length if size < 0 else min(size, length))

    contents: dict[str, Callable[[int], bytes]] = {}
    with _reporting_damage(path), tarfile.open(path) as archive:
        for member in track(archive, f"Unpacking {path.name}"):
            if member.isfile() and (file := archive.extractfile(member)):
                contents[member.name] = partial(read, spool.tell(), member.size)
                spool.writelines(iter(partial(file.read, 1 << 24), b""))
        # tarfile stops quietly at a missing or garbled header; a whole archive ends in zeros.
        ending = archive.fileobj.read(1 << 24) if archive.fileobj else b""
        if not ending or ending.strip(b"\0"):
            raise EOFError("it ends early")
    return contents


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, RuntimeError) as error:  # zipfile's word for a password or an unknown method
        raise InputError(
            f"{path} cannot be unpacked ({first_line(error)}). If it was cut short, copy or download it again."
        ) from None
