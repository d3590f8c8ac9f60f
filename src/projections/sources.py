"""The sources."""

from msgspec.structs import replace

from ..events.agent import AgentDeleted
from ..events.source import SourceAdded, SourceRemoved
from ..storage.database import Db
from ..storage.home import Home
from ..storage.log import Stamp
from ..wire.errors import NotFound
from ..wire.sources import Source
from .view import View, matching

view = View(
    {
        "sources": """position INTEGER PRIMARY KEY, source_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            name TEXT NOT NULL, kind TEXT NOT NULL, path TEXT, url_env TEXT, created_at BIGINT NOT NULL"""
    }
)


@view.on(SourceAdded)
def _added(db: Db, event: SourceAdded, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (stamp.position, event.source_id, event.agent_id, event.name, event.kind, event.path, event.url_env, stamp.at),
    )


view.delete_on(SourceRemoved, "source_id", "sources")
view.delete_on(AgentDeleted, "agent_id", "sources")


def of_agent(db: Db, home: Home, agent_id: str | None) -> list[Source]:
    """Newest first, with absolute paths. Without an Agent, everybody's."""
    where, values = matching(agent_id=agent_id)
    found = [
        Source(*row[1:]) for row in db.execute(f"SELECT * FROM sources WHERE {where} ORDER BY position DESC", values)
    ]
    return [replace(source, path=source.path and str(home.root / source.path)) for source in found]


def find(db: Db, home: Home, agent_id: str, id_or_name: str) -> Source | None:
    wanted = id_or_name.strip().casefold()
    return next(
        (source for source in of_agent(db, home, agent_id) if wanted in (source.id, source.name.casefold())), None
    )


def get(db: Db, home: Home, agent_id: str, id_or_name: str) -> Source:
    if source := find(db, home, agent_id, id_or_name):
        return source
    raise NotFound(f"This Agent has no source {id_or_name!r}. See `turnlog source list AGENT`.")
