"""Erasing a home. The database is never opened, so it may be damaged or of a later format."""

import os
from collections.abc import Callable
from pathlib import Path

from ...storage import disk
from ...storage.database import APPLICATION_MARK
from ...storage.home import TOKEN_MARK, Home
from ...storage.search import file as index_file
from ...wire.errors import HomeUnusable, StorageUnavailable
from ...wire.limits import size_text
from ...wire.removals import Removal
from ..lifecycle.wording import files_in, lines, some

_APPLICATION_ID_AT = 68  # in the header of a SQLite file


def reset(home: Home, confirm: Callable[[Removal], None] | None) -> list[str]:
    """Remove what turnlog made, unless `confirm` raises, and return the names of what else is in the folder."""
    # Before the claim, which would make the folder and a lock file in it.
    if not (
        _holds(home.database, _APPLICATION_ID_AT, APPLICATION_MARK) or _holds(home.token_file, 0, TOKEN_MARK.encode())
    ):
        raise HomeUnusable(f"{home.root} is not a turnlog home, so nothing was removed. Check TURNLOG_HOME.")
    with home.claim():
        if confirm:
            confirm(_removal(home))
        for path in _own_entries(home):
            try:
                disk.remove(path)
            except OSError as error:
                raise StorageUnavailable(
                    f"Cannot remove all of {path}: {error.strerror}. Remove it by hand, then run `turnlog reset` again."
                ) from None
        return sorted(os.listdir(home.root))


def _removal(home: Home) -> Removal:
    stored = sum(path.stat().st_size for path in home.root.glob(f"{home.database.name}*") if path.is_file())
    goes = lines(
        f"the database ({size_text(stored)}), with every Agent, result, note, schedule and token, and the event log",
        some(sum(1 for _ in home.agents.glob("*/sessions/*.jsonl")), "conversation"),
        f"the workspaces, with {files_in(home.teams)}",
        *(["the private key that signs proofs"] if home.signing_key_file.exists() else []),
    )
    return Removal(f"Erase the home in {home.root} for good?", goes, ["linked folders, backups and a replica"])


def _own_entries(home: Home) -> list[Path]:
    """What marks the folder as a home comes late, so that a reset that was cut short can be repeated."""
    journals = [Path(f"{home.database}-{suffix}") for suffix in ("wal", "shm", "journal")]
    small = [home.address_file, home.notify_secret_file, home.signing_key_file, home.superseded_file]
    drafts = [Path(f"{path}.new") for path in (*small, home.token_file)]
    folders = [home.teams, home.agents, home.staging, home.replica_catalog]
    return [
        *folders,
        *drafts,
        *small,
        *index_file.paths(home.search_index),
        *journals,
        home.database,
        home.token_file,
        home.lock_file,
    ]


def _holds(path: Path, offset: int, mark: bytes) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(len(mark)) == mark
