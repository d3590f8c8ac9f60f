"""Each Team's policy, with a row for each edge, so that a member's coming or going touches only its own."""

from ..events.policy import EdgeState, PolicyChanged, PolicyEvent, PolicyJoined, PolicyLeft, PolicyState
from ..events.team import TeamDeleted
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View

view = View(
    {
        "policies": """team_id TEXT PRIMARY KEY, revision INTEGER NOT NULL, inspect_held INTEGER NOT NULL DEFAULT 0,
            second_person INTEGER NOT NULL DEFAULT 0""",
        # Constraints and not indexes, because a replay needs them and makes its indexes last.
        "policy_edges": """team_id TEXT NOT NULL, source_id TEXT, target_id TEXT, posture TEXT NOT NULL,
            revision INTEGER NOT NULL, place INTEGER NOT NULL,
            UNIQUE (team_id, source_id, target_id), UNIQUE (target_id, team_id, source_id)""",
    }
)
_OF_MEMBER = """rowid IN (SELECT rowid FROM policy_edges WHERE team_id = :team AND source_id = :member
    UNION ALL SELECT rowid FROM policy_edges WHERE team_id = :team AND target_id = :member)"""


@view.on(PolicyEvent)
def _revised(db: Db, event: PolicyEvent, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO policies (team_id, revision) VALUES (?, ?) "
        "ON CONFLICT (team_id) DO UPDATE SET revision = excluded.revision",
        (event.team_id, event.revision),
    )


@view.on(PolicyChanged)
def _changed(db: Db, event: PolicyChanged, stamp: Stamp) -> None:
    db.execute(
        "UPDATE policies SET inspect_held = ?, second_person = ? WHERE team_id = ?",
        (event.inspect_held, bool(event.second_person), event.team_id),
    )
    db.execute("DELETE FROM policy_edges WHERE team_id = ?", (event.team_id,))
    _add_edges(db, event, stamp)


@view.on(PolicyJoined)
def _add_edges(db: Db, event: PolicyChanged | PolicyJoined, stamp: Stamp) -> None:
    rows = [
        (event.team_id, edge.source_id, edge.target_id, edge.posture, event.revision, place)
        for place, edge in enumerate(event.edges)
    ]
    db.executemany("INSERT INTO policy_edges VALUES (?, ?, ?, ?, ?, ?)", rows)


@view.on(PolicyLeft)
def _left(db: Db, event: PolicyLeft, stamp: Stamp) -> None:
    db.execute(f"DELETE FROM policy_edges WHERE {_OF_MEMBER}", {"team": event.team_id, "member": event.agent_id})


view.delete_on(TeamDeleted, "team_id", "policies", "policy_edges")


def get(db: Db, team_id: str, member_id: str | None = None) -> PolicyState:
    """A Team's policy. With `member_id` it has only the edges that name that Agent, however large the Team is."""
    where = "team_id = :team" if member_id is None else _OF_MEMBER
    # One statement, so that the edges belong to the revision even outside a transaction.
    rows = db.execute(
        f"""SELECT policies.revision, inspect_held, second_person, source_id, target_id, posture
        FROM policies LEFT JOIN (SELECT * FROM policy_edges WHERE {where}) AS edges
        WHERE policies.team_id = :team ORDER BY edges.revision, place""",
        {"team": team_id, "member": member_id},
    ).fetchall()
    if not rows:
        return PolicyState(team_id)
    revision, inspect_held, second_person = rows[0][:3]
    edges = tuple(EdgeState(source, target, posture) for *_, source, target, posture in rows if posture)
    return PolicyState(team_id, revision, edges, bool(inspect_held), bool(second_person))
