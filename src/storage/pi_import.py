"""Reading Pi's session files of versions 1 to 3, as version 3. Unknown entries and fields pass through."""

import codecs
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..wire.errors import InvalidRequest, TooLarge
from ..wire.json_shape import TOO_DEEP, TOO_WIDE, is_too_deep, is_too_wide
from ..wire.limits import IMPORT_LINES
from ..wire.lines import json_line
from . import pi
from .new_transcript import NewTranscript

Json = dict[str, Any]

_WHOLE_OR_HALF = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


class Survey(NamedTuple):
    """`digest` is the same however the file's lines were spaced and ended."""

    digest: str
    header: Json
    name: str | None
    summaries: set[str]  # the ids of the compactions on the current branch


def survey(path: Path, name: str) -> Survey:
    """Check the whole file, and learn what has to be known before it can be written."""
    with path.open("rb") as file:
        if any(islice(file, IMPORT_LINES, None)):
            raise TooLarge(f"{name} has over {IMPORT_LINES:,} lines. Import a shorter copy.")
    digest, title = hashlib.sha256(), None
    parents: dict[str, str | None] = {}
    compactions: set[str] = set()
    leaf: str | None = None
    for number, entry in _entries(path, name):
        digest.update(msgspec.json.encode(entry, order="sorted"))
        if entry["type"] == "session":
            header = entry
            continue
        try:
            read = pi.decode_entry(json_line(entry))
        except msgspec.ValidationError as error:
            raise _damaged(name, number, f"is not an entry as Pi writes them: {error}") from None
        if read.id in parents:
            raise _damaged(name, number, f"repeats the id {read.id!r}")
        if read.parent_id is not None and read.parent_id not in parents:
            problem = f"follows an entry {read.parent_id!r} that no earlier line has"
            raise _damaged(name, number, problem, "Set its parentId to the id of the entry before it")
        parents[leaf := read.id] = read.parent_id
        if read.type == "compaction":
            compactions.add(read.id)
        elif read.type == "session_info" and isinstance(entry.get("name"), str):
            title = entry["name"]
    summaries = set()
    while leaf is not None:
        summaries |= {leaf} & compactions
        leaf = parents[leaf]
    return Survey(digest.hexdigest(), header, title, summaries)


def header_line(found: Survey, conversation_id: str) -> bytes:
    return json_line(found.header | {"id": conversation_id})


def convert(path: Path, name: str, found: Survey, written: NewTranscript) -> None:
    """Add the file's entries to a transcript that has its header."""
    try:
        for _, entry in islice(_entries(path, name), 1, None):
            written.add(json_line(entry), is_summary=entry["id"] in found.summaries)
    except TooLarge as error:
        raise TooLarge(f"{name} grows when it is converted to version 3. {error}") from None
    written.cut()


def _entries(path: Path, name: str) -> Iterator[tuple[int, Json]]:
    """The header and then each entry, with its line's number."""
    version, index = None, 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if (entry := _parsed(line, name, number)) is None:
                continue
            if version and entry["type"] == "session":
                raise _damaged(name, number, "is a second session header", "Keep only one session")
            if not version and entry["type"] != "session":
                raise InvalidRequest(f"{name}, line {number} is no session header. Give a session file that Pi wrote.")
            if version is None:
                if (version := entry.get("version", 1)) not in (1, 2, 3):
                    problem = f"has version {version!r}, and this turnlog reads the numbers 1 to 3"
                    raise InvalidRequest(f"{name}, line {number} {problem}. A later release may read it.")
                yield number, entry | {"version": 3}
            else:
                yield number, _upgraded(entry, version, index := index + 1)
    if version is None:
        raise InvalidRequest(f"{name} is empty. A Pi session starts with a header line.")


def _parsed(line: bytes, name: str, number: int) -> Json | None:
    if is_too_wide(line):
        raise _damaged(name, number, TOO_WIDE)
    try:
        if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
            return None
        entry = _decoded(line)
    except UnicodeDecodeError:
        raise _damaged(name, number, "is not UTF-8", "Change the encoding to UTF-8") from None
    except msgspec.DecodeError as error:
        raise _damaged(name, number, f"is not one JSON value ({error})") from None
    except RecursionError:
        raise _damaged(name, number, TOO_DEEP) from None
    if is_too_deep(entry):
        raise _damaged(name, number, TOO_DEEP)
    if not isinstance(entry, dict) or not isinstance(entry.get("type"), str):
        raise _damaged(name, number, "is not a JSON object with a `type`")
    return entry


def _decoded(line: bytes) -> Any:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(line)
    line.decode()  # so that another encoding is named as the cause
    # JavaScript can write half a surrogate pair, which nothing can store.
    return msgspec.json.decode(_WHOLE_OR_HALF.sub(lambda escape: escape[1] or rb"\ufffd", line))


def _upgraded(entry: Json, version: int, index: int) -> Json:
    """Version 1 has no ids, and counts entries with the header as 0. Version 2 has another name for one role."""
    if version == 1:
        entry |= {"id": f"{index:08x}", "parentId": f"{index - 1:08x}" if index > 1 else None}
        if entry["type"] == "compaction" and isinstance(kept := entry.pop("firstKeptEntryIndex", None), int):
            entry["firstKeptEntryId"] = f"{kept if 0 < kept < index else index:08x}"
    if version < 3 and isinstance(message := entry.get("message"), dict) and message.get("role") == "hookMessage":
        message["role"] = "custom"
    return entry


def _damaged(name: str, number: int, problem: str, remedy: str = "Mend or remove that line") -> InvalidRequest:
    return InvalidRequest(f"{name}, line {number} {problem}. {remedy} in a copy, and import the copy.")
