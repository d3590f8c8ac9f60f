"""Reading runs: their exits and their own part of a transcript. These functions run in a thread."""

from contextlib import suppress

from ...events.run import RunState
from ...projections import approvals, conversations, results, runs, spans
from ...storage import texts
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transcripts import pi
from ...storage.transcripts.transcript import Transcript
from ...wire.base import Page
from ...wire.conversations import Message
from ...wire.errors import ConversationUnavailable
from ...wire.runs import Exit, Run, RunReply, RunTranscript, Turn, TurnList
from ..conversations import history
from .inputs import stored_message


def show(db: Db, home: Home, run_id: str) -> RunReply:
    """How a run ended is in the log, so it is given even when its words are not available."""
    run, messages = runs.get(db, run_id), []
    with suppress(ConversationUnavailable):
        messages = transcript(db, home, run_id).messages
    return RunReply(_as_run(db, run, messages), exit_of(db, run, final_text(messages)))


def transcript(db: Db, home: Home, run_id: str) -> RunTranscript:
    run = runs.get(db, run_id)
    with history.opened(db, home, run.agent_id, run.conversation_id) as file:
        return _own_part(db, file, run)


def turns(db: Db, home: Home, agent_id: str, conversation_id: str, page: Page) -> TurnList:
    conversations.get(db, agent_id, conversation_id)
    found = []
    with history.opened(db, home, agent_id, conversation_id) as file:
        for run in runs.turns(db, conversation_id, page):
            own = _own_part(db, file, run)
            found.append(Turn(run.turn_index or 0, own, exit_of(db, run, final_text(own.messages))))
    return TurnList(conversations.turns(db, conversation_id), page.limit, page.offset, found)


def exit_of(db: Db, run: RunState, text: str) -> Exit | None:
    if run.exit_kind is None:
        return None
    reason, result_ids = texts.get_str(db, run.reason), results.ids_of_run(db, run.id)
    approval_ids = [call.id for call in approvals.calls_of(db, run.id)] if run.status == "paused" else []
    return Exit(
        run.id, run.conversation_id, run.exit_kind, reason, text, run.steps, run.usage, result_ids, approval_ids
    )


def unwritten_failure(db: Db, conversation_id: str) -> str | None:
    """Why the conversation's newest run ended, if it did so before it could write a message."""
    newest = runs.newest_turn(db, conversation_id)
    return texts.get_str(db, newest.reason) if newest and newest.span_start is None else None


def question(messages: list[Message]) -> str:
    """What a run was asked. A recorded one may open with instructions, or have no user's message at all."""
    return next((message for message in messages if message.role == "user"), messages[0]).content


def final_text(messages: list[Message]) -> str:
    last = messages[-1] if messages else None
    return last.content if last and last.role == "assistant" and not last.tool_calls else ""


def _own_part(db: Db, file: Transcript, run: RunState) -> RunTranscript:
    entries: list[pi.Entry] = []
    if run.span_start is not None:
        entries = file.entries(spans.starting_at(db, run.conversation_id, run.span_start))
    elif run.status == "running":
        entries = file.uncommitted()
    messages = list(filter(None, map(pi.as_message, entries)))
    return RunTranscript(_as_run(db, run, messages), messages)


def _as_run(db: Db, run: RunState, messages: list[Message]) -> Run:
    return Run(
        run.id,
        run.agent_id,
        run.conversation_id,
        _message_of(db, run, messages),
        run.origin,
        run.scope,
        run.status,
        run.turn_index,
        run.created_at,
    )


def _message_of(db: Db, run: RunState, messages: list[Message]) -> str:
    """A run that continues a paused one has no input, so it is named after the calls that were held."""
    if run.continues:
        names = dict.fromkeys(call.tool_name or "" for call in approvals.calls_of(db, run.continues))
        return f"(continued after the decision on {', '.join(names)})"
    return question(messages) if messages else stored_message(db, run)
