"""From what a person typed to ids in the log, those of deleted and private things included."""

import re
import unicodedata

from ...storage import log
from ...storage.database import Db
from ...wire.errors import InvalidRequest, NotFound
from .reading import name_in, read, topics_of
from .titles import with_title

_NAMED_BY = {
    "agent": ("agent.created", "agent.updated"),
    "conversation": ("conversation.created", "conversation.renamed"),
    "result": ("result.published",),
}


def stream_by_id(db: Db, prefix: str, *kinds: str) -> str | None:
    if not re.fullmatch("[0-9A-Fa-f-]+", prefix):
        return None
    query = "SELECT DISTINCT originator_id FROM events WHERE originator_id BETWEEN ? AND ? LIMIT 2"
    starts = [f"{kind}:{prefix.lower()}" for kind in kinds]
    found: list[str] = [stream for start in starts for (stream,) in db.execute(query, (start, f"{start}~")).fetchall()]
    if len(found) > 1:
        raise InvalidRequest(f"More than one id starts with {prefix!r}. Give more of it.")
    return found[0] if found else None


def ids_named(db: Db, kind: str, given: str) -> set[str]:
    """The ids of all that ever had this name, or else the one whose id starts so."""
    named = (with_title(db, read(record)) for record in log.records(db, topics=topics_of(*_NAMED_BY[kind])))
    key = _comparable(given)
    streams = {event.stream for event in named if _comparable(name_in(event) or "") == key}
    if not streams and (stream := stream_by_id(db, given, kind)):
        streams = {stream}
    if not streams:
        what = "Agent" if kind == "agent" else kind
        raise NotFound(f"The log has no {what} with the name or id {given!r}. See `turnlog audit log --type {kind}`.")
    return {stream.partition(":")[2] for stream in streams}


def results_with(db: Db, sha256: str) -> list[str]:
    published = log.records(db, topics=topics_of("result.published"))
    likely = (read(record).data for record in published if sha256.encode() in record.state)
    return [data["resultId"] for data in likely if data.get("sha256") == sha256]


def _comparable(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
