"""What a home knows of its replica: its own id as a writer, and which keys each pack holds. No content."""

import hashlib
import secrets
from contextlib import suppress
from pathlib import Path

import msgspec

from ...storage import disk
from ...storage.home import Home


def new_writer() -> str:
    return secrets.token_hex(16)


class Catalog:
    """Only the id is synced. The rest can be read from the replica again."""

    def __init__(self, home: Home) -> None:
        self._writer_file, self._packs = home.replica_catalog / "writer", home.replica_catalog / "packs"
        self._shipped_file = home.replica_catalog / "shipped"
        self._place = hashlib.sha256(str(home.settings.replica_url).encode()).hexdigest()
        disk.make_folder(self._packs)

    def writer(self) -> str:
        if not self._writer_file.exists():
            self.set_writer(new_writer())
        return self._writer_file.read_text().strip()

    def set_writer(self, writer: str) -> None:
        disk.replace_file(self._writer_file, writer.encode())

    def shipped(self) -> int:
        """What to report until the store has answered."""
        with suppress(OSError, ValueError):
            place, position = self._shipped_file.read_text().split()
            return int(position) if place == self._place else 0
        return 0

    def set_shipped(self, position: int) -> None:
        _write(self._shipped_file, f"{self._place} {position}".encode())

    def keys(self, pack: str) -> list[str] | None:
        try:
            return msgspec.json.decode(self._file(pack).read_bytes(), type=list[str])
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def set_keys(self, pack: str, keys: list[str]) -> None:
        _write(self._file(pack), msgspec.json.encode(keys))

    def forget(self, packs: set[str]) -> None:
        for pack in packs:
            self._file(pack).unlink(missing_ok=True)

    def keep_only(self, packs: set[str]) -> None:
        self.forget({path.name for path in set(self._packs.iterdir()) - set(map(self._file, packs))})

    def _file(self, pack: str) -> Path:
        return self._packs / pack.rpartition("/")[2]


def _write(path: Path, data: bytes) -> None:
    with open(path, "wb", opener=disk.private) as file:
        file.write(data)
