"""The Agents."""

import unicodedata
from typing import Any

import msgspec

from ..events.agent import AgentCreated, AgentDeleted, AgentMoved, AgentState, AgentUpdated, ConfinementChanged, Profile
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.base import Page
from ..wire.errors import NotFound
from .bounds import UNBOUNDED, Bounds
from .view import View, matching, scalar, to_json

view = View(
    {
        "agents": """agent_id TEXT PRIMARY KEY, team_id TEXT NOT NULL, profile TEXT NOT NULL,
            created_at BIGINT NOT NULL, name_key TEXT NOT NULL UNIQUE, setup TEXT, position BIGINT NOT NULL,
            confined BOOLEAN NOT NULL, revision BIGINT NOT NULL"""
    },
    texts=("agents.setup",),
)
_SELECT = "SELECT agent_id, team_id, profile, created_at, confined, revision FROM agents"
_decode_profile = msgspec.json.Decoder(Profile).decode


def name_key(name: str) -> str:
    """Names that differ only in letter case or in how an accent is encoded are one name."""
    return unicodedata.normalize("NFC", name).casefold()


@view.on(AgentCreated)
def _created(db: Db, event: AgentCreated, stamp: Stamp) -> None:
    profile = event.profile
    db.execute(
        "INSERT INTO agents VALUES (?, ?, ?, ?, ?, ?, ?, TRUE, 1)",
        (
            event.agent_id,
            event.team_id,
            to_json(profile),
            stamp.at,
            name_key(profile.name),
            profile.setup,
            stamp.position,
        ),
    )


@view.on(AgentUpdated)
def _updated(db: Db, event: AgentUpdated, stamp: Stamp) -> None:
    db.execute(
        "UPDATE agents SET profile = ?, name_key = ?, setup = ?, revision = revision + 1 WHERE agent_id = ?",
        (to_json(event.profile), name_key(event.profile.name), event.profile.setup, event.agent_id),
    )


@view.on(ConfinementChanged)
def _confinement_changed(db: Db, event: ConfinementChanged, stamp: Stamp) -> None:
    db.execute(
        "UPDATE agents SET confined = ?, revision = revision + 1 WHERE agent_id = ?", (event.confined, event.agent_id)
    )


@view.on(AgentMoved)
def _moved(db: Db, event: AgentMoved, stamp: Stamp) -> None:
    db.execute(
        "UPDATE agents SET team_id = ?, revision = revision + 1 WHERE agent_id = ?", (event.team_id, event.agent_id)
    )


view.delete_on(AgentDeleted, "agent_id", "agents")


def find_id(db: Db, id_or_name: str) -> str | None:
    found: str | None = scalar(
        db, "SELECT agent_id FROM agents WHERE agent_id = ?1 OR name_key = ?1", name_key(id_or_name)
    )
    return found


def id_of(db: Db, id_or_name: str) -> str:
    if agent_id := find_id(db, id_or_name):
        return agent_id
    raise _unknown(id_or_name)


def get(db: Db, agent_id: str) -> AgentState:
    if row := db.execute(f"{_SELECT} WHERE agent_id = ?", (agent_id,)).fetchone():
        return _state(row)
    raise _unknown(agent_id)


def name(db: Db, agent_id: str) -> str:
    """Empty if there is no such Agent."""
    return scalar(db, "SELECT json_extract(profile, '$.name') FROM agents WHERE agent_id = ?", agent_id) or ""


def count(db: Db, team_id: str | None, bounds: Bounds = UNBOUNDED) -> int:
    where, values = bounds.narrow("agents", matching(team_id=team_id))
    return int(scalar(db, f"SELECT COUNT(*) FROM agents WHERE {where}", *values))


def page(db: Db, team_id: str | None, page: Page, bounds: Bounds = UNBOUNDED) -> list[AgentState]:
    where, values = bounds.narrow("agents", matching(team_id=team_id))
    query = f"{_SELECT} WHERE {where} ORDER BY position DESC LIMIT ? OFFSET ?"
    return [_state(row) for row in db.execute(query, (*values, page.limit, page.offset))]


def _state(row: tuple[Any, ...]) -> AgentState:
    return AgentState(row[0], row[1], _decode_profile(row[2]), row[3], bool(row[4]), row[5])


def _unknown(id_or_name: str) -> NotFound:
    return NotFound(f"There is no Agent {id_or_name!r}. See `turnlog agent list`.")
