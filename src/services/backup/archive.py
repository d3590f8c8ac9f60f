"""The archive: regular files and folders in a tar.gz, with a manifest at its end."""

import errno
import gzip
import hashlib
import json
import os
import shutil
import stat
import tarfile
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal

import msgspec

from ...storage import disk
from ...storage.database import FORMAT_VERSION
from ...storage.workspaces.workspace import is_too_long
from ...wire.base import Wire
from ...wire.checks import Damage, LogHead
from ...wire.errors import Damaged, HomeUnusable, StorageUnavailable, TooLarge
from ...wire.limits import MIB, PATH_BYTES, size_text
from ..progress import Progress

MANIFEST = "manifest.json"
EVENTS = "events.jsonl"
MANIFEST_BYTES = 64 * MIB

# Results are mostly compressed already, and on text the fastest level gets most of the gain.
_COMPRESSION = 1
_IN_MEMORY_BYTES = 4 * MIB


class Manifest(Wire, frozen=True):
    """The head vouches for the events, and they for blobs, texts and transcripts. `files` vouches for the rest."""

    head: LogHead
    created_at: int
    skipped: list[Damage]
    left_out: list[str]
    format: Literal["turnlog-backup"]
    format_version: int
    release: str
    missing: list[str]  # the members that `skipped` would have been, then those that an earlier restore lacked
    files: dict[str, str]  # SHA-256 by path


class Packer:
    def __init__(self, tar: tarfile.TarFile, scratch: Path, at: int) -> None:
        self._tar, self._scratch, self._seconds = tar, scratch, at // 1000

    def add(self, member: str, chunks: Iterable[bytes], *, executable: bool = False) -> str:
        """Add a file, unless `chunks` raises, and return its SHA-256."""
        digest = hashlib.sha256()
        with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(self._scratch)) as spool:
            for chunk in chunks:
                digest.update(chunk)
                spool.write(chunk)
            size = spool.tell()
            spool.seek(0)
            self._put(member, spool, size=size, mode=disk.FOLDER_MODE if executable else disk.FILE_MODE)
        return digest.hexdigest()

    def add_folder(self, member: str) -> None:
        self._put(member, None, type=tarfile.DIRTYPE, mode=disk.FOLDER_MODE)

    def add_manifest(self, manifest: Manifest) -> None:
        # The standard encoder, because a file's name need not be valid Unicode.
        text = json.dumps(msgspec.to_builtins(manifest), indent=1).encode()
        if len(text) > MANIFEST_BYTES:
            raise TooLarge(f"{len(manifest.files):,} workspace files are too many. Move some to a linked folder.")
        self.add(MANIFEST, [text])

    def _put(self, member: str, data: IO[bytes] | None, **fields: Any) -> None:
        info = tarfile.TarInfo(member)
        for name, value in {**fields, "mtime": self._seconds}.items():
            setattr(info, name, value)
        self._tar.addfile(info, data)
        _forget_members(self._tar)


@contextmanager
def packing(file: IO[bytes], scratch: Path, at: int) -> Iterator[Packer]:
    with gzip.GzipFile("", "wb", _COMPRESSION, file) as zipped, tarfile.open(fileobj=zipped, mode="w") as tar:
        tar.copybufsize = MIB  # type: ignore[attr-defined]
        yield Packer(tar, scratch, at)


class _Unzipped(gzip.GzipFile):
    """tarfile believes its headers, and would read one of any size into memory."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= MIB:
            raise tarfile.ReadError(f"a header is over the limit of {size_text(MIB)}")
        return super().read(size)


def unpack(file: IO[bytes], folder: Path, progress: Progress) -> Manifest:
    """Extract into an empty folder. Only plain files and folders that stay inside it are accepted."""
    name, total = file.name, os.fstat(file.fileno()).st_size
    with _Unzipped(fileobj=file, mode="rb") as zipped:
        try:
            with tarfile.open(fileobj=zipped, mode="r:") as tar:
                while info := tar.next():
                    if file.seekable():  # a pipe has no length
                        progress("Unpacking", file.tell(), total)
                    _extract(tar, info, folder)
                    _forget_members(tar)
            while zipped.read(MIB):  # gzip's own checksum comes last
                pass
        except (
            tarfile.TarError,
            gzip.BadGzipFile,
            zlib.error,
            EOFError,
            ValueError,
            IndexError,
            RecursionError,
        ) as error:
            raise Damaged(
                f"{name} is cut short, altered or no tar.gz ({error}). Use another copy, "
                "or if it is an export of the log use `turnlog events import`."
            ) from None
    progress("Unpacking", total, total)
    return _manifest(name, folder / MANIFEST)


def _extract(tar: tarfile.TarFile, info: tarfile.TarInfo, folder: Path) -> None:
    name = PurePosixPath(info.name)
    if name.is_absolute() or ".." in name.parts or not (info.isfile() or info.isdir()) or info.issparse():
        raise Damaged(
            f"The archive's {info.name!r} is a link, a special file or a path that leads outside. It was refused."
        )
    if is_too_long(PurePosixPath(*name.parts[2:])):  # what follows teams/<id>
        raise Damaged(f"The archive has a path that is over the limit of {size_text(PATH_BYTES)}. It was altered.")
    if info.size > shutil.disk_usage(folder).free:
        raise StorageUnavailable(f"There is no room in {folder.parent} for {name} ({size_text(info.size)}). Free some.")
    try:
        disk.make_folder(folder / (name if info.isdir() else name.parent))
        if source := tar.extractfile(info):
            with open(folder / name, "xb", opener=disk.private) as target:
                shutil.copyfileobj(source, target, MIB)
            if info.mode & stat.S_IXUSR:
                (folder / name).chmod(disk.FOLDER_MODE)
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise Damaged(f"The archive holds {info.name!r} more than once. It was altered.") from None
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        raise Damaged(f"The archive's {str(name)[:100]!r} has a longer name than this disk allows.") from None


def _manifest(archive: str, path: Path) -> Manifest:
    try:
        with path.open("rb") as file:
            given = json.loads(file.read(MANIFEST_BYTES))
        if given["formatVersion"] > FORMAT_VERSION:
            raise HomeUnusable(
                f"{archive} was made by a newer release, in format {given['formatVersion']}. Upgrade turnlog."
            )
        return msgspec.convert(given, Manifest)
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise Damaged(f"{archive} has no usable {MANIFEST} ({error}). It is cut short, or no turnlog backup.") from None


def _forget_members(tar: tarfile.TarFile) -> None:
    """tarfile remembers every header, so its memory would grow with the home."""
    tar.members.clear()  # type: ignore[attr-defined]
