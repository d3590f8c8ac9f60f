"""What a restore changes, so that nothing the old home went on to do is done again."""

import re

from ..events.home import HomeRestored
from ..projections import runs, teams, tokens
from ..storage.transaction import Transaction
from ..wire.base import EVERYTHING
from ..wire.checks import Backup
from ..wire.errors import Damaged
from ..wire.teams import SLUG
from . import credentials, inputs, recovery

RESTORED = "The home was restored from a backup made before this run ended. It was not run again."


def disarm(tx: Transaction, backup: Backup) -> list[str]:
    """Returns what the restored home would reach outside itself."""
    tx.emit([HomeRestored(backup.head.position, backup.head.hash, backup.created_at)])
    for run in runs.all_open(tx.db):
        inputs.drop(tx, run.id, RESTORED)
    recovery.fail_deliveries(tx)
    for token in tokens.page(tx.db, EVERYTHING).tokens:
        credentials.revoke(tx, token.id)
    uses = []
    for team in teams.page(tx.db, EVERYTHING)[0]:
        if not re.search(SLUG, team.id):
            raise Damaged(f"The archive has a Team {team.id!r}, whose folder would lie outside the home.")
        if team.link:
            uses.append(f"Team {team.id} works in the linked folder {team.link}")
        else:
            tx.make_folder(team.workspace(tx.home))
    return uses
