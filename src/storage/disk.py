"""Writing files so that only their owner can read them and a power cut does not undo them."""

import errno
import os
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import IO

from ..host.syncing import sync_descriptor
from ..wire.limits import KIB

FILE_MODE = 0o600
FOLDER_MODE = 0o700
IN_MEMORY_BYTES = 64 * KIB  # what each reading thread has held once stays with the process

_syncing = ThreadPoolExecutor(16, "turnlog-sync")

# Inode, size and both change times. Any write moves the last, and no ordinary program can set it back.
FileState = tuple[int, int, int, int]


def state_of(status: os.stat_result) -> FileState:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def private(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags | os.O_NOFOLLOW, FILE_MODE)


@contextmanager
def descriptor_of(path: Path) -> Iterator[int]:
    """For syncing or locking a file or a folder. Closing it lets go of the lock."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync(path: Path) -> None:
    with descriptor_of(path) as descriptor:
        sync_descriptor(descriptor)


def sync_all(paths: Collection[Path]) -> None:
    """All at once, so that the file system can serve them with one write of its journal."""
    list((_syncing.map if len(paths) > 2 else map)(sync, paths))


def make_folder(path: Path) -> None:
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(FOLDER_MODE, exist_ok=True)
        sync(path.parent)


def replace_file(path: Path, data: bytes) -> None:
    draft = path.with_name(f"{path.name}.new")
    with open(draft, "wb", opener=private) as file:
        file.write(data)
    sync(draft)
    draft.replace(path)
    sync(path.parent)


def spooled(folder: Path, chunks: Iterable[bytes]) -> IO[bytes]:
    """The chunks in a nameless file, so that a slow reader holds neither memory nor a snapshot."""
    copy = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(folder))  # noqa: SIM115
    try:
        for chunk in chunks:
            copy.write(chunk)
    except BaseException:
        copy.close()
        raise
    copy.seek(0)
    return copy


def spooled_if_room(folder: Path, chunks: Callable[[], Iterable[bytes]]) -> IO[bytes]:
    """Like `spooled`, but in memory if need be: a full disk must not keep people from what they have stored."""
    with suppress(OSError):
        return spooled(folder, chunks())
    return BytesIO(b"".join(chunks()))


def remove(path: Path) -> None:
    """Remove a file or folder, if it is there. Links are removed, never followed."""
    if path.is_dir() and not path.is_symlink():
        # A program can nest folders deeper than `shutil.rmtree` goes.
        if subprocess.run(["/bin/rm", "-rf", "--", path], capture_output=True).returncode:
            raise OSError(errno.ENOTEMPTY, "some of what it holds cannot be removed", str(path))
    else:
        path.unlink(missing_ok=True)
