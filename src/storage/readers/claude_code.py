"""Claude Code's sessions. Records form a tree, but only a rewind leaves a branch behind: the rest is read in order."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import msgspec

from ...events.usage import Charge
from ..transcripts import pi
from .converting import Converter, Count, remember, text_of, texts_of
from .reader import PREVIOUS, Json, Used

_TITLES = ("summary", "ai-title", "custom-title")  # a later kind outranks an earlier one
_STOPS = {"max_tokens": "length", "refusal": "error"}
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>")
_INJECTED = (
    *("<command-name>", "<local-command-", "<bash-std", "<system-reminder>", "<task-notification>", "<ide_"),
    *("<user-prompt-submit-hook>", "[Request interrupted by user"),
)


class _Usage(msgspec.Struct, gc=False):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0


class _Message(msgspec.Struct, gc=False):
    content: str | list[Json] | None = None
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: msgspec.Raw = pi.ABSENT  # read apart, so that an odd figure does not cost the words

    @property
    def full_model(self) -> str:
        return f"anthropic:{self.model or 'unknown'}"

    @property
    def counts(self) -> list[int]:
        with suppress(*pi.UNREADABLE):
            return [count or 0 for count in msgspec.structs.astuple(_decode_usage(self.usage))]
        return [0, 0, 0, 0]

    @property
    def charge(self) -> Charge:
        fresh, output, read, written = self.counts
        return Charge(self.full_model, fresh + read + written, output, read, written)


class _Attachment(msgspec.Struct, rename="camel", gc=False):
    type: str | None = None
    prompt: Any = None
    command_mode: Any = None


class _Compaction(msgspec.Struct, rename="camel", gc=False):
    pre_tokens: Count = 0


class _Record(msgspec.Struct, rename="camel", gc=False):
    type: str
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    message: _Message | None = None
    attachment: _Attachment | None = None
    compact_metadata: _Compaction | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    summary: str | None = None
    ai_title: str | None = None
    custom_title: str | None = None


_decode = msgspec.json.Decoder(_Record).decode
_decode_usage = msgspec.json.Decoder(_Usage, strict=False).decode


class ClaudeCode(Converter, kw_only=True):
    format = "claude-code"

    title_rank: int = 0
    step: dict[str, None] = msgspec.field(default_factory=dict)  # the records since the last prompt or reply began
    counted: dict[str, list[int]] = msgspec.field(default_factory=dict)  # the tokens of the latest replies
    tokens_before: int = 0

    @staticmethod
    def recognises(record: Json) -> bool:
        return "type" in record and ("sessionId" in record or "leafUuid" in record or "isSnapshotUpdate" in record)

    def read(self, line: bytes) -> Iterator[pi.Entry | Used]:
        record = _decode(line)
        self._learn(record)
        if not (own := record.uuid):
            return
        self.set_clock(record.timestamp)
        if record.is_sidechain and not self.parent_session_id:
            self.holds_others = True
            return
        entries = []
        if record.type == "assistant" and record.message:
            entries = self._reply(record, record.message, own)
            if (charge := record.message.charge).tokens:
                yield self.used(record.message.id or own, charge)
        elif record.type == "user" and record.message:
            entries = self._user(record, record.message.content, own)
        elif (queued := record.attachment) and queued.type == "queued_command":  # typed while the agent worked
            is_meta = queued.command_mode not in (None, "prompt")
            entries = self._said(queued.prompt, own, PREVIOUS, is_meta=is_meta)
        elif record.compact_metadata:
            self.tokens_before = record.compact_metadata.pre_tokens or 0
        remember(self.step, own, None)
        yield from entries or [self.silent(own)]

    def parent(self, path: PurePath) -> str | None:
        """Where a subagent's records name only itself, its place tells: `<session>/subagents/agent-*.jsonl`."""
        if (self.parent_session_id or "").startswith("agent-"):
            return next((folder.parent.name for folder in path.parents if folder.name == "subagents"), None)
        return self.parent_session_id

    @staticmethod
    def whose(line: bytes, known: dict[int, int]) -> int | None:
        """Older versions keep each subagent in its parent's file, as a tree of its own."""
        if not ((record := _decode(line)).is_sidechain and record.uuid):
            return None
        own = hash(record.uuid)  # it takes less room
        return known.setdefault(own, known.get(hash(record.parent_uuid), own))

    def _learn(self, record: _Record) -> None:
        if self.session_id is None and (session := record.session_id):
            self.session_id = session
            if record.is_sidechain:
                self.session_id, self.parent_session_id = f"{session}/{record.agent_id or record.uuid}", session
        self.folder = self.folder or record.cwd
        title = record.custom_title or record.ai_title or record.summary
        if title and record.type in _TITLES[self.title_rank :]:
            self.title, self.title_rank = title, _TITLES.index(record.type)

    def _reply(self, record: _Record, message: _Message, own: str) -> list[pi.Entry]:
        if (key := message.id or own) not in self.counted:
            remember(self.counted, key, [0, 0, 0, 0])
            self.step.clear()
        blocks = []
        for block in _blocks(message.content):
            if block.get("type") == "tool_use":
                call_id, name = text_of(block.get("id")) or own, text_of(block.get("name"))
                blocks.append(self.call(call_id, name, block.get("input")))
            elif "thinking" in block:
                self.think(text_of(block["thinking"]))
            elif text := text_of(block):
                blocks.append(pi.Block("text", text))
        stop = "error" if record.is_api_error_message else _STOPS.get(message.stop_reason or "", "stop")
        return [self.reply(own, blocks, message.full_model, stop, self._new_tokens(key, message))] if blocks else []

    def _new_tokens(self, key: str, message: _Message) -> pi.Tokens:
        """Each record of a reply repeats its usage so far. An entry gets what is new, so that entries add up."""
        before = self.counted[key]
        self.counted[key] = now = list(map(max, message.counts, before))
        new = [count - old for count, old in zip(now, before, strict=True)]
        fresh, output, read, written = new
        return pi.Tokens(fresh, output, read, written, sum(new))

    def _user(self, record: _Record, content: str | list[Json] | None, own: str) -> list[pi.Entry]:
        if record.is_compact_summary:
            return [self.summary(own, text_of(content), self.tokens_before)]
        if results := [block for block in _blocks(content) if block.get("type") == "tool_result"]:
            rest = [block for block in _blocks(content) if block.get("type") != "tool_result"]
            said = self._said(rest, own, PREVIOUS, is_meta=record.is_meta)
            # The record's own id goes to its last entry, where a later rewind must land.
            ids = [f"{own}.{number}" for number in range(len(results) - (not said))] + [own]
            return [self._result(*pair) for pair in zip(ids, results, strict=False)] + said
        # Parallel results hang on sibling branches, so to follow any record of this step is to follow them all.
        parent = record.parent_uuid if record.parent_uuid and record.parent_uuid not in self.step else PREVIOUS
        said = self._said(content, own, parent, is_meta=record.is_meta)
        if said and said[-1].message:
            self.step.clear()
        return said

    def _result(self, own: str, block: Json) -> pi.Entry:
        call_id, text = text_of(block.get("tool_use_id")), text_of(block.get("content"))
        return self.result(own, call_id, text, is_error=block.get("is_error") is True)

    def _said(self, content: Any, own: str, parent: str, *, is_meta: bool | None) -> list[pi.Entry]:
        typed: list[str] = []
        injected: list[str] = []
        for text in texts_of(content):
            (injected if is_meta or text.startswith(_INJECTED) else typed).append(_unwrapped(text))
        entries = []
        if injected:
            entries.append(self.injected(f"{own}.context" if typed else own, "\n".join(injected), parent))
        if typed:
            entries.append(self.typed(own, "\n".join(typed), PREVIOUS if injected else parent))
        return entries


def _blocks(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _unwrapped(text: str) -> str:
    """A slash command, as it was typed."""
    if not text.startswith("<command-") or not (name := _COMMAND.search(text)):
        return text
    arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
    return f"{name[1]} {arguments}".strip()
