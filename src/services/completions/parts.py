"""The content of OpenAI's messages, as text and attachments."""

import base64
import mimetypes
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote_to_bytes

from ...formats.media import image_type
from ...wire.errors import InvalidRequest
from ...wire.recordings import ChatMessage
from ...wire.runs import Attachment, Input


def content_of(message: ChatMessage) -> tuple[str, list[dict[str, Any]]]:
    """The text and the other parts. Apps trim text and move it into parts or out, which changes nothing."""
    if not isinstance(message.content, list):
        return (message.content or "").strip(), []
    texts = [part["text"] for part in message.content if _is_text(part)]
    return "\n".join(texts).strip(), [part for part in message.content if not _is_text(part)]


def as_input(messages: Sequence[ChatMessage]) -> Input:
    pieces = [piece for message in messages for piece in _pieces(message) if piece]
    text = "\n\n".join(piece for piece in pieces if isinstance(piece, str))
    return Input(text, tuple(piece for piece in pieces if isinstance(piece, Attachment)))


def _is_text(part: dict[str, Any]) -> bool:
    return part.get("type") in ("text", "input_text", "output_text") and isinstance(part.get("text"), str)


def _pieces(message: ChatMessage) -> Iterator[str | Attachment]:
    text, others = content_of(message)
    yield text
    for part in others:
        match part:
            case {"image_url": {"url": str(url)}} | {"image_url": str(url)}:
                # The daemon fetches no address that a message names.
                yield _attachment(url, "image") if url.startswith("data:") else f"[An image, not fetched: {url}]"
            case {"file": {"file_data": str(data), "filename": str(name)}}:
                yield _attachment(data, "file", name)
            case {"file": {"file_data": str(data)}}:
                yield _attachment(data, "file")
            case {"input_audio": {"data": str(data), "format": str(extension)}}:
                yield _attachment(data, "audio", f"audio.{extension}")
            case _:
                raise InvalidRequest(
                    f"A content part of the type {str(part.get('type'))[:40]!r} cannot be read. "
                    "Send text, image_url, input_audio, or a file with its file_data."
                )


def _attachment(data: str, stem: str, name: str | None = None) -> Attachment:
    """`data` is a data URL, or bare base64."""
    head, _, body = data[5:].partition(",") if data.startswith("data:") else (";base64", "", data)
    content = unquote_to_bytes(body)
    if head.endswith(";base64"):
        try:
            digits = b"".join(content.split()).rstrip(b"=")
            content = base64.b64decode(digits + b"=" * (-len(digits) % 4), altchars=b"-_", validate=True)
        except ValueError:
            raise InvalidRequest(f"The {stem} is not valid base64. Send it as data:TYPE;base64,DATA.") from None
    mime_type = image_type(content) or head.partition(";")[0][:255] or "application/octet-stream"
    return Attachment(name or stem + (mimetypes.guess_extension(mime_type) or ""), mime_type, content)
