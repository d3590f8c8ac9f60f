"""The events of a range, with the content that they cite. It costs what the range holds, however large the home is."""

import hashlib
from collections import deque
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, get_args, get_type_hints

from ...events.base import Event, Span, TextId, Value
from ...events.result import ResultPublished
from ...projections import conversations, projector, results, spans
from ...storage import blobs, chain, erasure_lock, log, texts
from ...storage.database import Db, transaction
from ...storage.home import Home
from ...storage.log import Record
from ...wire.checks import Damage
from ...wire.errors import ConversationUnavailable, Damaged
from ...wire.limits import MIB
from ..conversations import history
from . import contents
from .contents import Citation
from .snapshot import connected, replay

PAGE_EVENTS = 500
SNAPSHOT_BYTES = 4 * MIB


class Piece(NamedTuple):
    citation: Citation
    data: bytes


def read(home: Home, after: int = 0) -> Iterator[Record | Piece | Damage]:
    """Each event after a position, preceded by what it cites and is still kept. So it may be cut after any event.

    It holds no snapshot while the caller works, so a slow caller never delays an erasure. If something is erased
    meanwhile, it goes on to the event that did so.
    """
    with connected(home) as db:
        if not projector.are_current(db):
            with transaction(db):
                replay(db)
        end = log.head(db)[0]
        while after < end and (page := _page(db, after, end)):
            waiting: list[Record | Citation] = []
            for record in reversed(page):
                waiting.append(record)
                waiting += reversed(citations(record))
            while waiting:
                with erasure_lock.shared(home.root), transaction(db):
                    head, (ready, skipped) = log.head(db)[0], _take(db, home, waiting)
                end = head if skipped else end
                while ready:  # so that a large piece is not kept in memory once it is given out
                    yield ready.popleft()
            after = page[-1].position


def citations(record: Record) -> list[Citation]:
    try:
        event: Event = log.DECODERS[record.topic](record.state).data
    except ValueError:
        raise Damaged(f"Event {record.position} cannot be read. Run `turnlog verify`.") from None
    if isinstance(event, ResultPublished):
        return [Citation("result", event.result_id, event.sha256)]
    return list(dict.fromkeys(_cited_in(event, getattr(event, "conversation_id", ""))))


def is_kept(db: Db, citation: Citation) -> bool:
    if citation.kind == "text":
        return texts.exists(db, citation.id)
    if citation.kind == "result":
        return results.is_stored(db, citation.id)
    return spans.has(db, citation.id, _span(citation))


def _page(db: Db, after: int, end: int) -> list[Record]:
    records = log.records(db, after, min(PAGE_EVENTS, end - after))
    return list(chain.checked(records, after, log.hash_at(db, after)))


def _take(db: Db, home: Home, waiting: list[Record | Citation]) -> tuple[deque[Record | Piece | Damage], bool]:
    """As much from the end of `waiting` as one snapshot should read, and whether any of it was erased."""
    ready: deque[Record | Piece | Damage] = deque()
    size, skipped = 0, False
    # An event goes with its last piece, so the caller has let go of that before the next is read.
    while waiting and (size < SNAPSHOT_BYTES or isinstance(waiting[-1], Record)):
        if isinstance(part := waiting.pop(), Record):
            ready.append(part)
        elif not is_kept(db, part):
            skipped = True
        elif (data := _bytes(db, home, part)) is not None:
            ready.append(Piece(part, data))
            size += len(data)
        elif not contents.is_given_up(db, home, part.kind, part.id):
            ready.append(Damage(part.thing, "is damaged", "Run `turnlog verify`."))
    return ready, skipped


def _bytes(db: Db, home: Home, citation: Citation) -> bytes | None:
    if citation.kind == "lines":
        try:
            with history.unchecked(db, home, conversations.agent_of(db, citation.id), citation.id) as transcript:
                return transcript.read(_span(citation))
        except ConversationUnavailable:
            return None
    data = texts.get_salted(db, citation.id) if citation.kind == "text" else blobs.whole(db, citation.id)
    return data if hashlib.sha256(data or b"").hexdigest() == citation.sha256 else None


def _span(citation: Citation) -> Span:
    return Span(citation.start, citation.end, citation.sha256)


def _cited_in(value: object, conversation_id: str) -> Iterator[Citation]:
    if isinstance(value, Span):
        yield Citation("lines", conversation_id, value.sha256, value.start, value.end)
    elif isinstance(value, tuple):
        for one in value:
            yield from _cited_in(one, conversation_id)
    elif isinstance(value, Value):
        for name in value.__struct_fields__:
            field = getattr(value, name)
            if not isinstance(field, str):
                yield from _cited_in(field, conversation_id)
            elif name in _text_fields(type(value)):
                yield Citation("text", field, field)


@cache
def _text_fields(kind: type) -> set[str]:
    hints = get_type_hints(kind, include_extras=True)
    return {name for name, hint in hints.items() if TextId in (hint, *get_args(hint))}
