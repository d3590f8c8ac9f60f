"""A device that was revoked after a backup was made must not come back with it."""

from ...projections import tokens
from ...storage.transaction import Transaction
from ...wire.base import EVERYTHING
from ..feature import Feature
from . import credentials


class Devices(Feature):
    def on_restore(self, tx: Transaction) -> None:
        for token in tokens.page(tx.db, EVERYTHING).tokens:
            credentials.revoke(tx, token.id)
