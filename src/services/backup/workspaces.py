"""Going through the workspaces that the home owns, as they are found: Agents may be writing in them."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...projections import teams
from ...storage.database import Db
from ...storage.home import Home
from ...storage.workspaces.workspace import is_too_long
from ...wire.base import EVERYTHING
from ...wire.limits import MIB, PATH_BYTES, size_text


class OpenFile(NamedTuple):
    descriptor: int
    status: os.stat_result

    @property
    def executable(self) -> bool:
        return bool(self.status.st_mode & stat.S_IXUSR)

    def chunks(self) -> Iterator[bytes]:
        """No further than the size that it had, so a file that keeps growing holds nothing up."""
        for start in range(0, self.status.st_size, MIB):
            yield os.pread(self.descriptor, MIB, start)


def owned(db: Db, home: Home, left_out: list[str]) -> list[Path]:
    roots = [home.user_folders]
    for team in teams.page(db, EVERYTHING)[0]:
        root = team.workspace(home)
        if team.link or root.is_symlink():
            left_out.append(f"{root} (the linked folder of Team {team.id})")
        else:
            roots.append(root)
    return [root for root in roots if root.is_dir()]


def walk(home: Home, root: Path, left_out: list[str]) -> Iterator[tuple[Path, OpenFile | None]]:
    """Each folder, and each plain file, which stays open until the next is asked for. No link is followed."""

    def unreadable(error: OSError) -> None:
        left_out.append(f"{error.filename!a} ({error.strerror})")

    for folder, below, _, descriptor in os.fwalk(root, onerror=unreadable):
        yield Path(folder), None
        for name in sorted(os.listdir(descriptor)):
            path = Path(folder, name)
            try:
                if is_too_long(path.relative_to(root)):
                    below[:] = set(below) - {name}
                    raise _NotCopied(f"its path is over {size_text(PATH_BYTES)}")
                opened = _open(name, descriptor)
            except _NotCopied as error:
                left_out.append(f"{home.relative(path)!a} ({error})")
                continue
            if opened is not None:
                try:
                    yield path, OpenFile(opened, os.fstat(opened))
                finally:
                    os.close(opened)


class _NotCopied(Exception):
    pass


def _open(name: str, folder: int) -> int | None:
    try:
        mode = os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode
        if stat.S_ISDIR(mode):
            return None
        if not stat.S_ISREG(mode):
            raise _NotCopied("a link or a special file")
        return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except OSError as error:
        raise _NotCopied(error.strerror) from None
