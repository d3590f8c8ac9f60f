"""Ids and names of tool calls, as providers accept them."""

import re
import secrets
from collections.abc import Iterator

from msgspec.structs import replace

from ...storage.pi import Block, PiMessage


def provider_safe(name: str) -> str:
    """A call's name or id in plain characters. Providers refuse a history in which it has others, or none."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "_"


def unique_call_id(given: str = "call") -> str:
    """Some models number their calls from 1 in every reply. Providers take 40 plain characters at most."""
    return f"{provider_safe(given)[:27]}_{secrets.token_hex(6)}"


def with_usable_ids(messages: list[PiMessage]) -> Iterator[PiMessage]:
    """A program or an imported file may have repeated a call's id, or spelt an id or a name as no provider takes it."""
    used: dict[str | None, str] = {}
    for message in messages:
        for call in message.calls:
            fine = call.id and call.id not in used and call.id == provider_safe(call.id)[:40]
            used[call.id] = call.id if call.id and fine else unique_call_id()
        if message.calls:
            calls = [replace(call, id=used[call.id], name=provider_safe(call.name or "")) for call in message.calls]
            yield replace(message, content=[Block("text", message.text), *calls])
        elif message.role == "toolResult":
            yield replace(
                message, tool_call_id=used[message.tool_call_id], tool_name=provider_safe(message.tool_name or "")
            )
        else:
            yield message
