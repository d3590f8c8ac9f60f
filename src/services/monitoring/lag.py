"""How far the replica is behind the log, and the notice that tells of it."""

from ...projections import agents, sends, telegram
from ...storage import log
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.base import EVERYTHING
from ...wire.system import Problem, ReplicaState, ReplicaStatus
from ..outbox import outbox
from ..store import SUPERSEDED, Store

LATE_SECONDS = 30


def of(db: Db, store: Store) -> ReplicaStatus:
    # The replica's position is taken first, so that it never seems ahead of the log.
    shipping, shipped = store.shipping, store.shipping.position
    position, _ = log.head(db)
    if store.superseded.is_set():
        return ReplicaStatus("superseded", position, shipped or None, problem=SUPERSEDED)
    if not store.home.settings.replica_url:
        return ReplicaStatus("off", position)
    oldest = next(log.records(db, after=shipped, limit=1), None)
    seconds = max(0, store.clock() - log.DECODERS[oldest.topic](oldest.state).at) / 1000 if oldest else 0
    state: ReplicaState = "shipping" if oldest or shipping.erasing else "current"
    return ReplicaStatus(
        "lagging" if shipping.problem or seconds >= LATE_SECONDS else state,
        position,
        shipped,
        seconds,
        shipping.at,
        shipping.workspaces_at,
        bool(shipping.erasing),
        shipping.problem,
    )


def problems(replica: ReplicaStatus) -> list[Problem]:
    return [Problem("replica", replica.state, replica.summary)] if replica.state in ("lagging", "superseded") else []


def announce(tx: Transaction, replica: ReplicaStatus) -> None:
    """Tell every paired chat and the notify URL. A notice that is itself not shipped yet has told of this spell."""
    if sends.any_after(tx.db, "lag", replica.shipped_position or 0):
        return
    for pairing in telegram.pairings(tx.db) if tx.home.settings.telegram_token else ():
        outbox.request(tx, pairing.agent_id, pairing.chat_id, "lag", replica.summary)
    # Every notice names an Agent, so one about the whole home names the oldest.
    if tx.home.settings.notify_url and (newest_first := agents.page(tx.db, None, EVERYTHING)):
        outbox.request(tx, newest_first[-1].id, None, "lag", replica.summary)
