"""Making a backup."""

from importlib.metadata import version
from pathlib import Path
from typing import IO

from ...host.new_file import new_file
from ...storage import log
from ...storage.database import FORMAT_VERSION, Db
from ...storage.home import Home
from ...wire.checks import Backup, Damage, LogHead
from ...wire.errors import Damaged, InvalidRequest
from ..maintenance import contents, log_export
from ..maintenance.snapshot import replay, snapshot
from ..progress import EVENTS_AT_ONCE, Progress, quietly, reporting
from ..store import wall_clock
from . import running, workspaces
from .archive import EVENTS, Manifest, Packer, packing


def create(home: Home, path: Path, *, skip_damaged: bool = False, progress: Progress = quietly) -> Backup:
    if path.resolve().is_relative_to(home.root):
        raise InvalidRequest(f"{path} is inside the home. Put the backup somewhere that would outlive it.")
    with new_file(path) as file:
        return write(home, file, path.parent, skip_damaged=skip_damaged, progress=progress)


def write(home: Home, file: IO[bytes], scratch: Path, *, skip_damaged: bool, progress: Progress) -> Backup:
    """`file` may be a pipe. The manifest comes last, so what a failure leaves there never passes for a backup."""
    with snapshot(home) as db, packing(file, scratch, now := wall_clock()) as packer:
        replay(db, progress)  # what to keep is for the log to say, not for views that may be stale or altered
        head = LogHead(*log.head(db))
        packer.add(EVENTS, reporting(log_export.lines(db), progress, "Writing events", head.position, EVENTS_AT_ONCE))
        skipped: dict[str, Damage] = {}
        for item in reporting(contents.items(db, home), progress, "Writing files", contents.count(db)):
            try:
                packer.add(item.member, item.read())
            except Damaged as error:
                skipped[item.member] = Damage(item.thing, str(error), item.remedy)
                if not skip_damaged:
                    raise Damaged(f"{skipped[item.member]} To back up all the rest, add --skip-damaged.") from None
        files = {member: packer.add(member, [lines]) for member, lines in running.lines(db, home, skipped)}
        workspace_files, left_out = _add_workspaces(packer, db, home, progress)
        files |= workspace_files
        damage, release = list(skipped.values()), version("turnlog")
        missing = [*skipped, *(item.member for item in contents.given_up(db, home))]
        packer.add_manifest(
            Manifest(head, now, damage, left_out, "turnlog-backup", FORMAT_VERSION, release, missing, files)
        )
    return Backup(head, now, damage, left_out)


def _add_workspaces(packer: Packer, db: Db, home: Home, progress: Progress) -> tuple[dict[str, str], list[str]]:
    files: dict[str, str] = {}
    left_out: list[str] = []
    roots = workspaces.owned(db, home, left_out)
    for root in reporting(roots, progress, "Writing workspaces", len(roots)):
        for path, file in workspaces.walk(home, root, left_out):
            member = home.relative(path)
            if file:
                files[member] = packer.add(member, file.chunks(), executable=file.executable)
            else:
                packer.add_folder(member)
    return files, left_out
