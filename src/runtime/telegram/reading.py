"""What a chat's message holds, and how that is put to the Agent."""

import re
from collections.abc import Sequence
from typing import Any

from aiogram.types import Message

from ...services.background.telegram import Content, Media
from ...wire.limits import FILE_NAME_BYTES
from ...wire.runs import Attachment, Input
from ..text import cut_middle, well_formed

# aiogram is shown only these, because it refuses a message that holds something newer than it knows.
READ_FIELDS = ("message_id", "date", "chat", "text", "caption", "document", "photo", "media_group_id")

_UNREAD_KINDS = {
    "animation": "animation",
    "video": "video",
    "video_note": "video message",
    "voice": "voice message",
    "audio": "audio file",
    "sticker": "sticker",
    "location": "location",
    "contact": "contact",
    "poll": "poll",
    "story": "story",
}


def content_of(message: Message, raw: dict[str, Any]) -> Content:
    text, unread = well_formed(message.text or message.caption or ""), _unread_kind(raw)
    media = None if unread else _media(message)  # an animation comes as a document too
    if not (unread or media or message.text):
        unread = "attachment"
    return Content(text, media, message.media_group_id, _quoted(raw), unread)


def as_input(parts: Sequence[Content], files: Sequence[Attachment], unread: Sequence[str]) -> Input | None:
    """One input for a message or an album, or None if it has neither words nor a file."""
    said = list(dict.fromkeys(part.text for part in parts if part.text.strip()))
    if not (said or files):
        return None
    if quoted := next((part.quoted for part in parts if part.quoted), None):
        said.insert(0, "\n> ".join(["[In reply to this message:]", *quoted.splitlines()]))
    if unread:
        said.append(f"[Also sent, but not read: {', '.join(unread)}]")
    return Input("\n\n".join(said), tuple(files))


def _quoted(raw: dict[str, Any]) -> str | None:
    """The words that the person picked from the message that they answer, or else all of it."""
    answered = raw.get("reply_to_message") or raw.get("external_reply") or {}
    words = raw.get("quote", {}).get("text") or answered.get("text") or answered.get("caption")
    photo = "photo" if "photo" in answered else None
    file = _unread_kind(answered) or answered.get("document", {}).get("file_name") or photo
    return well_formed("\n".join(filter(None, (file and f"[{file}]", words)))) or None


def _unread_kind(raw: dict[str, Any]) -> str | None:
    return next((kind for field, kind in _UNREAD_KINDS.items() if field in raw), None)


def _media(message: Message) -> Media | None:
    if document := message.document:
        name = re.sub(r"[/\\\x00-\x1f\x7f-\x9f]", "_", well_formed(document.file_name or "")).strip(". ") or "document"
        return Media(document.file_id, cut_middle(name, FILE_NAME_BYTES), document.file_size)
    if message.photo:
        largest = max(message.photo, key=lambda size: size.width * size.height)
        return Media(largest.file_id, "photo.jpg", largest.file_size)
    return None
