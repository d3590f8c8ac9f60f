"""A Team's folder, as tools reach it.

A path is resolved first, then opened one step at a time without following links. So a link that is swapped in
between the check and the use is an error, not a way out.
"""

import errno
import functools
import hashlib
import itertools
import os
import secrets
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePath, PurePosixPath
from typing import BinaryIO

from ...host.syncing import sync_descriptor
from ...wire.limits import PATH_BYTES, size_text
from ..disk import FILE_MODE, FOLDER_MODE, state_of

UPLOADS = "uploads"

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_PLAIN_SPACES = str.maketrans("\u202f\xa0", "  ")


class WorkspaceError(Exception):
    """Says what is wrong in words that the model can act on, and never where the workspace lies."""


def stamp_of(path: Path, status: os.stat_result | None) -> str:
    """Stands for a folder, or for a file until it changes."""
    return hashlib.sha256(os.fsencode(f"{path} {status and state_of(status)}")).hexdigest()


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root

    def listing(self, path: str, most: int) -> list[str]:
        """Up to `most` files below a folder, nearest first, each with its size. Hidden folders are not entered."""
        lines: list[str] = []
        with _explained(path):
            folders = [self._resolve(path)]
            for parts in folders:
                with self._folder(parts) as folder, os.scandir(folder) as found:
                    for entry in sorted(itertools.islice(found, most - len(lines)), key=lambda entry: entry.name):
                        name = "/".join((*parts, entry.name))
                        if entry.is_dir(follow_symlinks=False):
                            lines.append(f"{name}/")
                            if not entry.name.startswith(".") and os.access(entry.name, os.R_OK, dir_fd=folder):
                                folders.append((*parts, entry.name))
                        else:
                            size = size_text(entry.stat(follow_symlinks=False).st_size)
                            lines.append(f"{name} ({'link' if entry.is_symlink() else size})")
                if len(lines) == most:
                    break
        return sorted(lines)

    def read(self, path: str, most: int) -> bytes:
        """The first `most` bytes of a file."""
        with self._reading(path) as (file, _, _):
            return file.read(most)

    def open(self, path: str) -> BinaryIO:
        """A file to read, which the caller closes."""
        with self._reading(path) as (file, _, _):
            return os.fdopen(os.dup(file.fileno()), "rb")

    def capture(self, path: str, most: int) -> bytes:
        """A whole file, exactly as it stood at one moment."""
        return self._captured(path, most)[0]

    def _captured(self, path: str, most: int) -> tuple[bytes, os.stat_result]:
        with self._reading(path) as (file, folder, name):
            before = os.fstat(file.fileno())
            if before.st_size > most:
                raise WorkspaceError(f"{path} has {before.st_size:,} bytes, over the limit of {size_text(most)}.")
            data = file.read(before.st_size + 1)
            after = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if len(data) != before.st_size or state_of(after) != state_of(before):
                raise WorkspaceError(f"{path} changed while it was being read. Try again once it is finished.")
            return data, before

    def write(self, path: str, data: bytes) -> None:
        with self.replacing(path) as file:
            file.write(data)

    def check(self, path: str) -> None:
        """Raise if a path leads outside."""
        with _explained(path):
            self._resolve(path)

    @contextmanager
    def replacing(self, path: str, draft_id: str | None = None) -> Iterator[BinaryIO]:
        """Replace a file in one step, so that a failed write leaves the old one.

        A write that is repeated after a crash gives the same `draft_id`, and so clears what the crash left.
        """
        with _explained(path), self._parent(path, create=True) as (folder, name):
            mode = FILE_MODE
            with suppress(FileNotFoundError):
                status = os.stat(name, dir_fd=folder, follow_symlinks=False)
                _require_regular(status, path)
                mode = stat.S_IMODE(status.st_mode) & 0o777
            draft = f".{draft_id or secrets.token_hex(8)}.tmp"
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)
            with _created(folder, draft, mode) as file:
                yield file
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
            sync_descriptor(folder)

    def upload(self, name: str, data: bytes) -> str:
        """Save an attachment under a name that is free, and return its path."""
        wanted = PurePosixPath(name.strip())
        with _explained(UPLOADS), self._folder(self._resolve(UPLOADS), create=True) as folder:
            for number in itertools.count(1):
                free = wanted.name if number == 1 else f"{wanted.stem}-{number}{wanted.suffix}"
                with suppress(FileExistsError), _created(folder, free, FILE_MODE) as file:
                    file.write(data)
                    break
            sync_descriptor(folder)
        return f"{UPLOADS}/{free}"

    def has(self, path: str) -> bool:
        with suppress(WorkspaceError), self._reading(path):
            return True
        return False

    def stamp(self, path: str) -> str | None:
        with suppress(WorkspaceError), self._reading(path) as (file, _, _):
            return stamp_of(self.root.joinpath(*self._resolve(path)), os.fstat(file.fileno()))
        return None

    def holds_upload(self, path: str, byte_length: int, sha256: str) -> bool:
        with suppress(WorkspaceError, OSError), self._folder(self._resolve(UPLOADS)) as folder:
            return _holds(folder, PurePosixPath(path).name, byte_length, sha256)
        return False

    def remove_upload(self, path: str, byte_length: int, sha256: str) -> None:
        """Remove an upload, unless it has changed or something else has taken its name."""
        name = PurePosixPath(path).name
        with _explained(path), suppress(FileNotFoundError), self._folder(self._resolve(UPLOADS)) as folder:
            if _holds(folder, name, byte_length, sha256):
                os.unlink(name, dir_fd=folder)
                sync_descriptor(folder)

    def _resolve(self, path: str) -> tuple[str, ...]:
        given = PurePosixPath(path)
        if given.is_absolute() or ".." in given.parts or "\0" in path:
            raise WorkspaceError(f"{path!r} is not a path inside the workspace. Use a relative path without '..'.")
        if not self.root.is_dir():
            raise WorkspaceError("The Team's workspace folder is missing. The owner has to put it back.")
        real = Path(os.path.realpath(functools.reduce(_as_saved, given.parts, self.root)))
        if not real.is_relative_to(self.root):
            raise WorkspaceError(f"{path} leads out of the workspace.")
        if is_too_long(inside := real.relative_to(self.root)):
            raise WorkspaceError(f"The path is over the limit of {size_text(PATH_BYTES)}. Use a shorter one.")
        return inside.parts

    @contextmanager
    def _folder(self, parts: tuple[str, ...], *, create: bool = False) -> Iterator[int]:
        with ExitStack() as opened:
            folder = os.open(self.root, _FOLDER)
            opened.callback(os.close, folder)
            for part in parts:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(part, FOLDER_MODE, dir_fd=folder)
                        sync_descriptor(folder)
                folder = os.open(part, _FOLDER, dir_fd=folder)
                opened.callback(os.close, folder)
            yield folder

    @contextmanager
    def _parent(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        if not (parts := self._resolve(path)):
            raise WorkspaceError("Give the path of a file in the workspace.")
        with self._folder(parts[:-1], create=create) as folder:
            yield folder, parts[-1]

    @contextmanager
    def _reading(self, path: str) -> Iterator[tuple[BinaryIO, int, str]]:
        with _explained(path), self._parent(path) as (folder, name), _opened(folder, name) as file:
            _require_regular(os.fstat(file.fileno()), path)
            yield file, folder, name


def is_too_long(inside: PurePath) -> bool:
    return len(os.fsencode(inside)) > PATH_BYTES


def _as_saved(folder: Path, name: str) -> Path:
    """The entry of that name, or else the only one that looks the same. macOS saves names that nobody types."""
    if (name.isascii() and " " not in name) or os.path.lexists(folder / name):
        return folder / name
    alike = []
    with suppress(OSError):
        alike = [saved for saved in os.listdir(folder) if _plain(saved) == _plain(name)]
    return folder / (alike[0] if len(alike) == 1 else name)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).translate(_PLAIN_SPACES)


def _opened(folder: int, name: str) -> BinaryIO:
    # Without O_NONBLOCK, opening a FIFO waits for a writer.
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    return open(name, "rb", opener=lambda name, _: os.open(name, flags, dir_fd=folder))


def _holds(folder: int, name: str, byte_length: int, sha256: str) -> bool:
    with _opened(folder, name) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size != byte_length:
            return False
        return hashlib.sha256(file.read(byte_length + 1)).hexdigest() == sha256


@contextmanager
def _created(folder: int, name: str, mode: int) -> Iterator[BinaryIO]:
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder)
    try:
        with open(descriptor, "wb") as file:
            if mode != FILE_MODE:
                os.fchmod(descriptor, mode)  # the umask has taken its share
            yield file
            file.flush()
            sync_descriptor(descriptor)
    except BaseException:
        os.unlink(name, dir_fd=folder)
        raise


def _require_regular(status: os.stat_result, path: str) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise WorkspaceError(f"{path} is not a regular file.")


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise WorkspaceError(f"There is no {path} in the workspace.") from None
    except OSError as error:
        cause = "it is a link that cannot be followed" if error.errno == errno.ELOOP else error.strerror
        raise WorkspaceError(f"Cannot use {path}: {cause}.") from None
