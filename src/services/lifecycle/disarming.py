"""What a restore changes, so that nothing the old home went on to do is done again."""

import shlex
from pathlib import Path

from ...events.home import HomeRestored
from ...projections import runs, sources, teams, tokens
from ...storage.transaction import Transaction
from ...wire.base import EVERYTHING
from ...wire.checks import Backup
from ..access import credentials
from ..agents import agents
from ..background import jobs, telegram, triggers
from ..outbox import outbox
from ..runs import queue, settling
from . import recovery

RESTORED = "The home was restored from a backup made before this run ended. It was not run again."


def disarm(tx: Transaction, backup: Backup) -> list[str]:
    """Returns what the restored home would reach outside itself."""
    tx.emit([HomeRestored(backup.head.position, backup.head.hash, backup.created_at)])
    for run in runs.all_open(tx.db):
        if not run.uncertain:
            settling.drop(tx, run.id, RESTORED)
            queue.mark_uncertain(tx, run)
    triggers.disable_all(tx)
    jobs.cancel_all(tx)
    telegram.unpair_all(tx)
    outbox.give_up(tx, lambda send: True, "The home was restored from a backup, and this may have been sent since.")
    recovery.give_up_errands(tx)
    for token in tokens.page(tx.db, EVERYTHING).tokens:
        credentials.revoke(tx, token.id)
    uses = []
    for team in teams.page(tx.db, EVERYTHING)[0]:
        if team.link:
            uses.append(f"Team {team.id} works in the linked folder {team.link}")
        else:
            tx.make_folder(team.workspace(tx.home))
    for source in sources.of_agent(tx.db, tx.home, None):
        where = tx.home.relative(Path(source.path)) if source.path else f"the database at ${source.url_env}"
        uses.append(f"Source {source.name} reads {where}")
    for agent in agents.page(tx.db, None, EVERYTHING).agents:
        reached = [agent.command, *(server.command or (server.url or "",) for server in agent.mcp_servers)]
        uses += [f"Agent {agent.name} uses {shlex.join(words)}" for words in reached if words]
    return uses
