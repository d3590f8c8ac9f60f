"""Where a question goes: to the run of which it is a retry, on in its conversation, or into a new one."""

from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from ...events.completion import CompletionAnswered, CompletionAsked, HistoryMark
from ...events.run import RunState
from ...projections import approvals, completions, runs, spans
from ...projections.completions import RETRY_MILLISECONDS, UNANSWERED, Caller, Mark
from ...storage import texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...storage.transcripts.chat_messages import as_entries
from ...storage.transcripts.new_transcript import StagedTranscript
from ...wire.lines import json_line
from ..conversations import keys
from ..conversations.conversations import record_creation
from ..runs import inputs
from ..runs.inputs import Submission
from ..runs.recording import UNKNOWN_MODEL
from .question import Question


class Start(NamedTuple):
    """A conversation that holds a question's history, and is not made yet."""

    conversation_id: str
    transcript: StagedTranscript


class NeedsStart(Exception):
    """The conversation that a question was to go on in has moved on meanwhile."""


def admit(
    question: Question, start: Start | None, tx: Transaction, agent_id: str, request: Submission
) -> tuple[RunState, bool]:
    """`inputs.admit` for a question. It is one transaction, so a refusal leaves no conversation behind."""
    if earlier := _retried(tx.db, question, tx.now):
        return earlier, False
    target = continued(tx.db, question)
    if not target and question.history:
        if not start:
            raise NeedsStart
        target, transcript = start
        transcript.hand_over(tx, tx.home.transcript(agent_id, target))
        record_creation(tx, agent_id, target, None, transcript.spans, None)
        keys.attach(tx, agent_id, target, request.key, request.user_id)
    run, started = inputs.admit(tx, agent_id, replace(request, conversation_id=target))
    mark, system = _stored(tx.db, question.request_mark), texts.put_str(tx.db, question.system or None)
    tx.emit([CompletionAsked(run.id, agent_id, run.conversation_id, mark, system)])
    return run, started


def write_history(transcript: StagedTranscript, question: Question, now: int) -> None:
    """In a thread."""
    leaf = None
    for entry in as_entries(question.history, UNKNOWN_MODEL, now):
        transcript.add(json_line(replace(entry, parent_id=leaf)))
        leaf = entry.id
    transcript.finish()


def note_answer(tx: Transaction, run: RunState, mark: Mark | None) -> None:
    if completions.has(tx.db, run.id):  # or it was erased meanwhile
        stored = _stored(tx.db, mark) if mark else None
        tx.emit([CompletionAnswered(run.id, run.agent_id, run.conversation_id, stored)])


def _retried(db: Db, question: Question, now: int) -> RunState | None:
    """The same messages may also ask for another answer, so they alone do not make a retry."""
    sender, lately = question.sender, now - RETRY_MILLISECONDS
    answered_since = lately if sender.idempotency_key else UNANSWERED
    if not (run_id := completions.last_asked(db, _caller(db, question), question.request_mark, answered_since)):
        return None
    run = runs.get(db, run_id)
    was_told_to_ask_again = run.status == "paused" or approvals.of_input(db, run.id)
    is_recent = run.exit_kind is None or run.created_at >= lately
    return run if sender.idempotency_key or was_told_to_ask_again or (sender.is_retry and is_recent) else None


def continued(db: Db, question: Question) -> str | None:
    agent_id, sender = question.agent_id, question.sender
    if sender.key:
        return keys.find(db, agent_id, sender.key, sender.user_id)
    answered = completions.answered_with(db, _caller(db, question), question.history_mark)
    found = list(islice((one for run_id, one in answered if _ends_with(db, agent_id, one, run_id)), 2))
    return found[0] if len(found) == 1 else None


def _ends_with(db: Db, agent_id: str, conversation_id: str, run_id: str) -> bool:
    """Whether nothing has happened in the conversation since this run and those that continued it."""
    last = next(spans.newest_first(db, conversation_id, spans.committed(db, conversation_id))).run_id
    if not last or runs.open_in(db, agent_id, conversation_id):
        return False
    return runs.chain(db, runs.get(db, last))[0].id == run_id


def _caller(db: Db, question: Question) -> Caller:
    sender = question.sender
    return Caller(question.agent_id, sender.actor, keys.user_hash(db, sender.user_id) if sender.user_id else "")


def _stored(db: Db, mark: Mark) -> HistoryMark:
    return HistoryMark(texts.put(db, mark.digest), mark.size)
