"""Files of saved API responses: one JSON value, or many in a row."""

import codecs
import json
import logging
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rumorfield.errors import InputError, first_line
from rumorfield.progress import track
from rumorfield.readers.base import Found, Options, Reader, Reading
from rumorfield.readers.files import Files
from rumorfield.readers.platforms.post import MISSHAPEN
from rumorfield.readers.platforms.threads import Threads

Gather = Callable[[Iterable[Any]], Threads]

_HEAD = 1 << 16
_VALUE = re.compile(r"\S")
# A pasted comment or code fence is an error to name, and must not pass the file on as a table.
_JSON_START = re.compile(r"(?:(?:#|//|```).*\n\s*)*[{\[]")


def export_reader(platform: str, marks: list[list[str]], gather: Gather) -> Reader:
    """A file is the platform's if its start matches every pattern of one list in `marks`."""

    def recognizes(files: Files, name: str) -> bool:
        start = files.read(name, _HEAD)
        head = start.decode(json.detect_encoding(start), "replace").lstrip()
        is_json = bool(_JSON_START.match(head))
        return is_json and any(all(re.search(mark, head) for mark in group) for group in marks)

    def find(files: Files) -> list[Found]:
        names = [name for name in files.contents if recognizes(files, name)]
        folders = [posixpath.dirname(name).lstrip("/") for name in names]
        return [Found(posixpath.commonpath(folders), names)] if names else []

    def read(files: Files, found: Found, options: Options) -> Reading:
        records = _Records(files, found.members)
        try:
            threads = gather(records)
        except InputError:
            raise
        except (*MISSHAPEN, RecursionError) as error:
            raise InputError(
                f"{records.where()}: not laid out as {platform} sends it ({describe(error)}). "
                "Save the response unchanged, or read the file as a table with --format table."
            ) from None
        if others := sorted(set(files.contents) - set(found.members)):
            logging.getLogger("rumorfield").warning(
                f"Left out {len(others):,} files that are not from {platform}, such as {files.where(others[0])}."
            )
        threads.repairs += records.repairs + Counter(other_file=len(others))
        return threads.reading()

    return Reader(find, read)


def key(*names: str) -> str:
    """A pattern for any of these JSON keys. In a post's text the quotes are escaped, so it does not match."""
    return rf'"(?:{"|".join(names)})"\s*:\s*'


def describe(error: BaseException) -> str:
    return f"no {first_line(error)}" if isinstance(error, KeyError) else first_line(error)


def _is_cut_last_line(rest: str, stop: int, reason: str) -> bool:
    runs_out = reason.startswith(("Unterminated", "Invalid control")) or not re.search(r"[}\]]", rest[stop:])
    return runs_out and rest[0] in "{[" and "\n" not in rest.rstrip()


class _Records:
    """The files' JSON values, with lists opened, and the place that reading has reached."""

    def __init__(self, files: Files, names: list[str]) -> None:
        self.files, self.names = files, names
        self.name, self.text, self.start = names[0], "", 0
        self.item: int | None = None
        self.repairs: Counter[str] = Counter()

    def where(self, position: int | None = None) -> str:
        line = self.text.count("\n", 0, self.start if position is None else position) + 1
        return f"{self.files.where(self.name)}, line {line}" + (f", item {self.item}" if self.item else "")

    def __iter__(self) -> Iterator[Any]:
        for name in track(self.names, "Reading"):
            self.name, self.text, self.start = name, self._decoded(name), 0
            for value in self._values():
                if isinstance(value, list):
                    for item, record in enumerate(value, 1):
                        self.item = item
                        yield record
                    self.item = None
                else:
                    yield value

    def _decoded(self, name: str) -> str:
        content = self.files.read(name)
        encoding = json.detect_encoding(content)
        # Not final: a stream may have been stopped in the middle of a character.
        decoder = codecs.getincrementaldecoder(encoding)()
        try:
            return decoder.decode(content)
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise InputError(f"{self.files.where(name)}, line {line}: not UTF-8 text. Save it as UTF-8.") from None

    def _values(self) -> Iterator[Any]:
        decoder, end = json.JSONDecoder(), 0
        while following := _VALUE.search(self.text, end):
            self.start = following.start()
            try:
                value, end = decoder.raw_decode(self.text, self.start)
            except json.JSONDecodeError as error:
                if not (end and _is_cut_last_line(self.text[self.start :], error.pos - self.start, error.msg)):
                    raise InputError(
                        f"{self.where(error.pos)}: not valid JSON ({error.msg}). "
                        "Correct the line or, if the file was cut short, copy it again."
                    ) from None
                logging.getLogger("rumorfield").warning(f"{self.where()} is cut short and was left out.")
                self.repairs["truncated_line"] += 1
                return
            yield value
