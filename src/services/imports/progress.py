"""Finding where a file's import stands, and reading on from there in bounded batches. All of it runs in threads."""

import hashlib
import itertools
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple
from uuid import UUID, uuid4, uuid5

import msgspec
from msgspec.structs import astuple

from ...events.imports import Request, Session
from ...events.usage import Charge, plausible_tokens
from ...formats.times import LATEST_SHOWN
from ...projections import conversations, imports, usage
from ...storage.database import Db
from ...storage.readers.linking import Link
from ...storage.readers.reader import Reader, Used
from ...storage.readers.session_file import Checked, Converted, Cursor, SessionFile
from ...storage.transcripts import pi
from ...wire.errors import NothingToImport
from ...wire.limits import MIB, PATH_BYTES, TITLE_CHARACTERS
from ..conversations import native

BATCH_BYTES = 4 * MIB  # read for one transaction
BATCH_ITEMS = 10_000
TITLE_FROM_WORDS = 80
_GROUP_DIGITS, _KEY_DIGITS = 4, 20


class Head(NamedTuple):
    """What the start of a file tells."""

    kind: type[Reader]
    session: Session
    first_words: str


class Place(msgspec.Struct):
    """What is stored to go on from. `title` is the last one that the file gave."""

    cursor: Cursor
    reader: msgspec.Raw
    title: str


@dataclass
class Batch:
    """The file's bytes from `start` to `end`, and what was read. Those of a very long line follow in later batches."""

    start: int
    end: int = 0
    native: bytes = b""
    place: bytes = b""
    links: list[Link] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    first_at: int | None = None
    last_at: int | None = None
    former_title: str = ""
    is_last: bool = False


@dataclass
class Progress:
    """`conversation_id` is the one that holds the file's last bytes, and None until there is one."""

    agent_id: str
    file: SessionFile
    head: Head
    reader: Reader
    first_id: str
    conversation_id: str | None = None
    cursor: Cursor = field(default_factory=Cursor)
    kept: int = 0
    title: str = ""
    is_complete: bool = False  # known without reading on
    checked: Checked | None = None  # until the first batch has used it

    @property
    def folder(self) -> str | None:
        return (self.reader.folder or "")[:PATH_BYTES] or None


def head_of(file: SessionFile, agent_id: str) -> Head | None:
    """None if the file has no whole line yet."""
    if not (kind := file.format()):
        return None
    reader, opening, words, items = kind(), None, "", 0
    for item in itertools.chain.from_iterable(file.read(reader, Cursor())):
        if isinstance(item, Converted) and (said := item.entry.said):
            opening = opening or _hash(agent_id, reader.session_id, item.entry.timestamp, said.text)
            words = _one_line(said.text) if said.role == "user" else ""
        if words or (items := items + 1) > BATCH_ITEMS:
            break
    if not opening and not reader.header:
        raise NothingToImport(f"{file.name} has no messages yet.")
    parent_id = reader.parent(PurePath(file.name))
    own, parent = (_hash(agent_id, kind.format, one or "") for one in (reader.session_id, parent_id))
    session = Session(kind.format, own, parent if parent_id and parent != own else None, opening)
    return Head(kind, session, words[:TITLE_FROM_WORDS].strip())


def find(db: Db, agent_id: str, file: SessionFile, head: Head, again: bool) -> Progress:
    """Go on with the version of the file that this one extends. A file that was rewritten begins a new one."""
    versions = imports.versions(db, head.session)
    for parts in versions:
        last, is_usable = parts[-1], not any(part.gone for part in (parts if again else parts[-1:]))
        if is_usable and native.agrees(db, parts, file.file):
            place = msgspec.json.decode(native.require_text(db, last.place_text), type=Place)
            reader = msgspec.json.decode(place.reader, type=head.kind)
            known = (last.first_id, last.conversation_id, place.cursor, last.kept, place.title)
            return Progress(agent_id, file, head, reader, *known)
    was_erased, first_id = any(part.gone for parts in versions for part in parts), str(uuid4())
    if checked := file.check(head.kind()) if head.kind.is_strict else None:
        for attempt in itertools.count():  # an erased conversation's id is never used again
            first_id = str(uuid5(UUID(agent_id), f"{checked.digest}:{attempt}"))
            if not (origin := conversations.provenance(db, first_id)):
                break
            if not origin.erased and not any(part.gone for part in imports.parts_with(db, first_id)):
                return Progress(agent_id, file, head, head.kind(), first_id, first_id, is_complete=True)
            was_erased = True
    if was_erased and not again:
        raise erased(file.name)
    return Progress(agent_id, file, head, head.kind(), first_id, checked=checked)


def erased(name: str) -> NothingToImport:
    return NothingToImport(f"The conversation of {name} was erased. To bring it back, import it with --again.")


def next_batch(db: Db, progress: Progress) -> Batch | None:
    if progress.is_complete:
        return None
    batch = Batch(progress.kept)
    is_at_end = progress.cursor.offset == progress.kept and _read(db, progress, batch)
    cursor, descriptor = progress.cursor, progress.file.file.fileno()
    if not (piece := os.pread(descriptor, min(cursor.offset - batch.start, 2 * BATCH_BYTES), batch.start)):
        return None
    batch.end = progress.kept = batch.start + len(piece)
    batch.is_last = is_at_end and batch.end == cursor.offset
    batch.former_title, progress.title = progress.title, _title(progress)
    batch.native = native.packed(piece)
    batch.place = msgspec.json.encode(Place(cursor, msgspec.Raw(msgspec.json.encode(progress.reader)), progress.title))
    return batch


def _read(db: Db, progress: Progress, batch: Batch) -> bool:
    """Fill the batch, and say whether the file ended first."""
    used: dict[str, Request] = {}
    times: list[str] = []
    leaf, size, is_at_end = progress.cursor.leaf, 0, True
    for items in _unread(progress):
        for item in items:
            if isinstance(item, Used):
                request = _request(item)
                if request.key not in used or request.charge.tokens > used[request.key].charge.tokens:
                    used[request.key] = request
                continue
            entry = item.entry
            batch.links.append(
                Link(entry.id, entry.parent_id, entry.parent_id == leaf, entry.type == "compaction", item.line)
            )
            leaf, size = entry.id, size + len(item.line)
            times.append(entry.timestamp)
        if max(size, progress.cursor.offset - batch.start) > BATCH_BYTES or len(batch.links) + len(used) > BATCH_ITEMS:
            is_at_end = False
            break
    batch.first_at, batch.last_at = _first_time(times), _first_time(reversed(times))
    if (header := progress.reader.header) and not batch.start:
        batch.first_at = _first_time([str(header.get("timestamp"))]) or batch.first_at
    batch.requests = usage.counting_more(db, progress.agent_id, used.values())
    return is_at_end


def _unread(progress: Progress) -> Iterable[list[Converted | Used]]:
    checked, progress.checked = progress.checked, None
    if checked and checked.items is not None:
        progress.reader, progress.cursor = checked.reader, checked.cursor
        return [checked.items]
    return progress.file.read(progress.reader, progress.cursor)


def _request(used: Used) -> Request:
    model, *counts, cost = astuple(used.charge)
    given, made, read, written = map(plausible_tokens, counts)
    key = _digits(used.group, _GROUP_DIGITS) + _digits(used.key, _KEY_DIGITS)
    return Request(key, _time(used.at) or 0, Charge(_one_line(model), given, made, read, written, cost))


def _digits(text: str, count: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:count]


def _first_time(timestamps: Iterable[str]) -> int | None:
    return next(filter(None, (_time(pi.milliseconds(one)) for one in timestamps)), None)


def _time(at: int) -> int | None:
    return at if 0 < at < LATEST_SHOWN else None


def _title(progress: Progress) -> str:
    words = "" if progress.reader.header else progress.head.first_words  # Pi's are called after their file
    return (
        _one_line(progress.reader.title)
        or progress.title
        or words
        or _one_line(PurePath(progress.file.name).stem)
        or "Imported"
    )


def _one_line(text: str | None) -> str:
    start = (text or "").lstrip()[: 4 * TITLE_CHARACTERS]
    if not start.isprintable():
        start = "".join(c if c.isprintable() else " " for c in start)
    return " ".join(start.split())[:TITLE_CHARACTERS].strip()


def _hash(*parts: str | None) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()
