"""The one way in for every input: bind it to a conversation, then start it or let it wait."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

import msgspec

from ...events import agent, policy, selection
from ...events import run as rules
from ...events.base import Value, recast
from ...events.policy import USER
from ...events.run import RunAccepted, RunQueued, RunStarted, RunState, StoredScope
from ...projections import agents, approvals, conversations, line, runs, selections
from ...storage import texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.agents import PROGRAM
from ...wire.conversations import Selection
from ...wire.errors import CommunicationPending, QueueFull, RunRequestConflict
from ...wire.runs import FILES_ONLY, Attachment, Input, Origin, Scope
from ..agents import policies, setups, sources, told
from ..conversations import history, keys
from ..conversations.conversations import keyed_or_new, selected_or_first
from . import pausing

# Stands for `filesOnly` in a fingerprint, so that a retry still joins its run after the workspace has gained a tool.
_FILES_ONLY_MARK = Scope(("list_files", "read_file", "write_file", "deliver_file"))


class Submission(Value, frozen=True, omit_defaults=True):
    """An input and where it should go: to a named conversation, else to the selection, or for a run to a new one."""

    origin: Origin
    input: Input
    expected: Selection | None = None
    conversation_id: str | None = None
    scope: Scope | None = None
    request_id: str | None = None
    source: str | None = None
    sender_id: str | None = None
    cause_id: str | None = None
    depth: int = 0
    key: str | None = None
    user_id: str | None = None

    def fingerprint(self) -> bytes:
        """Stored, so no field may be renamed or moved. Defaults are left out, so one may be added."""
        asked = msgspec.structs.replace(self, scope=_FILES_ONLY_MARK) if self.scope == FILES_ONLY else self
        return hashlib.sha256(msgspec.json.encode(asked)).digest()


def admit(tx: Transaction, agent_id: str, request: Submission) -> tuple[RunState, bool]:
    """Return the input's run, and whether this call started it."""
    request_id = _request_id_to_store(tx, request)
    if earlier := repeated(tx.db, agent_id, request_id, request.fingerprint):
        return earlier, False
    if request.expected:
        selection.require(selections.get(tx.db, agent_id), request.expected)
    if request.origin == "chat":
        target = request.conversation_id or selections.get(tx.db, agent_id).conversation_id
        pausing.require_not_paused(tx.db, agent_id, target)
        agent.require_idle(runs.workload_at(tx.db, agent_id, target))
    elif request.origin == "run" and (target := named_conversation(tx.db, agent_id, request)):
        pausing.require_not_paused(tx.db, agent_id, target)
    setups.require_whole(tx.db, agents.get(tx.db, agent_id).profile)
    conversation_id = _target(tx, agent_id, request)
    with history.opened_in_writer(tx, agent_id, conversation_id) as transcript:
        rules.require_room_to_write(transcript.size)
    if request.source:
        sources.pin(tx, agent_id, conversation_id, request.source)

    today = policies.of_agent(tx.db, agent_id)
    # A follow-up belongs to a run that was let in, and must not be lost to a full queue.
    follows_up = request.origin == "job"
    held = not follows_up and policy.needs_approval(today, request.sender_id or USER, agent_id)
    newcomer = line.Candidate(str(uuid4()), conversation_id, request.origin, request.cause_id)
    waits = held or request.origin not in ("chat", "run") or not line.starts_at_once(tx.db, agent_id, newcomer)
    if waits and not follows_up:
        _require_room(tx.db, agent_id, request.origin, held=held)

    # An input that starts at once goes straight to its transcript, and never touches the database.
    message, attachments = _store(tx.db, request.input) if waits else (None, None)
    accepted = RunAccepted(
        run_id=newcomer.run_id,
        agent_id=agent_id,
        conversation_id=conversation_id,
        origin=request.origin,
        scope=recast(request.scope, StoredScope) if request.scope else None,
        request_id=request_id,
        fingerprint=texts.put(tx.db, request.fingerprint()) if request_id else None,
        message=message,
        attachments=attachments,
        held=held,
        cause_id=request.cause_id,
        depth=request.depth,
    )
    tx.emit([accepted])
    if not waits:
        return _start(tx, accepted.run_id, agent_id, conversation_id, request.scope), True
    run = runs.get(tx.db, accepted.run_id)
    if held:
        policies.hold(tx, today, run, sender_id=request.sender_id)
    return run, False


def named_conversation(db: Db, agent_id: str, request: Submission) -> str | None:
    """The conversation that an input names, by its id or its key. Another user's is as good as missing."""
    if request.key:
        return keys.find(db, agent_id, request.key, request.user_id)
    named, user_id = request.conversation_id, request.user_id
    if named and user_id and conversations.user_hash(db, named) != keys.user_hash(db, user_id):
        raise conversations.missing(named)
    return named


def repeated(db: Db, agent_id: str, request_id: str | None, fingerprint: Callable[[], bytes]) -> RunState | None:
    """The run that this very request has made before."""
    earlier = runs.by_request(db, agent_id, request_id) if request_id else None
    if earlier and texts.get(db, earlier.fingerprint) != fingerprint():
        raise RunRequestConflict("This requestId was already used with another message or target. Send a new one.")
    if request_id and not earlier and runs.was_erased(db, agent_id, request_id):
        raise RunRequestConflict("This requestId belongs to a run that has been erased. Send a new one.")
    return earlier


def has_room(db: Db, agent_id: str, origin: Origin) -> bool:
    """Whether `admit` would find a place, in line or on hold, for an input of the user's."""
    held = policy.posture(policies.of_agent(db, agent_id), USER, agent_id) == "approval_required"
    with suppress(QueueFull):
        _require_room(db, agent_id, origin, held=held)
        return True
    return False


def require_not_held(db: Db, run: RunState) -> None:
    if run.status == "held" and (hold := approvals.of_input(db, run.id)):
        raise CommunicationPending(
            f"The message waits for approval: `turnlog approval approve {hold.id}`.",
            approvalId=hold.id,
            runId=run.id,
            conversationId=run.conversation_id,
        )


def let_in(tx: Transaction, run_id: str) -> None:
    """Put a held input in line, for the conversation that it was bound to."""
    run = runs.get(tx.db, run_id)
    rules.require_room_to_wait(runs.workload(tx.db, run.agent_id))
    tx.emit([RunQueued(run.id, run.agent_id, run.conversation_id)])


def start_next(tx: Transaction, agent_id: str) -> list[RunState]:
    """Start every waiting input that may start."""
    starting = [runs.get(tx.db, run_id) for run_id in line.next_to_start(tx.db, agent_id)]
    return [_start(tx, run.id, agent_id, run.conversation_id, run.scope) for run in starting]


def stored_input(db: Db, run: RunState) -> Input | None:
    message, files = texts.get_str(db, run.message), texts.get(db, run.attachments)
    if message is None or (run.attachments and files is None):
        return None
    return Input(message, msgspec.msgpack.decode(files, type=tuple[Attachment, ...]) if files else ())


def stored_message(db: Db, run: RunState) -> str:
    return texts.get_str(db, run.message) or ""


def _request_id_to_store(tx: Transaction, request: Submission) -> str | None:
    if not request.request_id:
        return None
    if request.key or request.user_id:
        keys.require_secret(tx)
    if request.user_id:
        user: str | None = keys.user_hash(tx.db, request.user_id)
    else:
        user = request.conversation_id and conversations.user_hash(tx.db, request.conversation_id)
    return keys.request_hash(tx.db, user, request.request_id) if user or request.key else request.request_id


def _require_room(db: Db, agent_id: str, origin: Origin, *, held: bool) -> None:
    workload = runs.workload(db, agent_id)
    if held:
        rules.require_room_to_be_held(approvals.inputs_pending(db, agent_id))
    elif workload.uncertain and origin not in rules.QUEUED:
        # A stopped queue must not take the room of the work that goes on.
        rules.require_room_to_wait(runs.workload(db, agent_id, leaving_out=rules.QUEUED))
    else:
        rules.require_room_to_wait(workload)


def _store(db: Db, given: Input) -> tuple[str | None, str | None]:
    files = texts.put(db, msgspec.msgpack.encode(given.attachments)) if given.attachments else None
    return texts.put_str(db, given.message), files


def _target(tx: Transaction, agent_id: str, request: Submission) -> str:
    if named := named_conversation(tx.db, agent_id, request):
        return conversations.get(tx.db, agent_id, named).id
    if request.origin != "run":
        return selected_or_first(tx, agent_id)
    return keyed_or_new(tx, agent_id, request.key, request.user_id)


def _start(tx: Transaction, run_id: str, agent_id: str, conversation_id: str, scope: Scope | None) -> RunState:
    model = setups.answerer_of(tx.db, agents.get(tx.db, agent_id).profile)
    allowed = [] if model == PROGRAM else sources.allowed(tx.db, tx.home, agent_id, conversation_id, scope)
    turn_index, source_ids = conversations.turns(tx.db, conversation_id), tuple(source.id for source in allowed)
    tx.emit([RunStarted(run_id, agent_id, conversation_id, turn_index, model, source_ids, told.cite(tx.db, agent_id))])
    return runs.get(tx.db, run_id)
