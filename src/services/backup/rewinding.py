"""Taking a home that is being restored back to an earlier event."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ...events.catalog import topic_of
from ...events.team import TeamCreated
from ...projections import projector, results, spans
from ...storage import blobs, log, texts
from ...storage.database import Db
from ...storage.home import Home
from ...wire.errors import InvalidRequest
from ..audit import state
from ..moments import Moment
from ..progress import Progress


def position_of(db: Db, until: Moment | None, progress: Progress) -> int:
    if position := state.position_at(db, until, progress):
        return position
    raise InvalidRequest("--until is before the first event, so there would be nothing to restore. Give a later one.")


def teams_made_after(db: Db, position: int) -> set[str]:
    records = log.records(db, position, topics=[topic_of(TeamCreated)])
    made: list[TeamCreated] = [log.DECODERS[record.topic](record.state).data for record in records]
    return {event.team_id for event in made}


@contextmanager
def back_to(db: Db, home: Home, position: int) -> Iterator[None]:
    """Cut the log, let the block replay it, and then drop the content that only the later events cited."""
    text_ids, result_ids = set(projector.cited_texts(db)), [result.id for result in results.stored(db)]
    db.execute("DELETE FROM events WHERE position > ?", (position,))
    yield
    for text_id in text_ids.difference(projector.cited_texts(db)):
        texts.erase(db, text_id)
    for result_id in result_ids:
        if not results.is_stored(db, result_id):
            blobs.erase(db, result_id)
    for path in list(home.agents.glob("*/sessions/*")):
        if not (end := spans.committed(db, path.stem)):
            path.unlink()
        elif end < path.stat().st_size:
            os.truncate(path, end)
