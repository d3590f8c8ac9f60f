"""An imported file's own bytes. They are compressed pieces of erasable text, so they go wherever texts go."""

import os
from collections.abc import Iterator
from typing import BinaryIO

import zstandard

from ...projections import imports
from ...projections.imports import Part
from ...storage import texts
from ...storage.database import Db
from ...wire.errors import IntegrityFailed, NotFound


def packed(piece: bytes) -> bytes:
    return zstandard.compress(piece, 1)


def whole(db: Db, conversation_id: str) -> Iterator[bytes]:
    if not (parts := imports.parts_with(db, conversation_id)):
        raise NotFound("This conversation has no original file. Export it in the format pi, or import its file.")
    if any(part.gone for part in parts):
        raise NotFound("A part of this conversation's original file was erased. Export it in the format pi.")
    return (piece for part in parts for _, piece in _pieces(db, part))


def agrees(db: Db, parts: list[Part], file: BinaryIO) -> bool:
    """Whether the file and what was kept are the same, as far as both go."""
    return all(
        piece.startswith(os.pread(file.fileno(), len(piece), start))
        for part in parts
        for start, piece in _pieces(db, part)
    )


def require_text(db: Db, text_id: str | None) -> bytes:
    if (body := texts.get(db, text_id)) is None:
        raise IntegrityFailed("What was kept of an imported file is damaged. Run `turnlog verify`.")
    return body


def _pieces(db: Db, part: Part) -> Iterator[tuple[int, bytes]]:
    for start, text_id in imports.pieces(db, part.conversation_id):
        yield start, zstandard.decompress(require_text(db, text_id))
