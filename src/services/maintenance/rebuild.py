"""Making every view and the search index again from the log, whether or not the daemon runs."""

from ...projections import projector
from ...storage import chain, log, rebuild_lock
from ...storage.database import Db, transaction
from ...storage.home import Home
from ...wire.checks import LogHead
from ..progress import EVENTS_AT_ONCE, Progress, quietly
from ..search import indexing
from . import chain_check
from .snapshot import connected

LOCK_WAIT_MILLISECONDS = 60_000  # a busy daemon leaves few gaps between its commits


def rebuild(home: Home, progress: Progress = quietly) -> LogHead:
    """The replay goes into scratch space and holds nobody up. Writes wait only while the views are swapped."""
    with connected(home, write=True) as db:
        db.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_MILLISECONDS}")
        db.execute("PRAGMA temp_store = FILE")
        db.execute("PRAGMA temp.journal_mode = OFF")  # a failure throws the scratch space away
        for schema in ("main", "temp"):
            db.execute(f"PRAGMA {schema}.cache_size = -{projector.REPLAY_CACHE_KIB}")
        projector.start_empty(db, "temp")
        replayed = _replay_so_far(db, home, progress)
        with rebuild_lock.held(home), transaction(db, write=True):
            projector.apply(db, chain.checked(log.records(db, replayed), replayed, log.hash_at(db, replayed)))
            head = LogHead(*log.head(db))
            projector.store_scratch(db)
        indexing.rebuild(db, home, progress)
        return head


def _replay_so_far(db: Db, home: Home, progress: Progress) -> int:
    """Replay up to today's head. Each page is read on its own, because a long snapshot would hold erasures up."""
    replayed, (last, _) = 0, log.head(db)
    with chain_check.meanwhile(db, home, last):
        while page := list(log.records(db, replayed, min(EVENTS_AT_ONCE, max(last - replayed, 0)))):
            with transaction(db):
                projector.apply(db, page)
            replayed = page[-1].position
            progress("Replaying events", min(replayed, last), last)
    return replayed
