"""Each Team's policy."""

import msgspec

from ..events.policy import PolicyChanged, PolicyState
from ..events.team import TeamDeleted
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View, scalar, to_json

view = View({"policies": "team_id TEXT PRIMARY KEY, policy TEXT NOT NULL"})
_decode = msgspec.json.Decoder(PolicyState).decode


@view.on(PolicyChanged)
def _changed(db: Db, event: PolicyChanged, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO policies VALUES (?, ?) ON CONFLICT (team_id) DO UPDATE SET policy = excluded.policy",
        (event.team_id, to_json(event)),
    )


view.delete_on(TeamDeleted, "team_id", "policies")


def get(db: Db, team_id: str) -> PolicyState:
    stored = scalar(db, "SELECT policy FROM policies WHERE team_id = ?", team_id)
    return _decode(stored) if stored else PolicyState(team_id)
