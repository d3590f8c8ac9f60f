"""Results belong to their Team, and outlive their Agent."""

from ...projections import results, users
from ...storage import blobs
from ...storage.transaction import Transaction
from ..feature import Feature
from . import publishing
from .results import delete


class Results(Feature):
    def on_team_delete(self, tx: Transaction, team_id: str) -> None:
        for result_id in results.stored_ids_of_team(tx.db, team_id):
            blobs.erase(tx.db, result_id)

    def on_user_delete(self, tx: Transaction, user: str) -> None:
        publishing.reclaim(tx)
        for result_id in users.released_result_ids(tx.db, user):
            delete(tx, result_id)

    def on_recovery(self, tx: Transaction) -> None:
        publishing.reclaim(tx)
