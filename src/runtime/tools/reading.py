"""`read_file`. Text is read here, a part at a time, and documents in the child process."""

import asyncio
import codecs
import os
from typing import IO, Annotated

from msgspec import Meta, Struct

from ...formats.text_files import decode_text
from ...wire.base import MAX_INTEGER
from ...wire.file_jobs.documents import PART_BYTES, Container, Part, ReadDocument
from ...wire.limits import KIB
from ..text import utf8_size
from .tool import Output, ToolError, ToolUse, tool
from .workspace_jobs import run_on_files

_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LINE_BYTES = 16 * KIB  # a longer line is cut where the part ends


class Place(Struct):
    path: Annotated[str, Meta(description="A path relative to the workspace")]
    offset: Annotated[int, Meta(ge=0, le=MAX_INTEGER, description="Where to go on, as a cut answer says")] = 0


@tool(Place)
async def read_file(call: ToolUse, place: Place) -> Output:
    """Read a text file, a PDF or a Word document from the workspace, or get a summary of each sheet of a workbook."""
    with await asyncio.to_thread(call.workspace.open, place.path) as file:
        if container := _container(await asyncio.to_thread(os.pread, file.fileno(), KIB, 0), place.path):
            request = ReadDocument(place.path, container, place.offset)
            part = await run_on_files(call, "read_document", request, Part, [file])
        else:
            part = await asyncio.to_thread(_text_part, file, place)
    if place.offset and not part.text:
        raise ToolError(f"{place.path} ends before offset {place.offset}. Use the offset that a cut answer gives.")
    if part.next_offset is None:
        return Output(part.text)
    return Output(f"{part.text}\n[Cut at this point. To go on, read it with offset {part.next_offset}]")


def _container(head: bytes, path: str) -> Container | None:
    """By the first bytes, because names lie: many programs export text as `.xls`."""
    if head.lstrip().startswith(b"%PDF-") or (b"%PDF-" in head and path.lower().endswith(".pdf")):
        return "pdf"
    if head.startswith(b"PK\x03\x04"):
        return "zip"
    if head.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
        return "ole"
    return "parquet" if head.startswith(b"PAR1\x15") else None


def _text_part(file: IO[bytes], place: Place) -> Part:
    """The offset counts the file's bytes, so the last part of a large file costs no more than the first."""
    mark = file.read(2)
    mark = mark if mark in _UTF16 else b""
    start = max(2, place.offset - place.offset % 2) if mark else place.offset
    if start >= os.fstat(file.fileno()).st_size:
        return Part("")
    file.seek(start)
    most = 2 * PART_BYTES if mark else PART_BYTES
    data = file.read(most + 1)
    while True:
        end = len(data) if len(data) <= most else _end_of_part(data, most, mark)
        text = decode_text(mark + data[:end])
        if "\0" in text:
            raise ToolError(f"{place.path} is not text, so it cannot be read here. It can be delivered.")
        if utf8_size(text) <= PART_BYTES:
            return Part(text, start + end if end < len(data) else None)
        most = end * PART_BYTES // utf8_size(text) // 2 * 2  # it grew as UTF-8


def _end_of_part(data: bytes, most: int, mark: bytes) -> int:
    """After a line if one ends near, and never inside a character."""
    newline = "\n".encode(_UTF16.get(mark, "utf-8"))
    found = data.rfind(newline, most - _LINE_BYTES, most)
    if found > 0 and found % len(newline) == 0:
        return found + len(newline)
    if mark:
        high_byte = data[most - 1] if mark == codecs.BOM_UTF16_LE else data[most - 2]
        return most - 2 if 0xD8 <= high_byte <= 0xDB else most
    return next((end for end in range(most, most - 4, -1) if data[end] & 0xC0 != 0x80), most)
