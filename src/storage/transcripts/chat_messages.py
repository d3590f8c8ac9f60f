"""OpenAI's chat messages as Pi entries, and back."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from ...wire.errors import InvalidRequest
from ...wire.json_shape import TOO_DEEP, is_too_deep, is_too_wide
from ...wire.recordings import ChatFunction, ChatMessage, ChatToolCall
from . import pi

_LEVELS_AROUND_CONTENT = 2  # entry, turnlogChat


def as_entries(messages: Sequence[ChatMessage], model: str, at: int) -> list[pi.Entry]:
    """The entries have no parents yet. `model` is PROVIDER:NAME, or a name alone."""
    tools = {call.id: call.function.name for message in messages for call in message.tool_calls or ()}
    entries = []
    for number, message in enumerate(messages, 1):
        if is_too_deep([message.item, message.content], _LEVELS_AROUND_CONTENT - 1):
            raise InvalidRequest(f"Message {number} {TOO_DEEP}. Send its deep part as a string.")
        said, bare = _as_pi(message, model, tools), replace(message, item=None)
        entries.append(
            replace(
                pi.message_entry(said, None, at),
                turnlog_item=_raw(message.item),
                turnlog_chat=_raw(None if _as_chat(said) == bare else bare),
            )
        )
    return entries


def as_chat_message(entry: pi.Entry) -> ChatMessage | None:
    """An entry as it was recorded, or as near as one comes that was not. None if it is no message."""
    if (said := entry.said) is None:
        return None
    try:
        chat = msgspec.json.decode(entry.turnlog_chat, type=ChatMessage) if entry.turnlog_chat else _as_chat(said)
        return replace(chat, item=msgspec.json.decode(entry.turnlog_item)) if entry.turnlog_item else chat
    except (*pi.UNREADABLE, InvalidRequest):  # an imported file may hold anything under these names
        return _as_chat(said)


def _as_pi(message: ChatMessage, model: str, tools: dict[str, str]) -> pi.PiMessage:
    text = _text(message.content) or message.refusal or ""
    match message.role:
        case "user":
            return pi.user(text)
        case "assistant":
            calls = [_call(call) for call in message.tool_calls or ()]
            words = [pi.Block("text", text)] if text else []
            return pi.assistant([*words, *calls], model, "toolUse" if calls else "stop")
        case "tool":
            name = tools.get(message.tool_call_id or "") or message.name or "tool"
            return pi.tool_result(pi.Block("toolCall", id=message.tool_call_id, name=name), text, is_error=False)
    return pi.PiMessage("system", text)


def _as_chat(said: pi.PiMessage) -> ChatMessage:
    role = said.wire_role
    if role == "tool":
        return ChatMessage(role, said.text, tool_call_id=said.tool_call_id or "unknown")
    if role == "assistant" and (calls := said.wire_calls):
        asked = [ChatToolCall(call.id, ChatFunction(call.name, call.arguments)) for call in calls]
        return ChatMessage(role, said.text or None, tool_calls=asked)
    return ChatMessage(role, said.text)


def _text(content: str | list[dict[str, Any]] | None) -> str:
    """A part that has no words, such as an image, is named."""
    if not isinstance(content, list):
        return content or ""
    parts = ((part.get("text", part.get("refusal")), part.get("type", "part")) for part in content)
    return "\n".join(words if isinstance(words, str) else f"[{kind}]" for words, kind in parts)


def _call(call: ChatToolCall) -> pi.Block:
    arguments = _json_object(call.function.arguments.encode() or b"{}")
    return pi.Block(
        "toolCall", id=call.id, name=call.function.name, arguments=arguments or {}, malformed=arguments is None
    )


def _json_object(data: bytes) -> dict[str, Any] | None:
    try:
        found = None if is_too_wide(data) else msgspec.json.decode(data, type=dict[str, Any])
    except pi.UNREADABLE:
        return None
    return None if is_too_deep(found, pi.LEVELS_AROUND_ARGUMENTS) else found


def _raw(value: object) -> msgspec.Raw:
    return pi.ABSENT if value is None else msgspec.Raw(msgspec.json.encode(value))
