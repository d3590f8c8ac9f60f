"""Pi's session format, version 3: the lines of a transcript.

Each entry names its parent, and the conversation is the path from the last line back to the first.
"""

import secrets
from datetime import UTC, datetime
from typing import Any

import msgspec

from ...wire.base import MAX_INTEGER
from ...wire.conversations import Message, ResultReference, Role, ToolCall
from ...wire.lines import json_line
from ...wire.runs import Usage

LEVELS_AROUND_ARGUMENTS = 4  # entry, message, content, block

ABSENT = msgspec.Raw()
BRANCH = "turnlog.branch"  # the custom type of a `branch_entry`

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "toolResult": "tool"}
_SAYING = ("compaction", "branch_summary", "custom_message")


class _Pi(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """Decoded JSON holds no cycle, so the collector need not track a long history."""


class Block(_Pi, frozen=True):
    """A piece of a message: `text`, `thinking`, `toolCall` or `image`."""

    type: str
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    arguments: Any = None
    malformed: bool = False  # the model gave arguments that are no JSON object
    # What a provider wants back with its reply. The last two are not Pi's, which ignores them.
    text_signature: str | None = None
    thinking_signature: str | None = None
    redacted: bool | None = None
    provider_id: str | None = None  # unlike `id`, it may repeat; the Responses API's is CALL|ITEM
    provider_details: dict[str, Any] | None = None

    @property
    def arguments_text(self) -> str:
        return msgspec.json.encode({} if self.arguments is None else self.arguments).decode()


class Tokens(_Pi, frozen=True, omit_defaults=False):
    """Unlike providers' own counts, `input` leaves out the cached tokens."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    total_tokens: int = 0
    # Pi adds these up without checking that they are there. turnlog knows no prices.
    cost: dict[str, float] = msgspec.field(
        default_factory=lambda: dict.fromkeys(("input", "output", "cacheRead", "cacheWrite", "total"), 0)
    )


class PiMessage(_Pi, frozen=True):
    role: str
    content: str | list[Block] | None = None
    timestamp: int | None = None
    api: str | None = None
    provider: str | None = None
    model: str | None = None
    # Raw, because history and context never look inside, and decoding it would double their cost.
    usage: msgspec.Raw = msgspec.Raw()
    stop_reason: str | None = None
    tool_call_id: str | None = None
    tool_name: str | None = None
    details: Any = None
    is_error: bool | None = None
    # Of Pi's other roles.
    command: str | None = None
    output: str | None = None
    summary: str | None = None
    exclude_from_context: bool | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        if self.content is None:
            return self.summary or "\n".join(filter(None, (self.command and f"$ {self.command}", self.output)))
        if len(self.content) == 1:  # nearly every message
            return self.content[0].text or ""
        return "\n".join([block.text for block in self.content if block.text])

    @property
    def calls(self) -> list[Block]:
        return [block for block in self.content if block.type == "toolCall"] if isinstance(self.content, list) else []

    def is_by(self, model: str) -> bool:
        """Whether turnlog had this reply from `model`, an Agent's model string. No other takes its signatures."""
        return self.api == self.provider and f"{self.provider}:{self.model}" == model

    @property
    def wire_role(self) -> Role:
        return _ROLES.get(self.role, "system")

    @property
    def wire_calls(self) -> list[ToolCall] | None:
        calls = self.calls
        return [ToolCall(call.id or "", call.name or "", call.arguments_text) for call in calls] if calls else None

    @property
    def tokens(self) -> Tokens:
        try:
            return msgspec.json.decode(self.usage, type=Tokens) if self.usage else Tokens()
        except UNREADABLE:  # nothing checked it when its line was read
            return Tokens()


class Replacement(_Pi, frozen=True):
    content: str | list[Block] | None = None


class Link(_Pi, frozen=True):
    """An entry's place in the tree."""

    type: str
    id: str
    parent_id: str | None


class Entry(Link, frozen=True):
    timestamp: str = ""
    message: PiMessage | None = None
    summary: str | None = None
    first_kept_entry_id: str | None = None
    tokens_before: int | None = None
    custom_type: str | None = None
    content: str | list[Block] | None = None
    target_id: str | None = None
    replacement: Replacement | str | list[Block] | None = None
    # Of a recorded message. They are not Pi's, which ignores them.
    turnlog_item: msgspec.Raw = ABSENT  # its caller's own JSON
    turnlog_chat: msgspec.Raw = ABSENT  # the message as it was sent, if `message` cannot give it back

    @property
    def said(self) -> PiMessage | None:
        """The entry's message. Summaries, and what Pi's extensions tell the model, count as messages too."""
        if self.type == "message":
            return self.message
        return PiMessage(self.type, self.content, summary=self.summary) if self.type in _SAYING else None


_decode = msgspec.json.Decoder(Entry).decode
_decode_link = msgspec.json.Decoder(Link).decode
decode_links = msgspec.json.Decoder(Link).decode_lines

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)  # what `decode_entry` raises


def decode_entry(line: bytes) -> Entry:
    """An entry of an unknown type may use our fields' names in its own way. All that matters of it is its place."""
    try:
        return _decode(line)
    except msgspec.ValidationError:
        if (link := _decode_link(line)).type in ("message", "context_edit", *_SAYING):
            raise
        return Entry(link.type, link.id, link.parent_id)


def header_line(conversation_id: str, workspace: str, at: int) -> bytes:
    return json_line({"type": "session", "version": 3, "id": conversation_id, "timestamp": _iso(at), "cwd": workspace})


def message_entry(message: PiMessage, parent_id: str | None, at: int) -> Entry:
    return Entry("message", new_id(), parent_id, _iso(at), msgspec.structs.replace(message, timestamp=at))


def compaction_entry(summary: str, tokens_before: int, parent_id: str | None, at: int) -> Entry:
    own = new_id()  # as the first kept entry, it tells Pi that no earlier one is kept
    return Entry("compaction", own, parent_id, _iso(at), None, summary, own, tokens_before)


def branch_entry(parent_id: str | None, at: int) -> Entry:
    """Pi follows the last line, so a line that says nothing is enough to move the conversation to its parent."""
    return Entry("custom", new_id(), parent_id, _iso(at), custom_type=BRANCH)


def new_id() -> str:
    """64 random bits: no clash to check for, and a salt for the hash that stays in the log after an erasure."""
    return secrets.token_hex(8)


def user(text: str) -> PiMessage:
    return PiMessage("user", [Block("text", text)])


def assistant(blocks: list[Block], model: str, stop_reason: str, tokens: Tokens | None = None) -> PiMessage:
    """`model` is the Agent's model string."""
    provider, _, name = model.partition(":")
    usage = msgspec.Raw(msgspec.json.encode(tokens or Tokens()))
    return PiMessage(
        "assistant",
        blocks,
        api=provider,
        provider=provider,
        model=name or provider,
        usage=usage,
        stop_reason=stop_reason,
    )


def tool_result(call: Block, text: str, *, is_error: bool, result_id: str | None = None) -> PiMessage:
    return PiMessage(
        "toolResult",
        [Block("text", text)],
        tool_call_id=call.id,
        tool_name=call.name,
        details={"resultId": result_id} if result_id else None,
        is_error=is_error,
    )


def usage_of(replies: list[PiMessage]) -> Usage:
    counts = [reply.tokens for reply in replies]
    return Usage(sum(c.input + c.cache_read + c.cache_write for c in counts), sum(c.output for c in counts))


def as_message(entry: Entry) -> Message | None:
    """An entry as history shows it, or None if it is no message."""
    if (message := entry.said) is None:
        return None
    result_id = message.details.get("resultId") if isinstance(message.details, dict) else None
    at = message.timestamp or milliseconds(entry.timestamp)
    return Message(
        message.wire_role,
        message.text,
        entry.id,
        0 if at < 0 else MAX_INTEGER if at > MAX_INTEGER else at,
        message.wire_calls,
        message.tool_call_id,
        message.tool_name,
        ResultReference(result_id) if isinstance(result_id, str) else None,
        bool(message.is_error),
    )


def milliseconds(iso: str) -> int:
    try:
        return round(datetime.fromisoformat(iso).timestamp() * 1000)
    except (ValueError, OverflowError):
        return 0


def _iso(at: int) -> str:
    return datetime.fromtimestamp(at / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
