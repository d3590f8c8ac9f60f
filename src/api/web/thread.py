"""A stretch of a conversation, ready to be shown. These functions read transcripts, so they run in a thread."""

from collections import deque
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from itertools import dropwhile, islice
from typing import Literal, NamedTuple

from ...projections import approvals, conversations, policies, results, runs
from ...projections.spans import Written
from ...services.conversations import history
from ...services.results.results import former_branch
from ...storage import texts
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transcripts import pi
from ...storage.transcripts.transcript import Transcript
from ...wire.conversations import Message
from ...wire.errors import ConversationUnavailable, NotFound
from ...wire.results import Result

PAGE_MESSAGES = 50
START = ""  # stands for a message's id, for the place before the first

_SAID_BY_THE_USER = ("chat", "queue", "run", "telegram")


class Card(NamedTuple):
    result_id: str
    state: Literal["Saved", "Deleted", "Held", "Not approved"]
    name: str = "A file"
    size: int | None = None
    approval_id: str | None = None
    can_look: bool = False


class Ending(NamedTuple):
    """How a turn ended that did not finish."""

    state: Literal["Stopped", "Failed"]
    reason: str | None = None
    can_retry: bool = True


class Line(NamedTuple):
    """A message, and what is to be said after it. Without a message, it is the start of the conversation."""

    message: Message | None
    ending: Ending | None
    is_branch_point: bool

    @property
    def id(self) -> str:
        return self.message.id if self.message else START


class Thread(NamedTuple):
    """`unavailable` is the cause, if the history cannot be read. `whole` means that it replaces what is shown."""

    messages: list[Message]
    arguments: dict[str, str]  # by tool call
    cards: dict[str, Card]  # by result
    has_more: bool = False
    whole: bool = True
    unavailable: str | None = None
    has_later: bool = False
    marked: str | None = None  # the id of the message that was asked for
    is_former: bool = False  # an Edit has left it behind
    endings: Mapping[str, Ending] = {}  # by the message that they follow
    branch_points: Set[str] = frozenset()
    follows: str | None = None  # the message before these, if what is said after it belongs to this stretch
    branches_url: str = ""


EMPTY = Thread([], {}, {})


def read(db: Db, home: Home, agent_id: str, conversation_id: str, before: str = "", after: str = "") -> Thread:
    conversations.get(db, agent_id, conversation_id)
    try:
        with history.opened(db, home, agent_id, conversation_id) as transcript:
            found = _backwards(db, conversation_id, transcript)
            if before and not next(found := dropwhile(lambda line: line.id != before, found), None):
                raise NotFound(f"This conversation has no message {before!r}. Read it again from its end.")
            lines = list(islice(found, PAGE_MESSAGES + 1))[::-1]
    except ConversationUnavailable as error:
        return EMPTY._replace(unavailable=error.details["cause"])
    ids = [line.id for line in lines]
    whole = not after or after not in ids
    first = 0 if whole else ids.index(after)  # of this line, only what is said after it is shown
    has_more = whole and ids[0] != START
    messages = [line.message for line in lines[first + 1 :] if line.message]
    return Thread(
        messages,
        _arguments([line.message for line in lines if line.message]),
        _cards(db, messages),
        has_more,
        whole,
        endings={line.id: line.ending for line in lines if line.ending},
        branch_points={line.id for line in lines if line.is_branch_point},
        follows=None if has_more else ids[first],
        branches_url=f"/agents/{agent_id}/conversations/{conversation_id}/branches",
    )


def source_of(db: Db, home: Home, result: Result) -> Thread:
    with suppress(ConversationUnavailable), history.opened(db, home, result.agent_id, result.session_id) as transcript:
        if branch := former_branch(db, transcript, result):
            last = list(islice(filter(None, (pi.as_message(entry) for entry, _ in branch)), 2 * PAGE_MESSAGES))[::-1]
            shown = last[-PAGE_MESSAGES:]  # their tools were called a little earlier
            return Thread(shown, _arguments(last), _cards(db, shown), has_later=True, is_former=True)
    return around(db, home, result.agent_id, result.session_id, result.id)


def around(db: Db, home: Home, agent_id: str, conversation_id: str, wanted: str) -> Thread:
    """The stretch that ends a little after a message, or after the delivery of a result. Else the last one."""
    later, before = deque[str](maxlen=PAGE_MESSAGES // 4), ""
    with suppress(ConversationUnavailable), history.opened(db, home, agent_id, conversation_id) as transcript:
        for message in history.newest_first(db, conversation_id, transcript):
            if wanted in (message.id, message.result and message.result.result_id):
                before = later[0] if len(later) == later.maxlen else ""
                break
            later.append(message.id)
    return read(db, home, agent_id, conversation_id, before)._replace(has_later=bool(before), marked=wanted)


def card(db: Db, result_id: str) -> Card:
    """A delivered file's card. Of a private file, it shows no more than its approval does."""
    if result := results.find(db, result_id):
        return Card(result_id, "Saved" if result.deleted_at is None else "Deleted", result.name, result.byte_length)
    if hold := approvals.of_result(db, result_id):
        file = results.get_even_if_private(db, result_id)
        if hold.status != "pending":
            return Card(result_id, "Not approved", file.name, file.byte_length, hold.id)
        return Card(
            result_id, "Held", file.name, file.byte_length, hold.id, policies.get(db, hold.team_id).inspect_held
        )
    return Card(result_id, "Deleted")


def _backwards(db: Db, conversation_id: str, transcript: Transcript) -> Iterator[Line]:
    is_branch_point, later_span = False, None
    for entry, span in history.backwards(db, conversation_id, transcript):
        is_branch_point |= entry.custom_type == pi.BRANCH
        if message := pi.as_message(entry):
            if span and span.run_id:
                ending = _ending_of_run(db, span) if span is not later_span else None
            else:
                ending = _ending_of_reply(entry)
            yield Line(message, ending, is_branch_point)
            is_branch_point, later_span = False, span
    yield Line(None, None, is_branch_point)


def _ending_of_run(db: Db, span: Written) -> Ending | None:
    if span.completed or not span.run_id:
        return None
    run = runs.get(db, span.run_id)
    # A retry is a chat message, which must not give another's words, or a restricted run, the user's rights.
    can_retry = run.origin in _SAID_BY_THE_USER and run.scope is None
    if run.status != "paused":
        return Ending("Failed" if run.status == "failed" else "Stopped", texts.get_str(db, run.reason), can_retry)
    return Ending("Stopped", "Its tool call was never made.", can_retry) if runs.was_abandoned(db, run.id) else None


def _ending_of_reply(entry: pi.Entry) -> Ending | None:
    """Forked and imported history has no runs, but a reply that was cut short says so."""
    endings = {"aborted": Ending("Stopped"), "error": Ending("Failed")}
    return endings.get(entry.message.stop_reason or "") if entry.message else None


def _arguments(messages: list[Message]) -> dict[str, str]:
    return {call.id: call.arguments for message in messages for call in message.tool_calls or ()}


def _cards(db: Db, messages: list[Message]) -> dict[str, Card]:
    return {message.result.result_id: card(db, message.result.result_id) for message in messages if message.result}
