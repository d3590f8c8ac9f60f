"""Packs of workspaces. No event tells of their files, so a scan finds what changed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from urllib.parse import quote, unquote_to_bytes

from ...events.catalog import topic_of
from ...events.upload import UploadsErased
from ...storage import disk, log
from ...storage.database import Db
from ...storage.home import Home
from ...storage.workspaces.workspace import stamp_of
from ...wire.errors import Damaged
from ..backup import workspaces
from .packs import FULL_BYTES, Draft, Entry


class Scan:
    """A key is a stamp, so a changed file has a new one."""

    def __init__(self, db: Db, home: Home, shipped: set[str]) -> None:
        self._home, self._shipped, self._roots = home, shipped, workspaces.owned(db, home, [])
        self.seen: set[str] = set()  # complete once `drafts` has ended

    def drafts(self) -> Iterator[Draft]:
        draft = None
        for entry, file in self._changed():
            # A large file lies alone, or each change to a neighbour would send it again.
            if draft and (draft.is_full or (file and file.status.st_size >= FULL_BYTES)):
                yield draft
                draft = None
            draft = draft or Draft(self._home.staging)
            draft.add(entry, file.chunks() if file else ())
        if draft:
            yield draft

    def _changed(self) -> Iterator[tuple[Entry, workspaces.OpenFile | None]]:
        teams = self._home.teams.resolve()
        for root in self._roots:
            for path, file in workspaces.walk(self._home, root, []):
                name = quote(os.fsencode(path.relative_to(teams))) + ("" if file else "/")
                self.seen.add(key := stamp_of(path, file.status if file else None))
                if key not in self._shipped:
                    yield Entry(key, name, bool(file and file.executable)), file


def erased_keys(db: Db) -> set[str]:
    """The replica gets the event that erases an upload before it loses the file."""
    records = log.records(db, topics=[topic_of(UploadsErased)])
    erasures: list[UploadsErased] = [log.DECODERS[record.topic](record.state).data for record in records]
    return {stamp for erasure in erasures for stamp in erasure.stamps}


def put_back(home: Home, entry: Entry, chunks: Iterator[bytes]) -> None:
    """Give it the newest packs first. An older one may still have the same path, and that is passed over."""
    name = PurePosixPath(os.fsdecode(unquote_to_bytes(entry.path or "/")))
    if name.is_absolute() or ".." in name.parts:
        raise Damaged(f"The replica has the path {str(name)[:100]!a}, which leads outside the home.")
    path = home.teams / name
    with suppress(FileExistsError, NotADirectoryError):
        if entry.path and entry.path.endswith("/"):
            return disk.make_folder(path)
        disk.make_folder(path.parent)
        with open(path, "xb", opener=disk.private) as file:
            file.writelines(chunks)
        if entry.executable:
            path.chmod(disk.FOLDER_MODE)
    return None
