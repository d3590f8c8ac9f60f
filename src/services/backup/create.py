"""Making a backup."""

import os
import stat
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import IO

from ...projections import teams
from ...storage import log
from ...storage.database import FORMAT_VERSION, Db
from ...storage.home import Home
from ...storage.workspace import is_too_long
from ...wire.base import EVERYTHING
from ...wire.checks import Backup, Damage, LogHead
from ...wire.errors import Damaged, InvalidRequest
from ...wire.limits import MIB, PATH_BYTES, size_text
from ...wire.new_file import new_file
from ..maintenance import contents, log_export
from ..maintenance.snapshot import replay, snapshot
from ..progress import EVENTS_AT_ONCE, Progress, counted, quietly
from ..store import wall_clock
from . import running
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
        packer.add(EVENTS, counted(log_export.lines(db), progress, "Writing events", head.position, EVENTS_AT_ONCE))
        skipped: dict[str, Damage] = {}
        for item in counted(contents.items(db, home), progress, "Writing files", contents.count(db)):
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
    """Workspaces are copied as they are found: Agents may be writing in them."""
    files: dict[str, str] = {}
    left_out: list[str] = []
    roots = [home.user_folders] if home.user_folders.is_dir() else []
    for team in teams.page(db, EVERYTHING)[0]:
        root = team.workspace(home)
        if team.link or root.is_symlink():
            left_out.append(f"{root} (the linked folder of Team {team.id})")
        else:
            roots.append(root)
    for root in counted(roots, progress, "Writing workspaces", len(roots)):
        if root.is_dir():
            for folder, below, _, descriptor in os.fwalk(
                root, onerror=lambda error: left_out.append(_path_and_cause(error))
            ):
                packer.add_folder(home.relative(Path(folder)))
                for name in sorted(os.listdir(descriptor)):
                    member = home.relative(Path(folder, name))
                    try:
                        if is_too_long(Path(folder, name).relative_to(root)):
                            below[:] = set(below) - {name}
                            raise _NotCopied(f"its path is over {size_text(PATH_BYTES)}")
                        files |= _add_file(packer, member, name, descriptor)
                    except _NotCopied as error:
                        left_out.append(f"{member!a} ({error})")
    return files, left_out


class _NotCopied(Exception):
    pass


def _add_file(packer: Packer, member: str, name: str, folder: int) -> dict[str, str]:
    try:
        mode = os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode
        if stat.S_ISDIR(mode):
            return {}
        if not stat.S_ISREG(mode):
            raise _NotCopied("a link or a special file")
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except OSError as error:
        raise _NotCopied(error.strerror) from None
    try:
        return {member: packer.add(member, _chunks(descriptor), executable=bool(mode & stat.S_IXUSR))}
    finally:
        os.close(descriptor)


def _chunks(descriptor: int) -> Iterator[bytes]:
    """A file is read no further than its present size, so one that keeps growing cannot hold the backup up."""
    for start in range(0, os.fstat(descriptor).st_size, MIB):
        yield os.pread(descriptor, MIB, start)


def _path_and_cause(error: OSError) -> str:
    return f"{error.filename!a} ({error.strerror})"
