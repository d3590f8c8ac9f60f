"""Ids and names of tool calls, as providers accept them."""

import hashlib
import re
import secrets
from collections.abc import Iterator
from itertools import count

from msgspec.structs import replace

from ...storage.transcripts.pi import Block, PiMessage


def provider_safe(name: str) -> str:
    """A call's name or id in plain characters. Providers refuse a history in which it has others, or none."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "_"


def unique_call_id(given: str = "call") -> str:
    """Some models number their calls from 1 in every reply. Providers take 40 plain characters at most."""
    return f"{provider_safe(given)[:27]}_{secrets.token_hex(6)}"


def with_usable_ids(messages: list[PiMessage], model: str) -> Iterator[PiMessage]:
    """`model` gets its own ids back. Other calls, and repeated ids, get a new id that is the same in every request."""
    sent: dict[str | None, str] = {}
    taken: set[str] = set()

    def usable(call: Block, own: bool) -> Block:
        sent[call.id] = next(id for id in _candidates(call, own, model, len(taken)) if id not in taken)
        taken.add(sent[call.id])
        return replace(call, id=sent[call.id])

    for message in messages:
        if isinstance(message.content, list) and message.calls:
            own = message.is_by(model)
            yield replace(message, content=[usable(b, own) if b.type == "toolCall" else b for b in message.content])
        elif message.role == "toolResult":
            yield replace(message, tool_call_id=sent[message.tool_call_id])
        else:
            yield message


def _candidates(call: Block, own: bool, model: str, position: int) -> Iterator[str]:
    if own and (given := (call.provider_id or "").partition("|")[0]):
        yield given
    for attempt in count():
        if "kimi" in model.lower():  # it reads the tool's name from the id
            yield f"functions.{provider_safe(call.name or '')}:{position + attempt}"
        else:  # nine letters and digits are what Mistral demands, and all others take
            yield hashlib.sha256(f"{call.id}:{attempt}".encode()).hexdigest()[:9]
