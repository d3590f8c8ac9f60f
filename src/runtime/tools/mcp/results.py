"""What a model is given of a tool's result."""

import base64
import json
from contextlib import suppress
from typing import Any

from mcp import types

from ....formats.media import image_type
from ....wire.limits import ATTACHMENT_COUNT


def contents(result: types.CallToolResult) -> tuple[str, list[bytes]]:
    """The result's text, with its structured content unless the text says the same, and its images."""
    texts: list[str] = []
    images: list[bytes] = []
    for block in result.content:
        if (image := _image(block)) is None:
            texts.append(_text(block))
        elif len(images) < ATTACHMENT_COUNT:
            images.append(image)
        else:
            texts.append(f"[Left out: an image. A result may have {ATTACHMENT_COUNT}.]")
    if result.structured_content is not None and not _says(texts, result.structured_content):
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(texts), images


def _image(block: types.ContentBlock) -> bytes | None:
    encoded = block.data if block.type == "image" else getattr(getattr(block, "resource", None), "blob", "")
    with suppress(ValueError):
        if image_type(data := base64.b64decode(encoded)):
            return data
    return None


def _text(block: types.ContentBlock) -> str:
    if block.type == "resource_link":
        return f"{block.name}: {block.uri}"
    holder = block.resource if block.type == "resource" else block
    return getattr(holder, "text", f"[Left out: {block.type} content that is no text, PNG, JPEG, GIF or WebP.]")


def _says(texts: list[str], structured: Any) -> bool:
    """Servers repeat the structured content as text, and wrap what is no object in `result`."""
    values = [_parsed(text) for text in texts]
    return any(structured in (said, {"result": said}) for said in (*texts, *values, texts, values))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
