"""Putting titles back into the events that only cite them, and taking them out of those of an erased conversation."""

from msgspec.structs import replace

from ...events.agent import AgentDeleted
from ...events.catalog import topic_of
from ...events.conversation import UNREADABLE_TITLE, ConversationCreated, ConversationRenamed, default_title
from ...events.erasure import ConversationPurged
from ...storage import log, texts
from ...storage.database import Db
from ...wire.events import LoggedEvent

ERASED_TITLE = "(erased title)"

_ERASERS = [topic_of(ConversationPurged), topic_of(AgentDeleted)]


def with_title(db: Db, event: LoggedEvent) -> LoggedEvent:
    """An event as readers get it: whatever its schema, one that names a conversation has `title` and `titleErased`."""
    if event.type not in (ConversationCreated.type, ConversationRenamed.type):
        return event
    title, is_erased = _title(db, event)
    data = event.data | {"title": title, "titleErased": is_erased}
    if isinstance(request := data.get("request"), dict):
        data["request"] = request | {"title": title if request.get("titled") or request.get("title") else None}
    return replace(event, data=data)


def _title(db: Db, event: LoggedEvent) -> tuple[str, bool]:
    match event.data:
        case {"titleId": None, "number": int(number)}:
            return default_title(number), False
        case {"titleId": str(text_id)} if title := texts.get_str(db, text_id):
            return title, False
        case _ if _is_erased(db, event):
            return ERASED_TITLE, True
        case {"title": str(title)}:
            return title, False
    return UNREADABLE_TITLE, False


def _is_erased(db: Db, event: LoggedEvent) -> bool:
    streams = (event.stream, f"agent:{event.data.get('agentId')}")
    return any(list(log.records(db, stream=stream, topics=_ERASERS)) for stream in streams)
