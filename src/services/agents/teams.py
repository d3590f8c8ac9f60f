"""Teams and their workspaces."""

from pathlib import Path

from ...events import team as rules
from ...projections import teams
from ...projections.bounds import UNBOUNDED, Bounds
from ...projections.teams import TeamRow
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...wire.base import Page
from ...wire.errors import InvalidRequest
from ...wire.teams import NewTeam, Team, TeamList
from .paths import existing


def create(tx: Transaction, new: NewTeam) -> Team:
    link = None if new.link is None else _valid_link(tx.home, new.link)
    tx.emit(rules.create(new.id, new.name, link, taken=teams.find(tx.db, new.id) is not None))
    if link is None:
        tx.make_folder(tx.home.workspace(new.id, None))
    return get(tx.db, tx.home, new.id)


def get(db: Db, home: Home, team_id: str) -> Team:
    return _as_team(home, teams.get(db, team_id))


def page(db: Db, home: Home, page: Page, bounds: Bounds = UNBOUNDED) -> TeamList:
    rows, total = teams.page(db, page, bounds)
    return TeamList(total, page.limit, page.offset, [_as_team(home, row) for row in rows])


def _as_team(home: Home, team: TeamRow) -> Team:
    return Team(team.id, team.name, str(team.workspace(home)), team.created_at, team.link is not None)


def _valid_link(home: Home, link: str) -> str:
    folder = existing(link, "folder", Path.is_dir)
    if home.overlaps(folder):
        raise InvalidRequest(f"{folder} holds turnlog's home or lies inside it. Link a folder that is apart from it.")
    return str(folder)
