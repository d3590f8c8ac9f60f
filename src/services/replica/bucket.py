"""The place that TURNLOG_REPLICA_URL names. What goes in is encrypted, and what comes out is decrypted."""

import asyncio
import io
import os
import re
import secrets
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from ...storage import disk
from ...storage.settings import Settings
from ...wire.errors import Damaged, HomeUnusable, StorageUnavailable
from ...wire.limits import MIB
from .encryption import Key, library

PART_BYTES = 12 * MIB  # a larger object goes up in parts
PROBES = "probes"

# An http:// endpoint is the owner's choice, and all that travels is encrypted.
_CLIENT = {"allow_http": True, "connect_timeout": "5s", "read_timeout": "60s", "timeout": "1h"}
_RETRY = {"max_retries": 2, "retry_timeout": timedelta(seconds=10)}
_S3_VARIABLES = {
    "AWS_ENDPOINT_URL": r"https?://[\w.:\[\]-]+(/[\w./-]*)?",
    "AWS_REGION": r"[\w-]+",
    **dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"), "[ -~]+"),
}
_NO_STORE = (
    "TURNLOG_REPLICA_URL is not valid, or one of the store's own variables is not. Give s3://BUCKET/PREFIX, "
    "gs://BUCKET/PREFIX, az://CONTAINER/PREFIX or a folder's full path. A server's address goes in AWS_ENDPOINT_URL."
)


class Missing(Damaged):
    """There is no such object."""


class Taken(StorageUnavailable):
    """There is an object of that name already."""


class Bucket:
    def __init__(self, settings: Settings) -> None:
        """Checks the settings, and makes no request."""
        if not settings.replica_url:
            raise HomeUnusable("TURNLOG_REPLICA_URL is not set. Set it to s3://BUCKET/PREFIX, or to a folder.")
        self._key, self._errors = Key(settings.replica_key), library("obstore").exceptions
        self._url, self.folder = settings.replica_url, settings.replica_folder
        self._remote = None if self.folder else self._remote_store()

    async def put(self, name: str, plain: IO[bytes], scratch: Path | None = None, *, new: bool = False) -> str | None:
        """Store an object durably, and return its version if it has one. If it must be `new`, this may raise Taken."""
        with self._in_our_words(name), _spool(scratch) as sealed:
            await asyncio.to_thread(self._key.encrypt, plain, sealed)
            sealed.seek(0)
            stored = await self._store.put_async(
                name, sealed, mode="create" if new else "overwrite", chunk_size=PART_BYTES, max_concurrency=1
            )
            if self.folder:  # obstore leaves that to the system
                path = self.folder / name
                await asyncio.to_thread(disk.sync_all, [path, path.parent, self.folder])
        version: str | None = stored["version"]
        return None if version == "null" else version

    async def get(self, name: str, plain: IO[bytes], scratch: Path | None = None) -> None:
        with _spool(scratch) as sealed:
            with self._in_our_words(name):
                async for chunk in (await self._store.get_async(name)).stream(MIB):
                    sealed.write(chunk)
            sealed.seek(0)
            await asyncio.to_thread(self._key.decrypt, sealed, plain, name)
        plain.seek(0)

    async def names(self, prefix: str, pattern: str = "[0-9a-f]{32}") -> set[str]:
        """Only names of our own pattern, so that nobody else's object is ever deleted."""
        if self.folder and not self.folder.exists():
            return set()
        with self._in_our_words(None):
            listed = await self._store.list(prefix).collect_async()
        return {one["path"] for one in listed if re.fullmatch(f"{prefix}/{pattern}", one["path"])}

    async def delete(self, names: Collection[str]) -> None:
        with self._in_our_words(None):
            if self.folder:
                await asyncio.to_thread(_unlink, [self.folder / name for name in names])
            elif names:
                await self._store.delete_async(list(names))

    async def prepare(self) -> bool:
        """Raise unless the store can fence and erase. Returns whether it gives out versions all the same."""
        if self.folder:
            with self._in_our_words(None):
                disk.make_folder(self.folder)
                _unlink([path for path in self.folder.glob("*/*#*") if re.fullmatch(r"[0-9a-f]{20,}#\d+", path.name)])
        name = f"{PROBES}/{secrets.token_hex(16)}"
        version, fences = await self.put(name, io.BytesIO(), new=True), True
        with suppress(Taken):
            await self.put(name, io.BytesIO(), new=True)
            fences = False
        await self.delete(await self.names(PROBES) | {name})
        if version and await self._keeps(name, version):
            raise HomeUnusable(
                "The replica's bucket has versioning turned on, so erased content would stay in its old versions. "
                "Nothing is shipped to it. Use a bucket without versioning."
            )
        if not fences:
            raise HomeUnusable(
                "The replica's store ignores conditional writes (If-None-Match), so two daemons could overwrite "
                "each other. Nothing is shipped to it. Upgrade the store, or use another."
            )
        return version is not None

    async def _keeps(self, name: str, version: str) -> bool:
        """Google's store numbers every object, kept or not. So ask for one that was deleted."""
        with self._in_our_words(name):
            try:
                await self._store.get_async(name, options={"version": version})
            except FileNotFoundError:
                return False
            except self._errors.PermissionDeniedError:
                pass  # what cannot be read fails closed
        return True

    @property
    def _store(self) -> Any:
        return self._remote or library("obstore.store").LocalStore(self.folder)

    def _remote_store(self) -> Any:
        if not re.match(r"(?i)(s3a?|gs|az|azure|adl|abfss?)://[^/:\s]+(/|$)", self._url):
            raise HomeUnusable(_NO_STORE)
        config = _s3_variables() if self._url.lower().startswith("s3") else None
        try:
            return library("obstore.store").from_url(
                self._url, config=config, client_options=_CLIENT, retry_config=_RETRY
            )
        except (ValueError, self._errors.BaseError):
            raise HomeUnusable(_NO_STORE) from None

    @contextmanager
    def _in_our_words(self, name: str | None) -> Iterator[None]:
        """A store's own message may quote credentials and signatures, so only its code is passed on."""
        try:
            yield
        except self._errors.AlreadyExistsError:
            raise Taken("Another program wrote to the replica just now.") from None
        except (self._errors.PermissionDeniedError, self._errors.UnauthenticatedError) as error:
            raise StorageUnavailable(
                f"The replica's store refuses access ({_cause(error)}). "
                "Check its credentials, which must allow listing, reading, writing and deleting."
            ) from None
        except (self._errors.BaseError, OSError) as error:
            if name and isinstance(error, FileNotFoundError) and "NoSuchBucket" not in str(error):
                raise Missing(f"The replica's object {name} is missing.") from None
            raise StorageUnavailable(
                f"The replica's store cannot be used ({_cause(error)}). Check that it is there, "
                "and check TURNLOG_REPLICA_URL and the store's address, region and credentials."
            ) from None


def _s3_variables() -> dict[str, str]:
    """obstore would take a pasted line break as part of the value, and it panics at what no request can hold."""
    given = {name: value for name in _S3_VARIABLES if (value := os.environ.get(name, "").strip())}
    for name, value in given.items():
        if not re.fullmatch(_S3_VARIABLES[name], value, re.ASCII):
            hint = "Give an address that starts with https:// or http://." if "URL" in name else "Copy it again."
            raise HomeUnusable(f"{name} is not valid. {hint}")
    return {name.lower(): value for name, value in given.items()}


def _cause(error: Exception) -> str:
    for pattern in (r"<Code>([A-Za-z]+)</Code>", r"status code: (\d{3})", r"([A-Z][a-z /-]+) \(os error \d+\)"):
        if found := re.search(pattern, str(error)):
            return found[1]
    return getattr(error, "strerror", None) or "no answer"


def _spool(scratch: Path | None) -> IO[bytes]:
    return tempfile.TemporaryFile(dir=scratch) if scratch else io.BytesIO()


def _unlink(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
