"""Expires holds, reclaims bytes and follows a changed clock. It can be repeated at any time."""

from contextlib import suppress

from ...events.base import SYSTEM
from ...projections import approvals as approval_view
from ...projections import results
from ...projections import triggers as trigger_view
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.errors import StorageUnavailable, Superseded
from ..approvals import approvals
from ..background import firing
from ..results import publishing
from ..store import Store


def is_due(db: Db, now: int) -> bool:
    expiry = approval_view.next_expiry(db, now)
    return (expiry is not None and expiry <= now) or bool(results.abandoned(db) or trigger_view.timed_after(db, now))


def sweep(tx: Transaction) -> None:
    approvals.expire(tx)
    publishing.reclaim(tx)
    firing.follow_the_clock(tx)


async def if_due(store: Store) -> None:
    """Before an access to results or approvals. Reads go on when nothing can be written."""
    if store.read(is_due, store.clock()):
        with suppress(StorageUnavailable, Superseded):
            await store.write(SYSTEM, sweep)
