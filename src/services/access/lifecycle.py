"""A token ends with what it is limited to, and one that was revoked must not come back with a backup."""

from ...projections import tokens
from ...storage.transaction import Transaction
from ...wire.base import EVERYTHING
from ..feature import Feature
from . import credentials


class Devices(Feature):
    def on_agent_delete(self, tx: Transaction, agent_id: str) -> None:
        credentials.revoke_all(tx, tokens.ids_limited_to(tx.db, agent_id=agent_id))

    def on_team_delete(self, tx: Transaction, team_id: str) -> None:
        credentials.revoke_all(tx, tokens.ids_limited_to(tx.db, team_id=team_id))

    def on_user_delete(self, tx: Transaction, user: str) -> None:
        credentials.revoke_all(tx, tokens.ids_limited_to(tx.db, user=user))

    def on_restore(self, tx: Transaction) -> None:
        for token in tokens.page(tx.db, EVERYTHING).tokens:
            credentials.revoke(tx, token.id)
