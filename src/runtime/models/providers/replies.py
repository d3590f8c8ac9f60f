"""A reply as the transcript keeps it, with all that its provider wants back. Signatures are spelt as Pi spells them."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
from pydantic_ai import messages as ai

from ....storage.transcripts import pi
from ....storage.transcripts.pi import Block, PiMessage
from ....wire.json_shape import is_too_deep
from ...text import well_formed
from ...tools.call_ids import provider_safe, unique_call_id

# pydantic-ai's ids for thinking: between tags in the text, in a field of a chat message, and encrypted by Anthropic.
TAGGED = "content"
FIELDS = ("reasoning", "reasoning_content")
REDACTED = "redacted_thinking"

# Of what pydantic-ai notes on a part, this is what it sends again.
_WANTED_BACK = ("extra_content", "thought_signature", "raw_content", "format", "index", "type")


def as_blocks(response: ai.ModelResponse) -> list[Block]:
    return [block for block in map(_block, response.parts) if block]


def _block(part: ai.ModelResponsePart) -> Block | None:
    noted = part.provider_details or {}
    details = _json_object({key: noted[key] for key in _WANTED_BACK if key in noted}) or None
    if isinstance(part, ai.ToolCallPart):
        arguments = _json_object(part.args)
        return Block(
            "toolCall",
            id=unique_call_id(part.tool_call_id),
            name=provider_safe(part.tool_name),
            arguments=arguments or {},
            malformed=arguments is None,
            provider_id=well_formed(f"{part.tool_call_id}|{part.id}" if part.id else part.tool_call_id),
            provider_details=details,
        )
    if isinstance(part, ai.ThinkingPart) and (part.content or part.signature or part.id not in (None, TAGGED)):
        return Block(
            "thinking",
            thinking=well_formed(part.content),
            thinking_signature=_thinking_signature(part),
            redacted=part.id == REDACTED or None,
            provider_details=details,
        )
    if isinstance(part, ai.TextPart) and part.content:
        phase = {"phase": noted["phase"]} if "phase" in noted else {}
        signature = json.dumps({"v": 1, "id": part.id, **phase}) if part.id else None
        return Block("text", well_formed(part.content), text_signature=signature, provider_details=details)
    return None


def _thinking_signature(part: ai.ThinkingPart) -> str | None:
    if part.id in FIELDS:
        return part.id
    if part.id in (None, TAGGED, REDACTED):
        return well_formed(part.signature) if part.signature else None
    return json.dumps({"type": "reasoning", "id": part.id, "summary": [], "encrypted_content": part.signature})


def _json_object(given: str | Mapping[str, Any] | None) -> dict[str, Any] | None:
    try:
        value = given if isinstance(given, Mapping) else json.loads(given or "{}")
        if is_too_deep(value, within=pi.LEVELS_AROUND_ARGUMENTS):
            return None
        return msgspec.json.decode(well_formed(json.dumps(value, ensure_ascii=False)), type=dict[str, Any])
    except (TypeError, ValueError, msgspec.DecodeError, RecursionError):
        return None


def as_response(message: PiMessage, system: str | None) -> ai.ModelResponse:
    """`system` is pydantic-ai's name for the provider, or None to leave out all that only the reply's author takes."""
    blocks = message.content if isinstance(message.content, list) else [Block("text", message.text)]
    parts = [part for block in blocks if (part := _part(block, system))]
    said = [part for part in parts if not isinstance(part, ai.ThinkingPart)]
    # The Responses API takes a reasoning item and the items that followed it together or not at all.
    items = [
        part for part in parts if isinstance(part, ai.ThinkingPart) and part.id not in (None, TAGGED, REDACTED, *FIELDS)
    ]
    if system == "openai" and not (items and all(part.id for part in said) and parts[-1] not in items):
        parts = [part for part in parts if part not in items]
        for part in said:
            part.id = None
    return ai.ModelResponse(parts if said else [], provider_name=system)


def _part(block: Block, system: str | None) -> ai.TextPart | ai.ThinkingPart | ai.ToolCallPart | None:
    details = block.provider_details if system else None
    if block.type == "toolCall":
        item = (block.provider_id or "").partition("|")[2] if system else None
        return ai.ToolCallPart(
            provider_safe(block.name or ""),
            block.arguments_text,
            block.id or "",
            id=item or None,
            provider_name=system,
            provider_details=details,
        )
    if block.type == "thinking" and system:
        return _thinking_part(block, system)
    if block.text and block.text.strip():  # Anthropic refuses to be sent blank text, even its own
        signed = (_json_object(block.text_signature) if system else None) or {}
        details = {"phase": signed["phase"]} if "phase" in signed else details
        return ai.TextPart(block.text, id=signed.get("id"), provider_name=system, provider_details=details)
    return None


def _thinking_part(block: Block, system: str) -> ai.ThinkingPart | None:
    part = ai.ThinkingPart(block.thinking or "", provider_name=system, provider_details=block.provider_details)
    if not (signature := block.thinking_signature):
        return part if block.provider_details else None
    if signature in FIELDS:
        part.id = signature
    elif item := _json_object(signature):
        part.id, part.signature = item.get("id"), item.get("encrypted_content")
    else:
        part.id, part.signature = REDACTED if block.redacted else None, signature
    return part
