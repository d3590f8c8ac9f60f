"""A run: one input, from being accepted to its exit."""

from typing import Literal

from msgspec import UNSET, UnsetType

from ..formats.phrases import counted, short
from ..wire.errors import QueueFull, TooLarge
from ..wire.limits import HELD_INPUTS, TRANSCRIPT_BYTES, TRANSCRIPT_FULL_BYTES, WAITING_INPUTS, size_text
from ..wire.runs import RunStatus, Scope, Usage
from .agent import Workload
from .base import Event, Id, Name, Span, TextId, Value
from .names import Names
from .note import NoteKind

Origin = Literal["chat", "run", "queue", "telegram", "schedule", "inbox", "job", "recorded"]
ExitKind = Literal["completed", "failed", "interrupted", "paused"]
QUEUED = ("queue", "telegram")  # the origins that make up the user's queue
BACKGROUND = ("schedule", "inbox", "job")


class StoredScope(Value, frozen=True):
    tools: tuple[Name, ...]
    source_ids: tuple[Id, ...]


class StoredUsage(Value, frozen=True):
    input_tokens: int
    output_tokens: int


class ToldText(Value, frozen=True):
    """`copyOf` is the Agent's setup or the note's text, which an edit erases."""

    text: TextId
    copy_of: TextId


class ToldNote(ToldText, frozen=True):
    note_id: Id
    kind: NoteKind


class Told(Value, frozen=True):
    instructions: ToldText | None
    notes: tuple[ToldNote, ...]


class RunEvent(Event, frozen=True):
    run_id: Id
    agent_id: Id
    conversation_id: Id

    @property
    def stream(self) -> str:
        return f"run:{self.run_id}"


class RunAccepted(RunEvent, frozen=True):
    """An input was bound to its conversation. If it has to wait or is `held`, it is stored as text.

    `causeId` is its schedule, job or chat, or the run that woke it. `depth` counts the wakes in a row.
    A run that `continues` a paused one has no input, and keeps the origin, scope and cause of that one.
    """

    type = "run.accepted"
    origin: Origin
    scope: StoredScope | None
    request_id: Id | None
    fingerprint: TextId | None
    message: TextId | None
    attachments: TextId | None
    held: bool
    cause_id: Id | None = None
    depth: int = 0
    continues: Id | UnsetType = UNSET

    def sentence(self, names: Names) -> str:
        if self.continues:
            return f"Let {names.agent(self.agent_id)} go on from run {short(self.continues)}."
        if self.origin == "recorded":
            return f"Recorded a turn of {names.agent(self.agent_id)} in {names.conversation(self.conversation_id)}."
        return f"Sent {names.agent(self.agent_id)} a message in {names.conversation(self.conversation_id)}."


class RunQueued(RunEvent, frozen=True):
    """A held input was approved, and took its place in line."""

    type = "run.queued"

    def sentence(self, names: Names) -> str:
        return f"Put the approved message in line for {names.agent(self.agent_id)}."


class RunStarted(RunEvent, frozen=True):
    """A run took its conversation, and one of its Agent's slots. `sourceIds` are the sources that it may read.

    `told` cites its instructions and notes, or is the id of an earlier run that cites the same.
    """

    type = "run.started"
    turn_index: int
    model: Name
    source_ids: tuple[Id, ...] = ()
    told: Told | Id | UnsetType = UNSET

    def sentence(self, names: Names) -> str:
        return f"Started run {short(self.run_id)} of {names.agent(self.agent_id)} with model {self.model}."


class RunSettled(RunEvent, frozen=True):
    """A run ended. `span` is what it wrote to the transcript."""

    type = "run.settled"
    kind: ExitKind
    reason: TextId | None
    steps: int
    usage: StoredUsage
    span: Span | None

    def sentence(self, names: Names) -> str:
        tokens = self.usage.input_tokens + self.usage.output_tokens
        effort = counted(self.steps, "step") + (f", {counted(tokens, 'token')}" if tokens else "")
        return f"Ended run {short(self.run_id)}: {self.kind}, {effort}."


class RunAbandoned(RunEvent, frozen=True):
    """A paused run will not be continued. Its conversation is free again."""

    type = "run.abandoned"

    def sentence(self, names: Names) -> str:
        return f"Gave up paused run {short(self.run_id)}, whose held calls will not run."


class RunUncertain(RunEvent, frozen=True):
    """A queued message was cut off by a crash or a restore. The queue stops."""

    type = "run.uncertain"

    def sentence(self, names: Names) -> str:
        agent = names.agent(self.agent_id)
        return f"Stopped the queue of {agent}: run {short(self.run_id)} may or may not have had its effect."


class RunReconciled(RunEvent, frozen=True):
    """Somebody acknowledged an uncertain message. The queue goes on."""

    type = "run.reconciled"

    def sentence(self, names: Names) -> str:
        return f"Acknowledged run {short(self.run_id)}, so the queue of {names.agent(self.agent_id)} goes on."


class RunState(Value, frozen=True):
    id: str
    agent_id: str
    conversation_id: str
    origin: Origin
    status: RunStatus
    created_at: int
    fingerprint: str | None
    message: str | None
    attachments: str | None
    turn_index: int | None
    reason: str | None
    steps: int
    span_start: int | None
    cause_id: str | None
    depth: int
    uncertain: bool
    continues: str | None
    scope: Scope | None
    usage: Usage

    @property
    def exit_kind(self) -> ExitKind | None:
        match self.status:
            case "completed" | "failed" | "interrupted" | "paused":
                return self.status
        return None


def require_room_to_wait(workload: Workload) -> None:
    if workload.waiting >= (most := WAITING_INPUTS * workload.concurrency):
        raise QueueFull(f"{most} messages already wait for this Agent. Try again when it has caught up.")


def require_room_to_be_held(held: int) -> None:
    if held >= HELD_INPUTS:
        raise QueueFull(f"{HELD_INPUTS} messages for this Agent already wait for approval. Decide some of them first.")


def require_room_to_write(transcript_bytes: int) -> None:
    if transcript_bytes > TRANSCRIPT_FULL_BYTES:
        raise TooLarge(
            f"This conversation is near its limit of {size_text(TRANSCRIPT_BYTES)}. Start a new conversation."
        )
