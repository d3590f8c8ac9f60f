"""Where the log mentions a thing outside its own stream, so that a story need not read the whole log.

It forgets nothing, and holds nothing that the log does not.
"""

from collections.abc import Iterator
from typing import Literal

from ..events.base import Event
from ..events.conversation import ConversationEvent
from ..events.result import ResultPublished
from ..events.run import RunAccepted, RunEvent, RunStarted
from ..events.send import SendRequested
from ..events.trigger import TriggerSet
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View

Relation = Literal["in", "had sources in", "continues", "has bytes", "sends", "plans"]

view = View(
    {"mentions": "position BIGINT NOT NULL, subject TEXT NOT NULL, relation TEXT NOT NULL"},
    indexes=("INDEX mentions_by_subject ON mentions (subject, relation, position)",),
)


def made_by(event: Event) -> Iterator[tuple[str, Relation]]:
    """A run is `in` its conversation by its first event only: its stream has the others."""
    match event:
        case RunStarted() if event.source_ids:
            yield event.conversation_id, "had sources in"
        case RunAccepted() if event.continues:
            yield event.continues, "continues"
        case ResultPublished():
            yield event.sha256, "has bytes"
        case SendRequested() if event.result_id:
            yield event.result_id, "sends"
        case TriggerSet():
            yield event.trigger_id, "plans"
    conversation_id = getattr(event, "conversation_id", None)
    if conversation_id and (isinstance(event, RunAccepted) or not isinstance(event, RunEvent | ConversationEvent)):
        yield conversation_id, "in"


@view.on(Event)
def _mentioned(db: Db, event: Event, stamp: Stamp) -> None:
    for subject, relation in made_by(event):
        db.execute("INSERT INTO mentions VALUES (?, ?, ?)", (stamp.position, subject, relation))


def positions(db: Db, subject: str, relation: Relation, after: int, before: int) -> list[int]:
    query = """SELECT position FROM mentions
        WHERE subject = ? AND relation = ? AND position > ? AND position < ? ORDER BY position"""
    return [position for (position,) in db.execute(query, (subject, relation, after, before))]
