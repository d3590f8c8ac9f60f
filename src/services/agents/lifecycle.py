"""Workspaces, sources, follows and programs: what Teams and Agents use besides the database."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from ...projections import sources, teams
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...wire.base import EVERYTHING
from ..feature import Feature
from . import agents, follows


class Workspaces(Feature):
    def on_team_delete(self, tx: Transaction, team_id: str) -> None:
        if (team := teams.get(tx.db, team_id)).link is None:
            tx.remove(team.workspace(tx.home))
        tx.remove(tx.home.user_folders / team_id)

    def on_user_delete(self, tx: Transaction, user: str) -> None:
        for team in teams.page(tx.db, EVERYTHING)[0]:
            tx.remove(tx.home.user_folder(team.id, user))

    def on_restore(self, tx: Transaction) -> None:
        for team in teams.page(tx.db, EVERYTHING)[0]:
            if team.link is None:
                tx.make_folder(team.workspace(tx.home))

    def reaches(self, db: Db, home: Home) -> Iterator[str]:
        for team in teams.page(db, EVERYTHING)[0]:
            if team.link:
                yield f"Team {team.id} works in the linked folder {team.link}"


class Sources(Feature):
    def reaches(self, db: Db, home: Home) -> Iterator[str]:
        for source in sources.of_agent(db, home, None):
            where = home.relative(Path(source.path)) if source.path else f"the database at ${source.url_env}"
            yield f"Source {source.name} reads {where}"


class Follows(Feature):
    def on_restore(self, tx: Transaction) -> None:
        follows.pause_all(tx)  # here the same path may hold another's sessions, or those erased since the backup


class Programs(Feature):
    def reaches(self, db: Db, home: Home) -> Iterator[str]:
        for agent in agents.page(db, None, EVERYTHING, with_keys=True).agents:
            reached = [agent.command, *(server.command or (server.url or "",) for server in agent.mcp_servers)]
            how = "" if agent.confined else ", unconfined"
            yield from (f"Agent {agent.name} uses {shlex.join(words)}{how}" for words in reached if words)
