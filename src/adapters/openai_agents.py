"""A `Session` for the OpenAI Agents SDK. Each item is kept whole, beside a chat message that says what it holds."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

from agents import SessionSettings, TResponseInputItem
from agents.memory import await_session_mutation, coerce_session_settings, resolve_session_limit

from ..client.agent import AgentClient
from ..client.home import Client, connect
from ..wire.recordings import ChatFunction, ChatMessage, ChatToolCall


class TurnlogSession:
    """The history in the conversation of `agent` that `key` names.

    Without a `client`, each call connects as `turnlog.connect()` does, so a session works in any event loop.
    """

    def __init__(
        self,
        key: str,
        agent: str = "assistant",
        *,
        user_id: str | None = None,
        client: Client | None = None,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        self.session_id = key
        self.session_settings: SessionSettings | None = coerce_session_settings(session_settings or {})
        self._agent, self._user_id, self._client = agent, user_id, client

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """All items, or the last `limit`, oldest first. As in `SQLiteSession`, a negative limit is none."""
        limit = resolve_session_limit(limit, self.session_settings)
        if limit == 0:
            return []
        last = limit if limit and limit > 0 else None
        async with self._connected() as agent:
            recording = await agent.recording(self.session_id, user_id=self._user_id, limit=last)
        items = [item for message in recording.messages for item in _items_of(message)]
        return items[-last:] if last else items

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Record the items as one run: all of them, or none."""
        if items:
            messages = [_message_of(item) for item in items]
            async with self._connected() as agent:
                await await_session_mutation(agent.record(self.session_id, messages, user_id=self._user_id))

    async def pop_item(self) -> TResponseInputItem | None:
        """Go back by one item, and return it. It stays in the transcript, on a branch that is left."""
        async with self._connected() as agent:
            dropped = await await_session_mutation(agent.drop_recorded(self.session_id, user_id=self._user_id))
        return _items_of(dropped.messages[0])[-1] if dropped.messages else None

    async def clear_session(self) -> None:
        """Erase the conversation, with the items that were popped."""
        async with self._connected() as agent:
            await await_session_mutation(agent.erase_recording(self.session_id, user_id=self._user_id))

    def close(self) -> None:
        """For code that closes its `SQLiteSession`. Nothing stays open between calls."""

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[AgentClient]:
        async with nullcontext(self._client) if self._client else connect() as client:
            yield client.agent(self._agent)


def _message_of(item: Any) -> ChatMessage:
    """What people read and search. Reasoning, images and hosted tools' calls are in the item only."""
    match item:
        case {"type": "function_call", "call_id": str(call_id), "name": str(name), "arguments": str(arguments)}:
            call = ChatToolCall(call_id, ChatFunction(name, arguments))
            return ChatMessage("assistant", tool_calls=[call], item=item)
        case {"type": "function_call_output", "call_id": str(call_id), "output": output} if call_id:
            return ChatMessage("tool", _text_of(output), tool_call_id=call_id, item=item)
        case {"role": "system" | "developer" | "user" | "assistant" as role, "content": content}:
            return ChatMessage(role, _text_of(content), item=item)
    return ChatMessage("assistant", item=item)


def _text_of(content: Any) -> str:
    match content:
        case str(text) | {"text": str(text)} | {"refusal": str(text)}:
            return text
        case list(parts):
            return "\n".join(filter(None, map(_text_of, parts)))
    return ""


def _items_of(message: ChatMessage) -> list[Any]:
    """A message has no item if something else wrote it, such as a run of turnlog's own under the same key."""
    if message.item is not None:
        return [message.item]
    text = _text_of(message.content)
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.tool_call_id, "output": text}]
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.function.name, "arguments": call.function.arguments}
        for call in message.tool_calls or ()
    ]
    return [{"role": message.role, "content": text}, *calls] if text or not calls else calls
