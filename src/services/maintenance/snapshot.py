"""Reading a home directly, as it stood at one moment, whether or not its daemon runs."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from ...projections import projector
from ...storage import chain, erasure_lock, log
from ...storage.database import Db, as_refusal, connect, is_corrupt, table_names, transaction
from ...storage.home import Home
from ...wire.errors import Damaged, HomeUnusable
from ..progress import EVENTS_AT_ONCE, Progress, quietly, reporting


@contextmanager
def connected(home: Home, *, write: bool = False) -> Iterator[Db]:
    if not home.database.is_file():
        raise HomeUnusable(f"There is no turnlog home at {home.root}. Check TURNLOG_HOME, or run `turnlog serve`.")
    try:
        with closing(connect(home.database, write=write)) as db:
            if "events" not in table_names(db):
                raise Damaged(f"{home.database} has no event log. Restore a backup with `turnlog backup restore`.")
            yield db
    except sqlite3.DatabaseError as error:
        if not is_corrupt(error):
            raise as_refusal(error) from None
        raise Damaged(
            f"{home.database} is damaged ({error}). Restore a backup. If the damage is only in the views, "
            "`turnlog backup create` can still make a fresh one."
        ) from None


@contextmanager
def snapshot(home: Home) -> Iterator[Db]:
    """A read-only connection on which nothing changes. The files that it cites stay in place until the block ends."""
    with connected(home) as db, erasure_lock.shared(home.root), transaction(db):
        log.head(db)  # SQLite fixes the snapshot at the first read
        yield db


def replay(db: Db, progress: Progress = quietly, until: int | None = None, *, scratch: bool = True) -> None:
    """Build the views from the log, up to a position. A broken chain raises.

    Scratch views are temporary tables. They hide the stored ones from every later query on this connection, and
    leave the home as it is.
    """
    last = log.head(db)[0] if until is None else until
    checked = chain.checked(log.records(db, limit=last))
    projector.replay(db, reporting(checked, progress, "Replaying events", last, EVENTS_AT_ONCE), scratch=scratch)
