"""The steps of appending turns that ran elsewhere. `runtime/errands/appending.py` puts them in order."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import IO, NamedTuple
from uuid import uuid4

from msgspec.structs import replace

from ...events import agent
from ...events import run as rules
from ...events.base import Span
from ...events.conversation import ConversationTruncated
from ...events.lease import LeaseTaken
from ...events.run import RunAccepted, RunSettled, RunStarted, StoredUsage
from ...events.usage import Charge, UsageRecorded
from ...projections import conversations, runs
from ...storage import texts
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...storage.transcripts import pi
from ...storage.transcripts.appender import Appender
from ...storage.transcripts.chat_messages import as_chat_message
from ...storage.transcripts.transcript import Transcript
from ...wire.errors import CountConflict, RunRequestConflict
from ...wire.recordings import ChatMessage, Recording
from ..conversations import editing, history, keys, whole
from . import inputs, pausing

UNKNOWN_MODEL = "unknown"


class OutsideTurn(NamedTuple):
    """It becomes one run. Its entries keep their ids and times, and are chained in order; there is at least one."""

    entries: Sequence[pi.Entry]
    model: str = UNKNOWN_MODEL
    charges: Sequence[Charge] = ()  # already priced
    request_id: str | None = None
    fingerprint: bytes = b""  # tells a repeat from another request under the same id
    user_id: str | None = None  # whose request id it is


class Branch(NamedTuple):
    """A branch that was begun, the messages that it leaves out, and how many it keeps."""

    event: ConversationTruncated | None
    dropped: list[ChatMessage]
    kept: int


def require_count(expected: int | None, count: int) -> None:
    if expected not in (None, count):
        raise CountConflict(
            f"The conversation has {count} messages, and expectedCount is {expected}. Read it again.", count=count
        )


def earlier_run(db: Db, agent_id: str, turn: OutsideTurn) -> rules.RunState | None:
    return inputs.repeated(db, agent_id, _request_hash(db, turn), lambda: turn.fingerprint)


def take_lease(tx: Transaction, agent_id: str, conversation_id: str) -> None:
    """It holds this conversation alone, and takes none of the Agent's slots."""
    conversations.get(tx.db, agent_id, conversation_id)
    pausing.require_not_paused(tx.db, agent_id, conversation_id)
    agent.require_lease_free(runs.workload_in(tx.db, agent_id, conversation_id))
    with history.opened_in_writer(tx, agent_id, conversation_id) as transcript:
        rules.require_room_to_write(transcript.size)
    tx.emit([LeaseTaken(agent_id, "record", conversation_id)])


def write_turns(
    db: Db, home: Home, agent_id: str, conversation_id: str, turns: Sequence[OutsideTurn], expected_count: int | None
) -> list[Span]:
    """Append and sync, in a thread and under the lease. Each turn gets a span."""
    spans = []
    with appending(db, home, agent_id, conversation_id) as (transcript, appender):
        if expected_count is not None:
            require_count(expected_count, history.count(db, conversation_id, transcript))
        leaf = history.leaf(db, conversation_id, transcript)
        for turn in turns:
            for entry in turn.entries:
                appender.append(replace(entry, parent_id=leaf))
                leaf = entry.id
            spans.append(appender.cut())
    return spans


def commit_turn(tx: Transaction, agent_id: str, conversation_id: str, turn: OutsideTurn, span: Span) -> str:
    """The whole life of a run, and its id."""
    if earlier_run(tx.db, agent_id, turn):
        raise RunRequestConflict("This request was recorded meanwhile. Send it again for its answer.")
    run = (run_id := str(uuid4()), agent_id, conversation_id)
    if turn.request_id:
        keys.require_secret(tx)
    fingerprint = texts.put(tx.db, turn.fingerprint) if turn.request_id else None
    accepted = RunAccepted(*run, "recorded", None, _request_hash(tx.db, turn), fingerprint, None, None, held=False)
    tx.emit([accepted, RunStarted(*run, conversations.turns(tx.db, conversation_id), turn.model)])
    tx.emit(UsageRecorded(agent_id, run_id, "run", charge) for charge in turn.charges)
    steps = sum(1 for entry in turn.entries if entry.message and entry.message.role == "assistant")
    usage = StoredUsage(sum(c.input_tokens for c in turn.charges), sum(c.output_tokens for c in turn.charges))
    tx.emit([RunSettled(*run, "completed", None, steps, usage, span)])
    return run_id


def write_branch(
    db: Db, home: Home, agent_id: str, conversation_id: str, drop: int, expected_count: int | None, now: int
) -> Branch:
    """Go back by up to `drop` messages, in a thread and under the lease."""
    with appending(db, home, agent_id, conversation_id) as (transcript, appender):
        require_count(expected_count, count := history.count(db, conversation_id, transcript))
        if not (dropped := list(_last(db, conversation_id, transcript, drop))):
            return Branch(None, [], 0)
        leaf, summary_at = editing.cut_point(db, home, agent_id, conversation_id, len(dropped))
        appender.append(entry := pi.branch_entry(leaf, now))
        span, kept = appender.cut(), count - len(dropped)
        transcript.known.counted = (entry.id, span.start), kept
    return Branch(ConversationTruncated(conversation_id, agent_id, span, summary_at), dropped, kept)


def read(db: Db, home: Home, agent_id: str, key: str, user_id: str | None, limit: int | None) -> IO[bytes]:
    """A `Recording`, as JSON."""
    if not (conversation_id := keys.find(db, agent_id, key, user_id)):
        return whole.spooled(home, Recording(None, [], 0))
    with history.opened(db, home, agent_id, conversation_id) as transcript:
        transcript.size = transcript.committed  # a turn is seen whole or not at all
        count = history.count(db, conversation_id, transcript)
        return whole.spooled(
            home,
            Recording(conversations.get(db, agent_id, conversation_id), [], count),
            lambda: _last(db, conversation_id, transcript, count if limit is None else limit),
        )


def _request_hash(db: Db, turn: OutsideTurn) -> str | None:
    return turn.request_id and keys.request_hash(db, turn.user_id and keys.user_hash(db, turn.user_id), turn.request_id)


def _last(db: Db, conversation_id: str, transcript: Transcript, limit: int) -> Iterator[ChatMessage]:
    def far_enough(wanted: int) -> history.Backwards:
        branch = history.backwards(db, conversation_id, transcript)
        while wanted and (step := next(branch, None)):
            wanted -= step[0].said is not None
            yield step

    return filter(None, map(as_chat_message, history.forwards(db, conversation_id, transcript, far_enough(limit))))


@contextmanager
def appending(db: Db, home: Home, agent_id: str, conversation_id: str) -> Iterator[tuple[Transcript, Appender]]:
    path, torn = home.transcript(agent_id, conversation_id), home.torn_lines(agent_id, conversation_id)
    with (
        history.opened(db, home, agent_id, conversation_id, write=True) as transcript,
        closing(Appender(transcript, path, torn)) as appender,
    ):
        yield transcript, appender
        appender.sync()
