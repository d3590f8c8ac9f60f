"""What a limited token reaches, as one condition on the views. Lists and single things are judged by the same rule."""

from typing import NamedTuple

from ..storage.database import Db
from .users import OF_USER
from .view import scalar

# These stay with their Team when their Agent moves.
_OWNED_BY_TEAMS = ("agents", "results", "approvals")


class Bounds(NamedTuple):
    """All that is given must hold. `user` is the keyed hash of an end user's id."""

    team_id: str | None = None
    agent_id: str | None = None
    user: str | None = None

    def condition(self, table: str) -> tuple[str, list[object]]:
        """For a query of this table alone."""
        of_team = "team_id = ?"
        of_agent = "agent_id = ?"
        if table == "teams":
            of_agent = "team_id IN (SELECT team_id FROM agents WHERE agent_id = ?)"
        elif table not in _OWNED_BY_TEAMS:
            of_team = "agent_id IN (SELECT agent_id FROM agents WHERE team_id = ?)"
        user = None if table in ("teams", "agents") else self.user
        parts = ((of_team, self.team_id), (of_agent, self.agent_id), (OF_USER, user))
        given = {part: value for part, value in parts if value}
        return " AND ".join(given) or "1 = 1", list(given.values())

    def holds(self, db: Db, table: str, row_id: str | None) -> bool:
        where, values = self.condition(table)
        return bool(scalar(db, f"SELECT 1 FROM {table} WHERE {table[:-1]}_id = ? AND {where}", row_id, *values))

    def ids(self, db: Db, table: str) -> list[str]:
        where, values = self.condition(table)
        return [found for (found,) in db.execute(f"SELECT {table[:-1]}_id FROM {table} WHERE {where}", values)]

    def ids_between(self, db: Db, table: str, low: str, high: str) -> list[str]:
        (where, values), column = self.condition(table), f"{table[:-1]}_id"
        query = f"SELECT {column} FROM {table} WHERE {column} BETWEEN ? AND ? AND {where}"
        return [found for (found,) in db.execute(query, (low, high, *values))]

    def narrow(self, table: str, matching: tuple[str, list[object]]) -> tuple[str, list[object]]:
        where, values = self.condition(table)
        return f"{matching[0]} AND {where}", [*matching[1], *values]


UNBOUNDED = Bounds()
