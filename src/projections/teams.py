"""The Teams."""

from pathlib import Path
from typing import NamedTuple

from ..events.team import TeamCreated, TeamDeleted
from ..storage.database import Db
from ..storage.home import Home
from ..storage.log import Stamp
from ..wire.base import Page
from ..wire.errors import NotFound
from . import agents
from .bounds import UNBOUNDED, Bounds
from .view import View, scalar

view = View(
    {"teams": "team_id TEXT PRIMARY KEY, name TEXT NOT NULL, link TEXT, created_at BIGINT NOT NULL, position BIGINT"}
)
_SELECT = "SELECT team_id, name, link, created_at FROM teams"


class TeamRow(NamedTuple):
    id: str
    name: str
    link: str | None
    created_at: int

    def workspace(self, home: Home) -> Path:
        return home.workspace(self.id, self.link)


@view.on(TeamCreated)
def _created(db: Db, event: TeamCreated, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO teams VALUES (?, ?, ?, ?, ?)", (event.team_id, event.name, event.link, stamp.at, stamp.position)
    )


view.delete_on(TeamDeleted, "team_id", "teams")


def find(db: Db, team_id: str) -> TeamRow | None:
    row = db.execute(f"{_SELECT} WHERE team_id = ?", (team_id,)).fetchone()
    return TeamRow(*row) if row else None


def get(db: Db, team_id: str) -> TeamRow:
    if team := find(db, team_id):
        return team
    raise NotFound(f"There is no Team {team_id!r}. See `turnlog team list`.")


def of_agent(db: Db, agent_id: str) -> TeamRow:
    return get(db, agents.get(db, agent_id).team_id)


def workspace_of(db: Db, home: Home, agent_id: str) -> Path:
    return of_agent(db, agent_id).workspace(home)


def page(db: Db, page: Page, bounds: Bounds = UNBOUNDED) -> tuple[list[TeamRow], int]:
    where, values = bounds.condition("teams")
    rows = db.execute(
        f"{_SELECT} WHERE {where} ORDER BY position DESC LIMIT ? OFFSET ?", (*values, page.limit, page.offset)
    )
    return [TeamRow(*row) for row in rows], scalar(db, f"SELECT COUNT(*) FROM teams WHERE {where}", *values)
