"""Making a home ready to run, after its daemon has stopped or after a restore."""

from ...events.home import HomeRestored
from ...storage.transaction import Transaction
from ...wire.checks import Backup
from .features import FEATURES


def recover(tx: Transaction) -> None:
    for feature in FEATURES:
        feature.on_recovery(tx)


def disarm(tx: Transaction, backup: Backup) -> list[str]:
    """Stop a restored home from doing anything twice, and return what it would reach outside itself."""
    tx.emit([HomeRestored(backup.head.position, backup.head.hash, backup.created_at)])
    for feature in FEATURES:
        feature.on_restore(tx)
    return [sentence for feature in FEATURES for sentence in feature.reaches(tx.db, tx.home)]
