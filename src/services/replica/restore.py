"""Making a home of the replica, and taking the replica over."""

import asyncio
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...storage import disk
from ...storage.database import Db
from ...storage.home import Home
from ...storage.log import Record
from ...storage.settings import Settings
from ...wire.errors import Damaged, StorageUnavailable
from ..backup.container import Container
from ..maintenance.contents import Citation
from ..progress import Progress
from . import manifests, packs, workspace_packs
from .bucket import Bucket, Taken
from .catalog import Catalog, new_writer
from .manifests import Manifest, Pack
from .packs import Spoiled

DOWNLOADS_AT_ONCE = 4
_BUSY = "The replica changes faster than it can be read. Stop the daemon that ships to it, and try again."


class ShippedMeanwhile(StorageUnavailable):
    """The old daemon shipped more before it was stopped. It can ship no more now, so restore once more."""


class Replica(Container):
    """The replica as its newest manifest lists it, downloaded."""

    def __init__(self, settings: Settings, scratch: Path, progress: Progress) -> None:
        self._bucket, self._scratch = Bucket(settings), scratch
        self._files: dict[str, Path] = {}
        self._catalog = Catalog(Home(scratch))
        self._manifest = asyncio.run(self._download_all(progress))
        self.made_at = self._manifest.at

    def records(self) -> Iterator[Record]:
        for pack in self._manifest.log:
            with self._files[pack.name].open("rb") as file:
                yield from packs.records_in(file)

    def pieces(self, cited: Iterator[Citation]) -> Iterator[bytes]:
        for pack in self._manifest.log:
            for entry, chunks in self._use_up(pack):
                if entry.key != packs.EVENTS:
                    yield b"".join(chunks)

    def add_files(self, db: Db, home: Home) -> None:
        erased = workspace_packs.erased_keys(db)
        for pack in reversed(self._manifest.workspaces):
            for entry, chunks in self._use_up(pack):
                if entry.key not in erased:
                    workspace_packs.put_back(home, entry, chunks)

    def _use_up(self, pack: Pack) -> Iterator[tuple[packs.Entry, Iterator[bytes]]]:
        """Each pack is removed once it is read, so that the disk need not hold the home twice."""
        keys = []
        with self._files[pack.name].open("rb") as file:
            for entry, chunks in packs.entries(file):
                keys.append(entry.key)
                yield entry, chunks
        self._catalog.set_keys(pack.name, [key for key in keys if key != packs.EVENTS])
        self._files[pack.name].unlink()

    async def _download_all(self, progress: Progress) -> Manifest:
        """A daemon may merge or erase meanwhile. A pack that is gone is damage only if it is still listed."""
        manifest = await manifests.required(self._bucket)
        for _ in range(manifests.TRIES):
            # The newest come first, since they are the first to be merged.
            waiting = [pack for pack in (*manifest.workspaces, *manifest.log) if pack.name not in self._files]
            downloads = (self._download(waiting, len(manifest.pack_names), progress) for _ in range(DOWNLOADS_AT_ONCE))
            if not (spoiled := {name for names in await asyncio.gather(*downloads) for name in names}):
                return manifest
            manifest = await manifests.required(self._bucket)
            for name in sorted(spoiled & manifest.pack_names):
                raise Damaged(
                    f"{Spoiled(name)} If the home is still there, delete that object and restart its daemon, "
                    "which ships it again. Otherwise restore a backup."
                )
        raise StorageUnavailable(_BUSY)

    async def _download(self, waiting: list[Pack], total: int, progress: Progress) -> list[str]:
        spoiled = []
        while waiting:
            pack = waiting.pop()
            with open(path := self._scratch / secrets.token_hex(16), "x+b", opener=disk.private) as file:
                try:
                    await packs.download(self._bucket, pack, file, self._scratch)
                    self._files[pack.name] = path
                except Spoiled:
                    spoiled.append(pack.name)
            progress("Downloading", min(len(self._files), total), total)
        return spoiled


class Takeover(Replica):
    """The old home is superseded last of all, so a restore that fails leaves it as it was."""

    def before_moving_in(self, home: Home) -> None:
        fence = asyncio.run(self._supersede(new_writer()))
        if fence.head != self._manifest.head:
            raise ShippedMeanwhile(_BUSY)
        self._catalog.set_writer(fence.writer)
        Home(self._scratch).replica_catalog.replace(home.replica_catalog)

    async def _supersede(self, writer: str) -> Manifest:
        for _ in range(manifests.TRIES):
            last = await manifests.required(self._bucket)
            # The number may have been free only because the daemon had gone past it. So the newest decides.
            if last.writer == writer:
                return last
            former = last.former | {last.writer: last.number + 1}
            with suppress(Taken):
                await manifests.add(
                    self._bucket, replace(last.next(last.at), writer=writer, former=former, taken_over=True)
                )
        raise StorageUnavailable(_BUSY)
