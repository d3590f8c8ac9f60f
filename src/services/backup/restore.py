"""Checking a backup, and making a home of it. Both build the whole home in a temporary folder first."""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import IO

from ...events.base import OWNER
from ...projections import agents, conversations, projector, results, spans, teams
from ...storage import blobs, disk, file_steps, log, texts
from ...storage.database import Db, connect, refusing, transaction
from ...storage.home import Home
from ...storage.log import EventLog
from ...storage.transaction import Transaction
from ...wire.base import EVERYTHING
from ...wire.checks import Backup, Damage, LogHead, Restored
from ...wire.errors import Damaged, HomeUnusable
from ...wire.limits import RESULT_BYTES
from ...wire.teams import SLUG
from ..lifecycle import recovery
from ..maintenance import contents, log_export
from ..maintenance.snapshot import replay
from ..maintenance.verify import content_damage
from ..progress import EVENTS_AT_ONCE, Progress, counted, quietly
from ..store import create_tables, wall_clock
from . import running
from .archive import EVENTS, MANIFEST, Manifest, unpack

Archive = Path | IO[bytes]  # a stream is read once, from start to end

_ALTERED = "The archive was altered; use another copy."


def check(archive: Archive, progress: Progress = quietly) -> Backup:
    with (
        tempfile.TemporaryDirectory(prefix="turnlog-") as folder,
        _built(archive, Path(folder), progress) as (_, _, made),
    ):
        return made


def restore(archive: Archive, target: Home, *, force: bool = False, progress: Progress = quietly) -> Restored:
    _require_free(target, force)
    target.root.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, so that it can be moved there in one step.
    with tempfile.TemporaryDirectory(prefix=f".{target.root.name}.restoring-", dir=target.root.parent) as folder:
        with _built(archive, Path(folder), progress) as (home, db, made):
            with transaction(db, write=True):
                projector.erase_texts_when_uncited(db)
                uses = recovery.disarm(Transaction(EventLog(db), home, projector.project, OWNER, wall_clock()), made)
            file_steps.carry_out(db, home)
        home.owner_token()
        for written in (home.root, *home.root.rglob("*")):
            disk.sync(written)
        aside = _move_in(home, target, force)
    return Restored(made, str(target.root), aside, uses)


def _require_free(target: Home, force: bool) -> None:
    if target.lock_file.exists():
        with target.claim():
            pass
    if target.root.exists() and not (target.root.is_dir() and (force or not os.listdir(target.root))):
        raise HomeUnusable(f"{target.root} is not empty. Set another TURNLOG_HOME, or add --force to set it aside.")
    if os.path.ismount(target.root):
        raise HomeUnusable(f"{target.root} is a mount point, which cannot be replaced. Restore to a folder inside it.")


def _move_in(home: Home, target: Home, force: bool) -> str | None:
    _require_free(target, force)
    aside = None
    if target.root.exists() and os.listdir(target.root):
        name = f"{target.root.name}.before-restore-{time.strftime('%Y%m%d-%H%M%S')}-"
        aside = str(target.root.replace(tempfile.mkdtemp(prefix=name, dir=target.root.parent)))
    home.root.replace(target.root)
    disk.sync(target.root.parent)
    return aside


@contextmanager
def _built(archive: Archive, scratch: Path, progress: Progress) -> Iterator[tuple[Home, Db, Backup]]:
    """Only what the log or the manifest names is taken from the archive, and all of it is checked."""
    unpacked, home = scratch / "unpacked", Home(scratch / "home")
    for folder in (unpacked, home.root):
        folder.mkdir(disk.FOLDER_MODE)
    with archive.open("rb") if isinstance(archive, Path) else nullcontext(archive) as file:
        manifest = unpack(file, unpacked, progress)
    home.prepare()
    with refusing(), closing(connect(home.database, write=True)) as db:
        db.execute("PRAGMA journal_mode = OFF")  # a failure discards the whole folder; the daemon turns WAL on again
        with transaction(db, write=True):
            create_tables(db)
            _load_events(db, unpacked / EVENTS, manifest, progress)
            replay(db, progress, scratch=False)
            _require_plain_ids(db)
            _load_contents(db, home, unpacked, manifest.missing, progress)
        _check_the_rest(unpacked, manifest)
        running.put_back(db, home, unpacked)
        if (unpacked / home.teams.name).is_dir():
            (unpacked / home.teams.name).replace(home.teams)
        skipped = []
        for item, damage in content_damage(db, home, progress):
            if item.member not in manifest.missing:
                raise Damaged(f"{damage.thing} {damage.problem}. {_ALTERED}")
            skipped.append(Damage(item.thing, "was damaged when the backup was made", "Take it from an older one."))
        db.execute("PRAGMA journal_mode = WAL")
        yield home, db, Backup(manifest.head, manifest.created_at, skipped, manifest.left_out)


def _load_events(db: Db, path: Path, manifest: Manifest, progress: Progress) -> None:
    if not path.is_file():
        raise Damaged(f"There is no {EVENTS}. {_ALTERED}")
    with path.open("rb") as file:
        records = log_export.read(file, EVENTS, whole=True)
        log.load(db, counted(records, progress, "Checking the chain", manifest.head.position, EVENTS_AT_ONCE))
    if LogHead(*log.head(db)) != manifest.head:
        raise Damaged(f"{EVENTS} does not end at the manifest's head, event {manifest.head.position}. {_ALTERED}")
    path.unlink()


def _require_plain_ids(db: Db) -> None:
    """These ids become paths, and those of a forged log could be anything."""
    ids = [team.id for team in teams.page(db, EVERYTHING)[0]]
    ids += [one for agent in agents.page(db, None, EVERYTHING) for one in (agent.id, agent.team_id)]
    ids += [one for conversation in conversations.every(db) for one in (conversation.id, conversation.agent_id)]
    ids += [result.id for result in results.stored(db)] + projector.cited_texts(db)
    for one in ids:
        if not re.search(SLUG, one):
            raise Damaged(f"The archive has the id {one[:100]!r}, which could lead outside the home. {_ALTERED}")


def _load_contents(db: Db, home: Home, unpacked: Path, missing: list[str], progress: Progress) -> None:
    for item in counted(contents.items(db, home), progress, "Loading files", contents.count(db)):
        source, (kind, _, name) = unpacked / item.member, item.member.partition("/")
        if item.member in missing or not source.is_file():
            continue
        if kind not in (contents.BLOBS, contents.TEXTS):
            if source.stat().st_size != spans.committed(db, source.stem):
                raise Damaged(f"{item.thing} is not of the length that the log recorded. {_ALTERED}")
            disk.make_folder((home.root / item.member).parent)
            source.replace(home.root / item.member)
            continue
        with source.open("rb") as file:
            data = file.read(2 * RESULT_BYTES)  # more than anything that turnlog stores, so the hash will tell
        if kind == contents.BLOBS:
            blobs.put(db, name, data)
        else:
            texts.put_salted(db, name, data)
        source.unlink()


def _check_the_rest(unpacked: Path, manifest: Manifest) -> None:
    """What the log does not cite must be just what the manifest lists."""
    found = {}
    for path in filter(Path.is_file, unpacked.rglob("*")):
        with path.open("rb") as file:
            found[str(path.relative_to(unpacked))] = hashlib.file_digest(file, "sha256").hexdigest()
    del found[MANIFEST]
    for member, _ in sorted(found.items() ^ manifest.files.items()):
        raise Damaged(f"{member!a} is missing, unexpected or does not match the manifest. {_ALTERED}")
