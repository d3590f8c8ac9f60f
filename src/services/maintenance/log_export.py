"""The log as JSON Lines. Each line carries the stored bytes, so that its hash can be checked anywhere.

With content, the lines of the pieces that an event cites come before it.
"""

import codecs
from collections.abc import Iterator
from typing import IO

import msgspec

from ...events.catalog import topic_of, type_of
from ...events.conversation_v1 import ConversationCreatedV1, ConversationRenamedV1
from ...storage import chain, log
from ...storage.database import Db
from ...storage.home import Home
from ...storage.log import GENESIS_HASH, Payload, Record
from ...wire.base import Count, Wire
from ...wire.checks import Damage, LogHead
from ...wire.errors import Damaged, InvalidRequest
from ...wire.limits import MIB
from ...wire.lines import json_line
from ...wire.proofs import Checkpoint
from ..progress import EVENTS_AT_ONCE, Progress, quietly, reporting
from ..signing import checkpoints, keys
from . import cited_log, content_lines
from .snapshot import connected

LINE_BYTES = 16 * MIB
PAGE_EVENTS = 1000
_GZIP = b"\x1f\x8b"


class Line(Wire, frozen=True):
    """`type`, `at`, `actor` and `data` repeat, for readers, what `topic` and `stored` say."""

    position: Count
    stream: str
    version: Count
    type: str
    at: int
    actor: str
    data: msgspec.Raw
    hash: str
    previous: str
    topic: str
    stored: str


class _Mark(msgspec.Struct):
    """Only a line of content has this field."""

    content: str | None = None


_decode_mark = msgspec.json.Decoder(_Mark).decode
_decode_payload = msgspec.json.Decoder(Payload[msgspec.Raw]).decode
_decode_line = msgspec.json.Decoder(Line).decode


def lines(db: Db, after: int = 0) -> Iterator[bytes]:
    """Read in pages, so that a slow consumer holds nothing open. A broken chain is written whole, and then raises."""
    previous, end, broken = log.hash_at(db, after), log.head(db)[0], None
    while after < end and (page := list(log.records(db, after, min(PAGE_EVENTS, end - after)))):
        broken = broken or next(chain.faults(page, after, previous), None)
        for record in page:
            try:
                yield json_line(_line(record, previous))
            except ValueError:
                raise Damaged(f"Event {record.position} cannot be read. Run `turnlog verify`.") from None
            after, previous = record.position, record.hash
    if broken:
        raise Damaged(f"{' '.join(broken)}, so this export cannot be restored. Run `turnlog verify`.")


def export(home: Home, after: int, *, content: bool, progress: Progress = quietly) -> Iterator[bytes]:
    """A wrong `after` is refused at once. Damage is left out, and raises after the last line."""
    with connected(home) as db:
        last, previous = log.head(db)[0], log.hash_at(db, after)
    if after > last:
        raise InvalidRequest(f"The log ends at event {last}, before --after {after}. Check the number and the home.")
    return _with_content(home, after, previous, last, progress) if content else _bare(home, after, last, progress)


def holds_titles(db: Db, after: int) -> bool:
    """Events of format 1 hold titles, those of erased conversations too. The API hides these, and an export cannot."""
    topics = [topic_of(ConversationCreatedV1), topic_of(ConversationRenamedV1)]
    return bool(list(log.records(db, after, 1, topics=topics)))


def _bare(home: Home, after: int, last: int, progress: Progress) -> Iterator[bytes]:
    with connected(home) as db:
        yield from reporting(lines(db, after), progress, "Writing events", last - after, EVENTS_AT_ONCE)


def _with_content(home: Home, after: int, previous: str, last: int, progress: Progress) -> Iterator[bytes]:
    damaged: dict[str, None] = {}
    for part in cited_log.read(home, after):
        if isinstance(part, Record):
            yield json_line(_line(part, previous))
            previous = part.hash
            progress("Writing events", min(part.position, last) - after, last - after)
        elif isinstance(part, Damage):
            damaged[part.thing] = None
        else:
            yield from content_lines.lines(part)
    if damaged:
        others = f", and so are {len(damaged) - 1:,} more" if len(damaged) > 1 else ""
        raise Damaged(f"{next(iter(damaged))} is damaged{others}. The export has all the rest. Run `turnlog verify`.")


def read(file: IO[bytes], name: str, *, whole: bool) -> Iterator[Record]:
    return (part for part in parts(file, name, whole=whole) if isinstance(part, Record))


def parts(file: IO[bytes], name: str, *, whole: bool) -> Iterator[Record | bytearray]:
    """Events, each checked against the one before, and pieces of content. Unless `whole`, it may start anywhere."""
    last: LogHead | None = LogHead(0, GENESIS_HASH) if whole else None
    joiner, awaits_event = content_lines.Joiner(), False
    for number, text in enumerate(iter(lambda: file.readline(LINE_BYTES), b""), 1):
        if text.startswith(_GZIP):
            raise Damaged(f"{name} is compressed. Unpack it, or if it is a backup use `turnlog backup restore`.")
        if not (text := text.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        try:
            line = _decoded(text)
        except (ValueError, RecursionError) as error:
            raise Damaged(f"{name}, line {number} is not an exported event in UTF-8: {error}.") from None
        try:
            if isinstance(line, Line):
                joiner.require_ended()
                yield _record(line, last)
                last, awaits_event = LogHead(line.position, line.hash), False
                continue
            awaits_event = True
            if (piece := joiner.add(line)) is not None:
                yield piece
        except (ValueError, RecursionError) as error:
            raise Damaged(f"{name}, line {number}: {error}.") from None
    if awaits_event:
        raise Damaged(f"{name} is cut short: it ends with content, and lacks the event that cites it.")


def _decoded(text: bytes) -> Line | content_lines.ContentLine:
    try:
        return _decode_line(text)
    except msgspec.ValidationError:
        if _decode_mark(text).content is None:
            raise
        return content_lines.decode(text)


def _record(line: Line, last: LogHead | None) -> Record:
    record = Record(line.position, line.stream, line.version, line.topic, line.stored.encode(), line.hash)
    last = last or LogHead(max(line.position - 1, 0), line.previous if line.position > 1 else GENESIS_HASH)
    for thing, problem in chain.faults([record], last.position, last.hash):
        raise ValueError(f"{thing} {problem}")
    if line != (own := _line(record, last.hash)) and _plain(line) != _plain(own):
        raise ValueError(f"event {line.position} was edited, and differs from its `stored`")
    return record


def check(file: IO[bytes], name: str, expect: Checkpoint | str | None) -> tuple[int, LogHead]:
    """The first position and the head of an export that is whole, and holds a checkpoint or the start of a hash."""
    first, last, found, key = None, None, None, None
    for last in read(file, name, whole=False):
        first = first or last.position
        if isinstance(expect, Checkpoint) and last.position <= expect.position:
            found, key = last.hash, keys.named_by(last) or key
        elif isinstance(expect, str) and last.hash.startswith(expect):
            found = last.hash
    if first is None or last is None:
        raise Damaged(f"{name} holds no events.")
    if isinstance(expect, Checkpoint):
        if first > expect.position:
            raise Damaged(f"{name} starts after the checkpoint's event {expect.position:,}. Export from earlier on.")
        if problem := checkpoints.problem(expect, last.position, found, key, from_start=first == 1):
            raise Damaged(f"{name} {problem}.")
    elif expect and not found:
        raise Damaged(f"{name} has no event with the hash {expect}. It is cut short, or of another log.")
    return first, LogHead(last.position, last.hash)


def _line(record: Record, previous: str) -> Line:
    position, stream, version, topic, state, digest = record
    payload = _decode_payload(state)
    readable = (type_of(topic), payload.at, payload.actor, payload.data)
    return Line(position, stream, version, *readable, digest, previous, topic, state.decode())


def _plain(line: Line) -> object:
    """For comparing values, whatever their spacing and escapes."""
    return msgspec.json.decode(msgspec.json.encode(line))
