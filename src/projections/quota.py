"""How many bytes of files each Team stores."""

from ..events.result import ResultErased, ResultEvent, ResultPublished, ResultReclaimed, ResultReleased
from ..events.team import TeamCreated, TeamDeleted
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.results import Quota
from .view import View

view = View({"quota": "team_id TEXT PRIMARY KEY, released_bytes BIGINT NOT NULL, private_bytes BIGINT NOT NULL"})

# What each event does to the released and to the private bytes.
_MOVES = {ResultReleased: (1, -1), ResultErased: (-1, 0), ResultReclaimed: (0, -1)}


@view.on(TeamCreated)
def _team_created(db: Db, event: TeamCreated, stamp: Stamp) -> None:
    db.execute("INSERT INTO quota VALUES (?, 0, 0)", (event.team_id,))


@view.on(ResultPublished)
def _published(db: Db, event: ResultPublished, stamp: Stamp) -> None:
    query = "UPDATE quota SET private_bytes = private_bytes + ? WHERE team_id = ?"
    db.execute(query, (event.byte_length, event.team_id))


@view.on(*_MOVES)
def _moved(db: Db, event: ResultEvent, stamp: Stamp) -> None:
    db.execute(
        """UPDATE quota SET released_bytes = released_bytes + ? * byte_length,
            private_bytes = private_bytes + ? * byte_length
            FROM results WHERE results.result_id = ? AND quota.team_id = results.team_id""",
        (*_MOVES[type(event)], event.result_id),
    )


view.delete_on(TeamDeleted, "team_id", "quota")


def get(db: Db, limit_bytes: int) -> Quota:
    query = "SELECT COALESCE(SUM(released_bytes), 0), COALESCE(SUM(private_bytes), 0) FROM quota"
    released, private = db.execute(query).fetchone()
    return Quota(limit_bytes, released + private, released, private)
