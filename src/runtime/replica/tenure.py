"""This home as the replica's one writer, from a first look at the store until a request fails.

Packs go up first, then the manifest that lists them, and only then is anything deleted.
"""

import asyncio
import tempfile
from collections.abc import Callable, Container, Sequence
from itertools import takewhile
from typing import IO, TypeVar

from msgspec.structs import replace

from ...services.replica import comparing, manifests, merging, packs
from ...services.replica.bucket import Bucket
from ...services.replica.catalog import Catalog
from ...services.replica.manifests import Manifest, Pack, Shelf
from ...services.replica.packs import PACKS, Draft
from ...services.store import Store
from ...wire.errors import HomeUnusable, StorageUnavailable, Superseded

T = TypeVar("T")

KEPT_STARTS = 8


class Tenure:
    """`manifest` is what the next one builds on. It leaves out of the stored one what must be shipped again."""

    def __init__(self, store: Store, bucket: Bucket, catalog: Catalog, stored: Manifest, has_versions: bool) -> None:
        self._store, self._bucket, self._catalog, self._scratch = store, bucket, catalog, store.home.staging
        self._stored, self._has_versions = stored, has_versions
        self.manifest = replace(stored, starts=(*stored.starts, stored.number + 1)[-KEPT_STARTS:])
        self._old_manifests: set[str] = set()
        self._publishing = asyncio.Lock()
        self.uploaded: list[Pack] = []  # of the log, and in no manifest yet

    @classmethod
    async def begin(
        cls, store: Store, bucket: Bucket, catalog: Catalog, last: "Tenure | None", spoiled: set[str]
    ) -> "Tenure":
        # Listed before the manifest is read, so that none of them can be a successor's.
        present, writer = await bucket.names(PACKS), await asyncio.to_thread(catalog.writer)
        found = await manifests.newest(bucket)
        stored = found or Manifest(1, writer, store.clock())
        shared = await store.read_in_thread(comparing.shared_packs, stored)
        _require_ours(stored, writer, shared)
        tenure = cls(store, bucket, catalog, stored, await bucket.prepare())
        if not found:
            await manifests.add(bucket, stored)
        whole = present - spoiled
        log = tuple(takewhile(lambda pack: pack.name in whole, shared))
        workspaces = tuple(pack for pack in stored.workspaces if pack.name in whole)
        tenure.manifest = replace(tenure.manifest, log=log, workspaces=workspaces)
        # A long catching up goes on where it broke off, unless it ended in a manifest whose answer was lost.
        if last and last.manifest.head == tenure.manifest.head:
            tenure.uploaded = list(takewhile(lambda pack: pack.name in whole, last.uploaded))
        needed = stored.pack_names | {pack.name for pack in tenure.uploaded}
        await bucket.delete({*filter(stored.outdates, await manifests.names(bucket)), *(present - needed)})
        await asyncio.to_thread(catalog.keep_only, needed)
        return tenure

    async def upload(self, draft: Draft) -> Pack:
        with draft.file:
            pack = await asyncio.to_thread(draft.finish)
            await asyncio.to_thread(self._catalog.set_keys, pack.name, draft.keys)
            self._require_unversioned(await self._bucket.put(pack.name, draft.file, self._scratch))
        return pack

    async def publish(self, shelf: Shelf, new: Sequence[Pack], old: Sequence[Pack] = ()) -> None:
        """List `new` in the place of the neighbours `old`, or else at the end."""
        async with self._publishing:
            listed: tuple[Pack, ...] = getattr(self.manifest, shelf)
            at = listed.index(old[0]) if old else len(listed)
            changed = {shelf: (*listed[:at], *new, *listed[at + len(old) :])}
            manifest = replace(self.manifest.next(self._store.clock()), **changed)
            await manifests.add(self._bucket, manifest)
            unlisted = self._stored.pack_names - manifest.pack_names
            self._old_manifests.add(self._stored.name)
            self.manifest = self._stored = manifest
            self.uploaded[:] = [pack for pack in self.uploaded if pack not in new]
        if unlisted:  # old manifests hold no content, so they wait for a request that is made anyway
            outdated, self._old_manifests = set(filter(manifest.outdates, self._old_manifests)), set()
            await self._bucket.delete(unlisted | outdated)
            await asyncio.to_thread(self._catalog.forget, unlisted)

    async def keys(self, pack: Pack) -> list[str]:
        if (keys := await asyncio.to_thread(self._catalog.keys, pack.name)) is None:
            keys = await self._read(pack, packs.keys_in)
            await asyncio.to_thread(self._catalog.set_keys, pack.name, keys)
        return keys

    async def drop(self, shelf: Shelf, pack: Pack, keys: set[str]) -> None:
        if shelf == "workspaces" and keys >= set(await self.keys(pack)):
            await self.publish(shelf, [], [pack])
        else:
            await self._rewrite(shelf, [pack], keys)

    async def merge(self, shelf: Shelf) -> None:
        while small := merging.next_merge(getattr(self.manifest, shelf)):
            await self._rewrite(shelf, small, ())

    async def _rewrite(self, shelf: Shelf, old: Sequence[Pack], without: Container[str]) -> None:
        """From the replica's own bytes, so that damage in the home never replaces a good copy."""
        draft = Draft(self._scratch)
        draft.head = old[-1].head

        def copy(file: IO[bytes]) -> None:
            for entry, chunks in packs.entries(file):
                if entry.key not in without:
                    draft.add(entry, chunks)

        for pack in old:
            await self._read(pack, copy)
        await self.publish(shelf, [await self.upload(draft)], old)

    async def _read(self, pack: Pack, read: Callable[[IO[bytes]], T]) -> T:
        with tempfile.TemporaryFile(dir=self._scratch) as file:
            await packs.download(self._bucket, pack, file, self._scratch)
            return await asyncio.to_thread(read, file)

    def _require_unversioned(self, version: str | None) -> None:
        if version and not self._has_versions:
            raise StorageUnavailable("The replica's bucket has had versioning turned on.")


def _require_ours(stored: Manifest, writer: str, shared: tuple[Pack, ...]) -> None:
    if writer in stored.former:
        raise Superseded("A restore has taken the replica over.")
    if stored.writer != writer:
        raise HomeUnusable(
            "The replica belongs to another home, so nothing is shipped. Point TURNLOG_REPLICA_URL at an empty place, "
            "or take the replica over with `turnlog replica restore`."
        )
    if shared != stored.log and not stored.taken_over:  # a restore may have gone back on purpose
        raise HomeUnusable(
            "The replica has events that this home lacks, so nothing is shipped. Get them with "
            "`turnlog replica restore --force`, or point TURNLOG_REPLICA_URL at an empty place."
        )
