"""Pi's session files of versions 1 to 3, as version 3. Unknown entries and fields pass through."""

from collections.abc import Iterator
from typing import Any, ClassVar

import msgspec

from ...events.usage import Charge, as_nano_usd
from ...wire.json_shape import TOO_DEEP, is_too_deep
from ...wire.limits import NESTING_LEVELS
from ..transcripts import pi
from .lines import without_halves
from .reader import DamagedLine, Json, Reader, Used


class PiReader(Reader):
    format: ClassVar[str] = "pi"
    is_strict: ClassVar[bool] = True

    version: int = 0
    entries: int = 0

    @staticmethod
    def recognises(record: Json) -> bool:
        return record.get("type") == "session"

    def read(self, line: bytes) -> Iterator[Json | Used]:
        entry = _parsed(line)
        if not self.version:
            self._open(entry)
            return
        if entry["type"] == "session":
            raise DamagedLine("is a second session header", "Keep only one session")
        self.entries += 1
        yield _upgraded(entry, self.version, self.entries)
        if entry["type"] == "session_info" and isinstance(entry.get("name"), str):
            self.title = entry["name"]
        elif isinstance(message := entry.get("message"), dict) and message.get("usage"):
            yield from _used(entry, message)

    def _open(self, header: Json) -> None:
        if header["type"] != "session":
            raise DamagedLine("is no session header")
        if (version := header.get("version", 1)) not in (1, 2, 3):
            problem = f"has version {version!r}, and this turnlog reads the numbers 1 to 3"
            raise DamagedLine(problem, "A later release may read it. Or change the version")
        self.version, self.header, self.session_id = int(version), header | {"version": 3}, str(header.get("id"))
        self.folder = header["cwd"] if isinstance(header.get("cwd"), str) else None


def _parsed(line: bytes) -> Json:
    try:
        entry = _decoded(line)
    except UnicodeDecodeError:
        raise DamagedLine("is not UTF-8", "Change the encoding to UTF-8") from None
    except msgspec.DecodeError as error:
        raise DamagedLine(f"is not one JSON value ({error})") from None
    except RecursionError:
        raise DamagedLine(TOO_DEEP) from None
    if line.count(b"{") + line.count(b"[") > NESTING_LEVELS and is_too_deep(entry):
        raise DamagedLine(TOO_DEEP)
    if not isinstance(entry, dict) or not isinstance(entry.get("type"), str):
        raise DamagedLine("is not a JSON object with a `type`")
    return entry


def _decoded(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        line.decode()  # so that another encoding is named as the cause
        return msgspec.json.decode(without_halves(line))


def _upgraded(entry: Json, version: int, index: int) -> Json:
    """Version 1 has no ids, and counts entries with the header as 0. Version 2 has another name for one role."""
    if version == 1:
        entry |= {"id": f"{index:08x}", "parentId": f"{index - 1:08x}" if index > 1 else None}
        if entry["type"] == "compaction" and isinstance(kept := entry.pop("firstKeptEntryIndex", None), int):
            entry["firstKeptEntryId"] = f"{kept if 0 < kept < index else index:08x}"
    if version < 3 and isinstance(message := entry.get("message"), dict) and message.get("role") == "hookMessage":
        message["role"] = "custom"
    return entry


def _used(entry: Json, message: Json) -> Iterator[Used]:
    provider, model = message.get("provider"), message.get("model")
    if message.get("role") != "assistant" or (provider and message.get("api") == provider):
        return  # turnlog wrote it, and counted it then
    try:
        tokens = msgspec.convert(message["usage"], pi.Tokens)
    except msgspec.ValidationError:
        return
    given, paid = tokens.input + tokens.cache_read + tokens.cache_write, tokens.cost.get("total", 0)
    name = ":".join(str(part) for part in (provider, model or "unknown") if part)
    cost = as_nano_usd(paid) if 0 < paid < 10_000 else None
    # Not its id: a fork keeps the reply and its time, and Pi gives new ids when it upgrades a file.
    key = msgspec.json.encode((at := str(entry.get("timestamp")), message)).decode()
    charge = Charge(name, given, tokens.output, tokens.cache_read, tokens.cache_write, cost)
    yield Used(key, pi.milliseconds(at), charge, group=at.partition("T")[0])
