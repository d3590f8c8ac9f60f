"""Making every view and the search index again from the log, whether or not the daemon runs."""

from ...projections import projector
from ...storage import chain, log, rebuild_lock
from ...storage.database import Db, transaction
from ...storage.home import Home
from ...wire.checks import LogHead
from ..conversations import indexing
from ..progress import EVENTS_AT_ONCE, Progress, quietly
from .snapshot import connected

LOCK_WAIT_MILLISECONDS = 60_000  # a busy daemon leaves few gaps between its commits


def rebuild(home: Home, progress: Progress = quietly) -> LogHead:
    """The replay goes into scratch space and holds nobody up. Writes wait only while the views are swapped."""
    with connected(home, write=True) as db:
        db.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_MILLISECONDS}")
        db.execute("PRAGMA temp_store = FILE")
        for schema in ("main", "temp"):
            db.execute(f"PRAGMA {schema}.cache_size = -{projector.REPLAY_CACHE_KIB}")
        projector.start_empty(db, "temp")
        replayed = _catch_up(db, LogHead(0, log.GENESIS_HASH), progress)
        with rebuild_lock.held(home), transaction(db, write=True):
            head = _catch_up(db, replayed, progress)
            projector.store_scratch(db)
        indexing.rebuild(db, home, progress)
        return head


def _catch_up(db: Db, replayed: LogHead, progress: Progress) -> LogHead:
    """Replay up to today's head. Each page is read on its own, because a long snapshot would hold erasures up."""
    last = log.head(db)[0]
    while replayed.position < last and (page := list(log.records(db, replayed.position, EVENTS_AT_ONCE))):
        with transaction(db):
            projector.apply(db, chain.checked(iter(page), replayed.position, replayed.hash))
        replayed = LogHead(page[-1].position, page[-1].hash)
        progress("Replaying events", min(replayed.position, last), last)
    return replayed
