"""Changes to files that belong to a transaction.

A step is noted in the transaction and carried out after its commit. If a crash comes between, the next start
carries it out, so files and the log always end up agreeing.
"""

import errno
import logging
import os
import secrets
from pathlib import Path
from typing import Literal

from . import disk
from .database import Db
from .home import Home

TABLE = """CREATE TABLE IF NOT EXISTS file_steps (
    id INTEGER PRIMARY KEY, action TEXT NOT NULL, target TEXT NOT NULL, staged TEXT)"""

Action = Literal["move", "make_folder", "remove"]

logger = logging.getLogger(__name__)


def staging_path(home: Home) -> Path:
    return home.staging / secrets.token_hex(16)


def note(db: Db, home: Home, action: Action, target: Path, staged: Path | None = None) -> None:
    db.execute(
        "INSERT INTO file_steps (action, target, staged) VALUES (?, ?, ?)",
        (action, home.relative(target), staged and staged.name),
    )


def places(db: Db, home: Home, target: Path) -> list[Path]:
    """Where to look for a file, in order: it may be committed and not yet moved."""
    staged = db.execute("SELECT staged FROM file_steps WHERE action = 'move' AND target = ?", (home.relative(target),))
    return [*(home.staging / name for (name,) in staged), target]


def pending_removals(db: Db, home: Home) -> set[Path]:
    """The files and folders that are gone as far as the log goes, and may still be on disk."""
    return {home.root / target for (target,) in db.execute("SELECT target FROM file_steps WHERE action = 'remove'")}


def carry_out(db: Db, home: Home) -> list[int]:
    """Do the noted steps, and return the ids of those that are now done. Each can be repeated."""
    done, folders = [], set()
    for step, action, target, staged in db.execute("SELECT * FROM file_steps ORDER BY id").fetchall():
        path = home.root / target
        try:
            if action == "remove":
                _move_aside(path, home.staging / staged if staged else staging_path(home))
            elif action == "make_folder":
                disk.make_folder(path)
            elif os.path.exists(f"{home.staging}/{staged}"):
                disk.make_folder(path.parent)
                (home.staging / staged).replace(path)
        except OSError as error:
            logger.warning("Could not %s %s yet: %s", action, path, error.strerror)
        else:
            done.append(step)
            folders.add(path.parent)
    disk.sync_all([folder for folder in folders if folder.is_dir()])
    return done


def move_ahead(moves: list[tuple[Path, Path]]) -> bool:
    """Put staged files in place, and say whether all are. Their steps stay noted until `carry_out` has synced them."""
    try:
        for staged, target in moves:
            os.replace(staged, target)
    except OSError:
        return False
    return True


def count(db: Db) -> int:
    return int(db.execute("SELECT COUNT(*) FROM file_steps").fetchone()[0])


def forget(db: Db, steps: list[int]) -> None:
    if steps:
        db.execute(f"DELETE FROM file_steps WHERE id IN ({', '.join(map(str, steps))})")


def clear_staging(db: Db, home: Home) -> None:
    """Delete what was staged for transactions that never committed, and what was moved aside."""
    wanted = put_off(db)
    for path in home.staging.iterdir():
        if path.name not in wanted:
            _try_to_remove(path)


def put_off(db: Db) -> set[str]:
    """The staged names of the steps that are still to do."""
    return {name for (name,) in db.execute("SELECT staged FROM file_steps")}


def delete_removed(removed: list[Path], waiting: set[str]) -> bool:
    """Delete what a transaction's removals have moved aside, and say whether all of it is gone."""
    for path in removed:
        _try_to_remove(path)
    return not any(path.name in waiting or os.path.lexists(path) for path in removed)


def _move_aside(path: Path, aside: Path) -> None:
    """A move takes the writer no time, however large a folder is, and frees the path for new use at once."""
    if not os.path.lexists(path):
        return
    try:
        path.replace(aside)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        disk.remove(path)  # it lies on another disk, where there is no place to move it to


def _try_to_remove(path: Path) -> None:
    try:
        disk.remove(path)
    except OSError as error:
        logger.warning("Could not remove %s: %s. Remove it by hand.", path, error.strerror)
