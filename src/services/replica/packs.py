"""A pack: entries, compressed with zstd. Each is a line of JSON, then chunks that start with their length."""

import asyncio
import hashlib
import io
import secrets
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import msgspec
import zstandard

from ...storage.log import Record
from ...wire.base import Wire
from ...wire.checks import LogHead
from ...wire.errors import Damaged
from ...wire.limits import MIB
from .bucket import Bucket
from .manifests import Pack

PACKS = "packs"
FULL_BYTES = 8 * MIB  # an erasure rewrites whole packs, so they stay small
EVENTS = "events"
_LENGTH_BYTES = 4


class Entry(Wire, frozen=True, omit_defaults=True):
    """`key` is EVENTS, a citation as JSON, or the stamp of the workspace's file or folder at `path`."""

    key: str
    path: str | None = None  # in the home's `teams`, percent-encoded. A folder's ends with a slash.
    executable: bool = False


class Spoiled(Damaged):
    """This pack is missing or altered."""

    def __init__(self, name: str) -> None:
        super().__init__(f"The replica's object {name} is missing, altered or cut short.")
        self.name = name


_decode_entry = msgspec.json.Decoder(Entry).decode
_decode_events = msgspec.json.Decoder(tuple[int, str, int, str, str, str]).decode_lines


class Draft:
    """A pack in the making, in a nameless file."""

    def __init__(self, scratch: Path) -> None:
        self.file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
        self.keys: list[str] = []
        self.head: LogHead | None = None
        self._zipped = zstandard.ZstdCompressor(level=1).stream_writer(self.file, closefd=False)

    @property
    def is_full(self) -> bool:
        return self.file.tell() >= FULL_BYTES

    def add(self, entry: Entry, chunks: Iterable[bytes]) -> None:
        self._zipped.write(msgspec.json.encode(entry) + b"\n")
        for data in chunks:
            for chunk in (data[start : start + MIB] for start in range(0, len(data), MIB)):  # a reader holds one whole
                self._zipped.write(len(chunk).to_bytes(_LENGTH_BYTES))
                self._zipped.write(chunk)
        self._zipped.write(bytes(_LENGTH_BYTES))
        if entry.key != EVENTS:
            self.keys.append(entry.key)

    def add_events(self, records: list[Record]) -> None:
        if records:
            rows = [(*record[:4], record.state.decode(), record.hash) for record in records]
            self.add(Entry(EVENTS), [msgspec.json.Encoder().encode_lines(rows)])
            self.head = LogHead(records[-1].position, records[-1].hash)

    def finish(self) -> Pack:
        self._zipped.flush(zstandard.FLUSH_FRAME)
        size = self.file.tell()
        return Pack(f"{PACKS}/{secrets.token_hex(16)}", size, _digest(self.file), self.head)


async def download(bucket: Bucket, pack: Pack, file: IO[bytes], scratch: Path) -> None:
    try:
        await bucket.get(pack.name, file, scratch)
    except Damaged:
        raise Spoiled(pack.name) from None
    if await asyncio.to_thread(_digest, file) != pack.sha256:
        raise Spoiled(pack.name)


def entries(file: IO[bytes]) -> Iterator[tuple[Entry, Iterator[bytes]]]:
    """An entry's chunks can be read until the next entry is asked for."""
    unzipped = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file, closefd=False))
    while line := unzipped.readline():
        chunks = iter(lambda: unzipped.read(int.from_bytes(unzipped.read(_LENGTH_BYTES))), b"")
        yield _decode_entry(line), chunks
        deque(chunks, maxlen=0)


def keys_in(file: IO[bytes]) -> list[str]:
    return [entry.key for entry, _ in entries(file) if entry.key != EVENTS]


def records_in(file: IO[bytes]) -> Iterator[Record]:
    for entry, chunks in entries(file):
        if entry.key == EVENTS:
            for position, stream, version, topic, state, digest in _decode_events(b"".join(chunks)):
                yield Record(position, stream, version, topic, state.encode(), digest)


def _digest(file: IO[bytes]) -> str:
    file.seek(0)
    digest: str = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    file.seek(0)
    return digest
