"""Building a home from a container, in a temporary folder. Only what the log cites at its end is taken."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from ...projections import agents, conversations, projector, results, teams, users
from ...storage import blobs, disk, log, texts
from ...storage.database import Db, connect, refusing, transaction
from ...storage.home import Home
from ...wire.base import EVERYTHING
from ...wire.checks import Backup, Damage, LogHead
from ...wire.errors import Damaged
from ...wire.limits import TRANSCRIPT_BYTES
from ...wire.teams import SLUG
from ..audit.reading import read
from ..maintenance import contents
from ..maintenance.contents import Citation, Item
from ..maintenance.snapshot import replay
from ..maintenance.verify import content_damage
from ..moments import Moment
from ..progress import Progress
from ..store import create_tables
from . import rewinding
from .container import Container, Opener

_NOT_GIVEN = "was not in what was restored", "Restore from a copy that has it, if you need it."
_ERASED = "was erased by a later event", "Only a copy from before that has it."


class Built(NamedTuple):
    """`lost` are the items that `backup.unavailable` lists."""

    container: Container
    home: Home
    db: Db
    backup: Backup
    lost: list[Item]


@contextmanager
def built(open_container: Opener, scratch: Path, until: Moment | None, progress: Progress) -> Iterator[Built]:
    """The whole home is built and then wound back, so what a later event erased is never in it."""
    given, home = scratch / "given", Home(scratch / "home")
    for folder in (given, home.root):
        folder.mkdir(disk.FOLDER_MODE)
    container = open_container(given, progress)
    home.prepare()
    with refusing(), closing(connect(home.database, write=True)) as db:
        db.execute("PRAGMA journal_mode = OFF")  # a failure discards the whole folder; the daemon turns WAL on again
        db.execute("PRAGMA temp_store = FILE")
        with transaction(db, write=True):
            create_tables(db)
            log.load(db, container.records())
            if not (last := log.head(db)[0]):
                raise Damaged("There are no events to restore.")
            position = rewinding.position_of(db, until, progress)
            _replay(db, progress)
            _load_contents(db, home, container, progress)
            absent = _absent(db, home, progress)
            never_given, skipped = {item.member for item in absent}, container.skipped(absent)
            later_teams = rewinding.teams_made_after(db, position)
            kept_users = users.known(db)
            if position < last:
                with rewinding.back_to(db, home, position):
                    _replay(db, progress)
                absent = _absent(db, home, progress)
        container.add_files(db, home)
        _remove_other_workspaces(db, home, later_teams)
        _remove_other_users_folders(home, kept_users)
        lost = [item for item in absent if item.member not in skipped]
        backup = Backup(
            LogHead(*log.head(db)),
            (position == last and container.made_at) or read(*log.records(db, position - 1)).at,
            [skipped[item.member] for item in absent if item.member in skipped],
            container.left_out(),
            [Damage(item.thing, *(_NOT_GIVEN if item.member in never_given else _ERASED)) for item in lost],
        )
        db.execute("PRAGMA journal_mode = WAL")
        yield Built(container, home, db, backup, lost)


def _replay(db: Db, progress: Progress) -> None:
    """Ids become paths, and those of a forged log could be anything."""
    replay(db, progress, scratch=False)
    ids = [team.id for team in teams.page(db, EVERYTHING)[0]]
    ids += [one for agent in agents.page(db, None, EVERYTHING) for one in (agent.id, agent.team_id)]
    ids += [one for conversation in conversations.every(db) for one in (conversation.id, conversation.agent_id)]
    ids += [result.id for result in results.stored(db)] + projector.cited_texts(db)
    for one in ids:
        if not re.search(SLUG, one):
            raise Damaged(f"The log has the id {one[:100]!r}, which could lead outside the home. It was forged.")


def _load_contents(db: Db, home: Home, container: Container, progress: Progress) -> None:
    # On disk, because a large home cites millions of pieces.
    db.execute("CREATE TEMP TABLE wanted (kind, id, sha256, start_at, end_at, placed DEFAULT 0)")
    total = db.executemany("INSERT INTO wanted VALUES (?, ?, ?, ?, ?, 0)", map(_sound, contents.cited(db))).rowcount
    db.execute("CREATE INDEX temp.wanted_by_hash ON wanted (sha256, placed)")
    select, done = "SELECT kind, id, sha256, start_at, end_at FROM wanted", 0
    with closing(db.execute(f"{select} ORDER BY rowid")) as wanted:
        for data in container.pieces(starmap(Citation, wanted)):
            digest = hashlib.sha256(data).hexdigest()
            for row in db.execute(f"{select} WHERE sha256 = ? AND placed = 0", (digest,)).fetchall():
                _place(db, home, Citation(*row), data)
                progress("Loading files", done := done + 1, total)
            db.execute("UPDATE wanted SET placed = 1 WHERE sha256 = ? AND placed = 0", (digest,))
    progress("Loading files", total, total)
    db.execute("DROP TABLE wanted")


def _sound(citation: Citation) -> Citation:
    if not 0 <= citation.start <= citation.end <= TRANSCRIPT_BYTES:
        raise Damaged(f"{citation.thing} has a length that no transcript can have. The log was forged.")
    return citation


def _place(db: Db, home: Home, citation: Citation, data: bytes) -> None:
    if citation.kind == "text":
        texts.put_salted(db, citation.id, data)
    elif citation.kind == "result":
        blobs.put(db, citation.id, data)
    else:
        path = home.transcript(conversations.agent_of(db, citation.id), citation.id)
        disk.make_folder(path.parent)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, disk.FILE_MODE), "wb") as file:
            file.seek(citation.start)
            file.write(data)


def _absent(db: Db, home: Home, progress: Progress) -> list[Item]:
    """A transcript that lacks a piece cannot be read at all, so the rest of it goes too."""
    absent = [item for item, _ in content_damage(db, home, progress)]
    for item in absent:
        if item.kind == "lines":
            (home.root / item.member).unlink(missing_ok=True)
    return absent


def _remove_other_workspaces(db: Db, home: Home, later_teams: set[str]) -> None:
    """Or else a Team of the same id would find another's files in its own."""
    own = {team.id for team in teams.page(db, EVERYTHING)[0]} - later_teams
    for folder in [*home.user_folders.glob("*"), *home.teams.iterdir()]:
        if folder.name not in own and folder != home.user_folders:
            disk.remove(folder)


def _remove_other_users_folders(home: Home, kept_users: set[str]) -> None:
    """A replica gets the event that erases a user before it loses their folder."""
    for folder in list(home.user_folders.glob("*/*")):
        if folder.name not in kept_users:
            disk.remove(folder)
