"""Codex's rollouts. They say most things twice: as an item for the model, and as an event for the screen.

Items give the conversation. Events give what the person typed, since an item does not tell that from injected context.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from ...events.usage import Charge
from ..transcripts import pi
from .converting import REMEMBERED, Converter, Count, text_of, texts_of
from .reader import Json, Used

_INJECTED = re.compile(r"\s*(<([a-z]+_[a-z_]+|skill)[ >]|# AGENTS\.md instructions)")
_FAILED = re.compile(r"^(Exit code:|Process exited with code) -?[1-9]", re.MULTILINE)
_HEAD_CHARS = 200  # of a command's output, where its exit code stands


class _Usage(msgspec.Struct, gc=False):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0

    @property
    def counts(self) -> list[int]:
        return [count or 0 for count in msgspec.structs.astuple(self)]


class _Info(msgspec.Struct, gc=False):
    total_token_usage: _Usage
    last_token_usage: _Usage


class _Item(msgspec.Struct, gc=False):
    type: str = ""
    content: Any = None


class _Payload(msgspec.Struct, gc=False):
    """The fields of all kinds of record. `Any` is for those that have several shapes."""

    type: str = ""
    id: str | None = None
    cwd: str | None = None
    source: Any = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    model_provider: str | None = None
    model: str | None = None
    turn_id: str | None = None
    thread_name: str | None = None
    num_turns: Count = 0
    info: _Info | None = None
    item: _Item | None = None
    role: str | None = None
    message: Any = None
    images: list[msgspec.Raw] | None = None
    local_images: list[msgspec.Raw] | None = None
    content: Any = None
    summary: Any = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    revised_prompt: str | None = None
    output: Any = None
    tools: Any = None


class _Record(msgspec.Struct, gc=False):
    type: str
    payload: _Payload
    timestamp: str | None = None


class _Exit(msgspec.Struct):
    exit_code: int = 0


class _Wrapped(msgspec.Struct):
    """Older versions give a command's output as JSON in a string."""

    output: str
    metadata: _Exit


_decode = msgspec.json.Decoder(_Record, strict=False).decode


class Codex(Converter, kw_only=True):
    format = "codex"

    entries: int = 0  # records have no ids, so entries are numbered
    prompts: list[int] = msgspec.field(default_factory=list)  # the entry before each of the latest, for a rollback
    last_prompt: tuple[str, int] | None = None  # the kind of its event, and a checksum
    provider: str = "openai"
    model: str = "unknown"
    turn: str = ""  # what a fork's copy of a request has in common with the original
    total: list[int] = msgspec.field(default_factory=list)

    @staticmethod
    def recognises(record: Json) -> bool:
        return record.get("type") in ("session_meta", "response_item", "turn_context") and "payload" in record

    def read(self, line: bytes) -> Iterator[pi.Entry | Used]:
        record = _decode(line)
        payload = record.payload
        self.set_clock(record.timestamp)
        match record.type:
            case "response_item":
                yield from self._item(payload)
            case "event_msg":
                yield from self._event(payload)
            case "turn_context":
                self.model, self.turn = payload.model or self.model, payload.turn_id or self.turn
            case "compacted" if summary := text_of(payload.message):  # an encrypted one leaves nothing to go on from
                yield self.summary(self._next(), summary)
            case "session_meta":
                self.turn = payload.forked_from_id or payload.id or ""  # older turns have no ids
                if self.session_id is None:  # any later one is a copy of an ancestor's
                    self.session_id, self.parent_session_id, self.folder = payload.id, _parent(payload), payload.cwd
                    self.provider = payload.model_provider or self.provider
                    yield self.silent(self._next())

    def _item(self, item: _Payload) -> Iterator[pi.Entry]:
        if item.type == "message" and item.role == "assistant":
            if text := text_of(item.content):
                yield self._reply(pi.Block("text", text))
        elif item.type == "message" and item.role == "user":
            if injected := [text for text in texts_of(item.content) if _INJECTED.match(text)]:
                yield self.injected(self._next(), "\n".join(injected))
        elif item.type == "agent_message":  # from another agent
            if text := text_of(item.content):
                yield self.injected(self._next(), text)
        elif item.type == "reasoning":
            self.think(text_of(item.content) or text_of(item.summary))
        elif item.type.endswith("_call"):
            call_id, name = item.call_id or item.id or f"call_{self.entries}", item.type.removesuffix("_call")
            yield self._reply(self.call(call_id, item.name or name, _arguments(item)))
        elif item.type.endswith("_output"):
            text, failed = _output(item)
            yield self.result(self._next(), item.call_id or "", text, is_error=failed)

    def _event(self, event: _Payload) -> Iterator[pi.Entry | Used]:
        match event.type:
            case "token_count" if event.info:
                yield from self._count(event.info)
            case "user_message":
                images = [{"type": "image"} for _ in (event.images or []) + (event.local_images or [])]
                yield from self._prompt(event.type, [event.message, *images])
            case "item_completed" if event.item and event.item.type == "UserMessage":
                yield from self._prompt(event.type, event.item.content)
            case "task_started":
                self.turn = event.turn_id or self.turn
            case "thread_name_updated":
                self.title = event.thread_name or self.title
            case "thread_rolled_back" if event.num_turns and self.prompts:
                kept = self.prompts[-event.num_turns :][0]
                del self.prompts[-event.num_turns :]
                yield self.silent(self._next(), _id(kept))
            case "error" if text := text_of(event.message):
                yield self._reply(pi.Block("text", text), "error")

    def _prompt(self, kind: str, content: Any) -> Iterator[pi.Entry]:
        """Two kinds of event tell of a prompt, and a version may write both."""
        texts = texts_of(content)
        checksum = zlib.crc32("".join(sorted(texts)).encode())
        if self.last_prompt and self.last_prompt[0] != kind and self.last_prompt[1] == checksum:
            self.last_prompt = None
        elif texts:
            self.last_prompt, self.prompts = (kind, checksum), [*self.prompts[-REMEMBERED:], self.entries]
            yield self.typed(self._next(), "\n".join(texts))

    def _count(self, info: _Info) -> Iterator[Used]:
        """A total that has not moved is a repeat. Totals can be inherited, so only the last request's figures count."""
        if (total := info.total_token_usage.counts) != self.total:
            self.total = total
            if any(last := info.last_token_usage.counts):
                yield self.used(f"{self.turn}:{total}", Charge(f"{self.provider}:{self.model}", *last))

    def _reply(self, block: pi.Block, stop: str = "stop") -> pi.Entry:
        return self.reply(self._next(), [block], f"{self.provider}:{self.model}", stop, pi.Tokens())

    def _next(self) -> str:
        self.entries += 1
        return _id(self.entries)


def _id(number: int) -> str:
    return f"{number:08x}"


def _parent(meta: _Payload) -> str | None:
    match meta.source:
        case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
            return parent
    return meta.parent_thread_id or meta.forked_from_id


def _arguments(call: _Payload) -> Any:
    if isinstance(call.arguments, str):
        with suppress(*pi.UNREADABLE):
            return msgspec.json.decode(call.arguments)
    return call.arguments or call.input or call.action or call.revised_prompt


def _output(item: _Payload) -> tuple[str, bool]:
    """A result's text, and whether it tells of a failure."""
    text = text_of(item.output) if item.tools is None else msgspec.json.encode(item.tools).decode()
    if text.startswith('{"output":'):
        with suppress(*pi.UNREADABLE):
            wrapped = msgspec.json.decode(text, type=_Wrapped)
            return wrapped.output, wrapped.metadata.exit_code != 0
    return text, bool(_FAILED.search(text[:_HEAD_CHARS].partition("Output:")[0]))
