"""The log as JSON Lines. Each line carries the stored bytes, so that its hash can be checked anywhere."""

import codecs
from collections.abc import Iterator
from typing import IO

import msgspec

from ...events.catalog import type_of
from ...storage import chain, log
from ...storage.database import Db
from ...storage.log import GENESIS_HASH, Payload, Record
from ...wire.base import Count, Wire
from ...wire.checks import LogHead
from ...wire.errors import Damaged
from ...wire.limits import MIB
from ...wire.lines import json_line
from ...wire.proofs import Checkpoint
from ..signing import checkpoints, keys

LINE_BYTES = 16 * MIB
PAGE_EVENTS = 1000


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


def read(file: IO[bytes], name: str, *, whole: bool) -> Iterator[Record]:
    """The events of an export, each checked against the one before. Unless `whole`, it may start anywhere."""
    last: LogHead | None = LogHead(0, GENESIS_HASH) if whole else None
    for number, text in enumerate(iter(lambda: file.readline(LINE_BYTES), b""), 1):
        if not (text := text.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        try:
            line = _decode_line(text)
            record = Record(line.position, line.stream, line.version, line.topic, line.stored.encode(), line.hash)
            last = last or LogHead(line.position - 1, line.previous if line.position > 1 else GENESIS_HASH)
            for thing, problem in chain.faults([record], last.position, last.hash):
                raise Damaged(f"{name}, line {number}: {thing} {problem}.")
            if line != (own := _line(record, last.hash)) and _plain(line) != _plain(own):
                raise Damaged(
                    f"{name}, line {number}: event {line.position} was edited, and differs from its `stored`."
                )
        except (ValueError, RecursionError) as error:
            raise Damaged(f"{name}, line {number} is not an exported event in UTF-8: {error}.") from None
        last = LogHead(line.position, line.hash)
        yield record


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
