"""The numbered lists of what the replica holds. The newest counts, and only one writer can make each number."""

import io
from typing import Literal

import msgspec
from msgspec.structs import replace

from ...storage.database import FORMAT_VERSION
from ...storage.log import GENESIS_HASH
from ...wire.base import Wire
from ...wire.checks import LogHead
from ...wire.errors import Damaged, HomeUnusable
from .bucket import Bucket, Missing

MANIFESTS = "manifests"
TRIES = 20  # a daemon may be shipping meanwhile

Shelf = Literal["log", "workspaces"]


class Pack(Wire, frozen=True):
    """`size` and `sha256` are of the decrypted object. A pack of the log has the events up to `head`."""

    name: str
    size: int
    sha256: str
    head: LogHead | None = None


class Manifest(Wire, frozen=True):
    number: int
    writer: str  # the id of the one home that may ship
    at: int
    log: tuple[Pack, ...] = ()
    workspaces: tuple[Pack, ...] = ()
    # The writers that a restore superseded, each with the number that it would make next. That manifest stays for good.
    former: dict[str, int] = msgspec.field(default_factory=dict)
    # So do the first manifests of the last few starts, which stop a daemon on a copy of the home's folder.
    starts: tuple[int, ...] = ()
    taken_over: bool = False  # and the new writer has not shipped yet
    format_version: int = FORMAT_VERSION

    @property
    def name(self) -> str:
        return f"{MANIFESTS}/{self.number:020}"

    @property
    def head(self) -> LogHead:
        return (self.log and self.log[-1].head) or LogHead(0, GENESIS_HASH)

    @property
    def pack_names(self) -> set[str]:
        return {pack.name for pack in (*self.log, *self.workspaces)}

    def next(self, at: int) -> "Manifest":
        return replace(self, number=self.number + 1, at=at, taken_over=False, format_version=FORMAT_VERSION)

    def outdates(self, name: str) -> bool:
        number = int(name.rpartition("/")[2])
        return number < self.number and number not in (*self.former.values(), *self.starts)


class _Format(Wire, frozen=True):
    format_version: int


async def names(bucket: Bucket) -> set[str]:
    return await bucket.names(MANIFESTS, r"\d{20}")


async def newest(bucket: Bucket) -> Manifest | None:
    for _ in range(TRIES):
        if not (listed := await names(bucket)):
            return None
        try:
            await bucket.get(name := max(listed), plain := io.BytesIO())
        except Missing:
            continue
        return _decode(name, plain.read())
    raise Damaged(f"The replica's store lists {name}, and does not have it.")


async def required(bucket: Bucket) -> Manifest:
    if (manifest := await newest(bucket)) and manifest.log:
        return manifest
    raise HomeUnusable("Nothing has been shipped to TURNLOG_REPLICA_URL. Check it, and its prefix or folder.")


async def add(bucket: Bucket, manifest: Manifest) -> str | None:
    """Raises Taken if another has made that number. Returns the object's version, if it has one."""
    return await bucket.put(manifest.name, io.BytesIO(msgspec.json.encode(manifest)), new=True)


def _decode(name: str, data: bytes) -> Manifest:
    try:
        if (version := msgspec.json.decode(data, type=_Format).format_version) > FORMAT_VERSION:
            raise HomeUnusable(f"The replica was made by a newer release, in format {version}. Upgrade turnlog.")
        manifest = msgspec.json.decode(data, type=Manifest)
    except msgspec.DecodeError:
        raise Damaged(f"The replica's object {name} is no manifest.") from None
    if manifest.name != name:
        raise Damaged(f"The replica's object {name} is another manifest under a new name.")
    return manifest
