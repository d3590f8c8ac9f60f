"""Who took a result: each credential's first download or preview is an event."""

import logging

from ...events.result import Access, ResultAccessed
from ...projections import results
from ...storage.transaction import Transaction
from ...wire.errors import StorageUnavailable, Superseded
from ..store import Store

logger = logging.getLogger(__name__)


async def note(store: Store, actor: str, result_id: str, how: Access) -> None:
    """Call it before the first byte leaves. If the log cannot be written, the credential's next access is noted."""
    if results.was_taken_by(store.db, result_id, actor):
        return
    try:
        await store.write(actor, _note, result_id, how)
    except (StorageUnavailable, Superseded) as error:
        logger.warning("The %s of result %s by %s is not in the event log: %s", how, result_id, actor, error)


def _note(tx: Transaction, result_id: str, how: Access) -> None:
    if not results.was_taken_by(tx.db, result_id, tx.actor):
        tx.emit([ResultAccessed(result_id, how)])
