"""Checking a container, and making a home of it. Both build the whole home in a temporary folder first."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby, islice
from pathlib import Path

from ...events.base import OWNER
from ...events.home import ContentLost
from ...projections import projector
from ...storage import disk, file_steps
from ...storage.database import transaction
from ...storage.home import Home
from ...storage.log import EventLog
from ...storage.transaction import Transaction
from ...wire.checks import Backup, Restored
from ...wire.errors import HomeUnusable
from ..lifecycle import recovery
from ..maintenance.contents import Item
from ..moments import Moment
from ..progress import Progress, quietly
from ..search import indexing
from ..store import wall_clock
from .building import Built, built
from .container import Opener
from .unpacked import Unpacked

_IDS_IN_AN_EVENT = 1000


def check(source: Opener | Path, progress: Progress = quietly) -> Backup:
    with on_trial(source, progress) as made:
        return made.backup


@contextmanager
def on_trial(source: Opener | Path, progress: Progress) -> Iterator[Built]:
    with (
        tempfile.TemporaryDirectory(prefix="turnlog-") as folder,
        built(_opener(source), Path(folder), None, progress) as made,
    ):
        yield made


def restore(
    source: Opener | Path,
    target: Home,
    *,
    until: Moment | None = None,
    force: bool = False,
    progress: Progress = quietly,
) -> Restored:
    require_free(target, force)
    target.root.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, so that it can be moved there in one step.
    with tempfile.TemporaryDirectory(prefix=f".{target.root.name}.restoring-", dir=target.root.parent) as folder:
        with built(_opener(source), Path(folder), until, progress) as (container, home, db, backup, lost, split):
            with transaction(db, write=True):
                projector.erase_texts_when_uncited(db)
                tx = Transaction(EventLog(db), home, projector.project, OWNER, wall_clock())
                uses = recovery.disarm(tx, backup)
                tx.emit(_losses(lost))
            file_steps.carry_out(db, home)
            indexing.rebuild(db, home, progress)  # or search and previews would be empty at first
        home.owner_token()
        container.before_moving_in(home)
        for written in (home.root, *home.root.rglob("*")):
            disk.sync(written)
        aside = _move_in(home, target, force)
    return Restored(backup, str(target.root), aside, uses, split)


def _opener(source: Opener | Path) -> Opener:
    """A path is an archive's."""
    return partial(Unpacked, source) if isinstance(source, Path) else source


def _losses(lost: list[Item]) -> Iterator[ContentLost]:
    for kind, items in groupby(lost, lambda item: item.kind):
        while ids := tuple(item.id for item in islice(items, _IDS_IN_AN_EVENT)):
            yield ContentLost(kind, ids)


def require_free(target: Home, force: bool) -> None:
    if target.lock_file.exists():
        with target.claim():
            pass
    if target.root.exists() and not (target.root.is_dir() and (force or not os.listdir(target.root))):
        raise HomeUnusable(f"{target.root} is not empty. Set another TURNLOG_HOME, or add --force to set it aside.")
    if os.path.ismount(target.root):
        raise HomeUnusable(f"{target.root} is a mount point, which cannot be replaced. Restore to a folder inside it.")


def _move_in(home: Home, target: Home, force: bool) -> str | None:
    require_free(target, force)
    aside = None
    if target.root.exists() and os.listdir(target.root):
        name = f"{target.root.name}.before-restore-{time.strftime('%Y%m%d-%H%M%S')}-"
        aside = str(target.root.replace(tempfile.mkdtemp(prefix=name, dir=target.root.parent)))
    home.root.replace(target.root)
    disk.sync(target.root.parent)
    return aside
