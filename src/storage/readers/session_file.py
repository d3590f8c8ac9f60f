"""A session file of any format, as lines of a transcript."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import BinaryIO, NamedTuple, TypeVar

import msgspec

from ...wire.errors import InvalidRequest
from ...wire.json_shape import TOO_WIDE, is_too_deep
from ...wire.limits import IMPORT_LINE_BYTES, MIB, NESTING_LEVELS, size_text
from ...wire.lines import json_line
from ..transcripts import pi
from .formats import READERS
from .lines import Line, lines, mended
from .reader import PREVIOUS, DamagedLine, Json, Reader, Used

T = TypeVar("T")

TELLING_LINES = 200  # a format shows within these
CHECKED_LINKS = 500_000  # past these, a wrong link is mended as in other formats, so that memory stays bounded
SHORT_FILE_BYTES, SHORT_FILE_ITEMS = 4 * MIB, 10_000  # within both, what a check has read is kept for the import

_sorted_json = msgspec.json.Encoder(order="sorted").encode


class Converted(msgspec.Struct, gc=False):
    """An entry that history can read, and its line. `given` is what the reader gave."""

    entry: pi.Entry
    line: bytes
    given: pi.Entry | Json


class Cursor(msgspec.Struct):
    """How far a file has been read: the offset and the number of its next line, and the last entry's id."""

    offset: int = 0
    number: int = 1
    leaf: str | None = None


class Checked(NamedTuple):
    """A whole file's digest. A short file comes with all of its `items`, so that it need not be read again."""

    digest: str
    reader: Reader
    cursor: Cursor
    items: list[Converted | Used] | None


class SessionFile:
    def __init__(self, file: BinaryIO, name: str) -> None:
        self.file, self.name = file, name

    def format(self) -> type[Reader] | None:
        """None if the file has no whole line yet."""
        is_blank = True
        for line in islice(lines(self.file, 0), TELLING_LINES):
            is_blank &= line.text == b""
            with suppress(*pi.UNREADABLE):
                record = msgspec.json.decode(mended(line.text or b""), type=Json)
                if kind := next((kind for kind in READERS if kind.recognises(record)), None):
                    return kind
        if is_blank:
            return None
        raise self.unknown()

    def unknown(self) -> InvalidRequest:
        self.file.seek(0)
        if (start := self.file.read(4)).startswith((b"\xff\xfe", b"\xfe\xff")):
            return InvalidRequest(f"{self.name}, line 1 is not UTF-8. Change the encoding to UTF-8 in a copy.")
        problem = ", line 1 is no session header, and no other line is of a known format" if start else " is empty"
        return InvalidRequest(f"{self.name}{problem}. Give a session file that Claude Code, Codex or Pi wrote.")

    def read(self, reader: Reader, cursor: Cursor) -> Iterator[list[Converted | Used]]:
        """What each line adds. The reader and the cursor move along."""
        for line in lines(self.file, cursor.offset):
            try:
                items = [item if isinstance(item, Used) else _converted(item, cursor) for item in _items(reader, line)]
            except DamagedLine as damage:
                if reader.is_strict:
                    raise self._damaged(cursor.number, damage) from None
                items = []
            cursor.offset, cursor.number = line.end, cursor.number + line.ended
            yield items

    def others(self, kind: type[Reader]) -> list[list[range]]:
        """Where the lines lie of each other session in this file."""
        found: dict[int, list[range]] = {}
        whose, start = partial(kind.whose, known={}), 0
        for line in lines(self.file, 0):
            with suppress(DamagedLine):
                if line.text and (other := _mending(whose, line.text)) is not None:
                    places = found.setdefault(other, [])
                    places.append(range(places.pop().start if places and places[-1].stop == start else start, line.end))
            start = line.end
        return list(found.values())

    def copy(self, places: list[range], target: BinaryIO) -> None:
        for place in places:
            for start in place[::MIB]:
                target.write(os.pread(self.file.fileno(), min(MIB, place.stop - start), start))
        target.flush()

    def check(self, reader: Reader) -> Checked:
        """Check a whole file of a strict format. The digest is the same however its lines were spaced and ended."""
        digest, ids, cursor, number = None, set[int](), Cursor(), 1
        kept: list[Converted | Used] | None = []
        for items in self.read(reader, cursor):
            if kept is not None and cursor.offset <= SHORT_FILE_BYTES and len(kept) <= SHORT_FILE_ITEMS:
                kept += items
            else:
                kept = None
            if reader.header and not digest:
                digest = hashlib.sha256(_sorted_json(reader.header))
            for item in items:
                if digest and isinstance(item, Converted):
                    digest.update(_sorted_json(item.given))
                    item.given = {}  # it takes many times the room of its line
                    if len(ids) < CHECKED_LINKS:
                        self._check_link(item.entry, ids, number)
            number = cursor.number
        return Checked(digest.hexdigest() if digest else "", reader, cursor, kept)

    def _check_link(self, entry: pi.Entry, ids: set[int], number: int) -> None:
        if hash(entry.id) in ids:
            raise self._damaged(number, DamagedLine(f"repeats the id {entry.id!r}"))
        if entry.parent_id is not None and hash(entry.parent_id) not in ids:
            problem = f"follows an entry {entry.parent_id!r} that no earlier line has"
            raise self._damaged(number, DamagedLine(problem, "Set its parentId to the id of the entry before it"))
        ids.add(hash(entry.id))

    def _damaged(self, number: int, damage: DamagedLine) -> InvalidRequest:
        return InvalidRequest(
            f"{self.name}, line {number} {damage.problem}. {damage.remedy} in a copy, and import the copy."
        )


def _items(reader: Reader, line: Line) -> list[pi.Entry | Json | Used]:
    if line.text is None:
        raise DamagedLine(f"{TOO_WIDE}, or over {size_text(IMPORT_LINE_BYTES)} outside long strings")
    return _mending(lambda text: list(reader.read(text)), line.text) if line.text else []


def _mending(read: Callable[[bytes], T], text: bytes) -> T:
    try:
        return read(text)
    except pi.UNREADABLE:
        with suppress(*pi.UNREADABLE):
            return read(mended(text))
    raise DamagedLine("cannot be read")


def _converted(given: pi.Entry | Json, cursor: Cursor) -> Converted:
    """The entry is read back from its line, so that nothing is stored which history would fail on."""
    if isinstance(given, pi.Entry) and given.parent_id == PREVIOUS:
        given = msgspec.structs.replace(given, parent_id=cursor.leaf)
    try:
        entry = pi.decode_entry(line := json_line(given))
        if isinstance(given, pi.Entry) and _may_be_deep(line) and is_too_deep(msgspec.json.decode(line)):
            raise DamagedLine("nests too deeply")
    except pi.UNREADABLE as error:
        raise DamagedLine(f"is not an entry as Pi writes them: {error}") from None
    cursor.leaf = entry.id
    return Converted(entry, line, given)


def _may_be_deep(line: bytes) -> bool:
    return line.count(b"{") + line.count(b"[") > NESTING_LEVELS
