"""Reading a conversation's messages. These functions read files, so they run in a thread unless the file is short."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from operator import itemgetter

from ...projections import conversations, selections, spans
from ...projections.spans import Written
from ...storage import file_steps
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...storage.transcripts import pi
from ...storage.transcripts.transcript import Transcript, open_regular
from ...wire.conversations import Head, History, Message
from ...wire.errors import ConversationUnavailable, NotFound
from ...wire.limits import KIB
from ..store import Store

# Up to here a transcript is read in about a millisecond, which is less than threads lose to each other.
SHORT_BYTES = 96 * KIB
STRETCH_BYTES = 256 * KIB

Backwards = Iterator[tuple[pi.Entry, Written | None]]  # a branch, newest first


def is_short(db: Db, conversation_id: str) -> bool:
    return spans.committed(db, conversation_id) <= SHORT_BYTES


@contextmanager
def unchecked(db: Db, home: Home, agent_id: str, conversation_id: str, *, write: bool = False) -> Iterator[Transcript]:
    places = file_steps.places(db, home, home.transcript(agent_id, conversation_id))
    try:
        descriptor = open_regular(places, os.O_RDWR if write else os.O_RDONLY)
        try:
            yield Transcript(descriptor, spans.committed(db, conversation_id), home.known.of(conversation_id))
        finally:
            os.close(descriptor)
    except ConversationUnavailable as error:
        home.damage.meet("conversation", conversation_id, str(error))
        raise


@contextmanager
def opened(db: Db, home: Home, agent_id: str, conversation_id: str, *, write: bool = False) -> Iterator[Transcript]:
    """The transcript, once it is known to be what the log says."""
    with unchecked(db, home, agent_id, conversation_id, write=write) as transcript:
        transcript.check(spans.newest_first(db, conversation_id, transcript.committed))
        yield transcript


@contextmanager
def opened_in_writer(
    tx: Transaction, agent_id: str, conversation_id: str, *, write: bool = False
) -> Iterator[Transcript]:
    """The transcript, checked only as far as bounded work allows.

    A long one is not hashed here. It is refused if a reader, such as `check_ahead`, has found it altered.
    """
    with unchecked(tx.db, tx.home, agent_id, conversation_id, write=write) as transcript:
        if transcript.committed <= SHORT_BYTES:
            transcript.check(spans.newest_first(tx.db, conversation_id, transcript.committed))
        else:
            transcript.check_end()
            if (altered_at := transcript.known.altered_at) is not None:
                transcript.read(spans.starting_at(tx.db, conversation_id, altered_at))
        yield transcript


async def check_ahead(store: Store, agent_id: str, conversation_id: str | None) -> None:
    """Hash a long transcript, if it may have changed, before a command that uses `opened_in_writer`."""
    if conversation_id and not is_short(store.db, conversation_id):
        await store.read_in_thread(is_available, store.home, agent_id, conversation_id)


def is_available(db: Db, home: Home, agent_id: str, conversation_id: str) -> bool:
    with suppress(ConversationUnavailable), opened(db, home, agent_id, conversation_id):
        return True
    return False


def backwards(db: Db, conversation_id: str, transcript: Transcript) -> Backwards:
    return transcript.branch(spans.newest_first(db, conversation_id, transcript.committed))


def leaf(db: Db, conversation_id: str, transcript: Transcript) -> str | None:
    """The id of the entry that the next one follows."""
    return next((entry.id for entry, _ in backwards(db, conversation_id, transcript)), None)


def count(db: Db, conversation_id: str, transcript: Transcript) -> int:
    """How many messages the current branch has. It reads back only to the entry where it last counted."""
    counted, newest, total = transcript.known.counted, None, 0
    for number, (entry, span) in enumerate(backwards(db, conversation_id, transcript)):
        place = (entry.id, span.start) if span else None  # a rewrite keeps the id, and moves the span
        newest = newest if number else place
        if counted and place == counted[0]:
            total += counted[1]
            break
        total += entry.said is not None
    if newest:
        transcript.known.counted = newest, total
    return total


def forwards(db: Db, conversation_id: str, transcript: Transcript, branch: Backwards) -> Iterator[pi.Entry]:
    """A branch's entries, oldest first. Only a stretch of them is held, so all but the oldest are read twice."""
    entries: list[pi.Entry] = []
    later, top = [], 0  # `top` is where the span of the stretch's newest entry starts
    for entry, span in branch:
        start = span.start if span else transcript.committed
        if entries and top - start > STRETCH_BYTES:
            later.append((top, entries[0].id, len(entries)))
            entries.clear()
        top = top if entries else start
        entries.append(entry)
    yield from reversed(entries)
    for top, last_id, length in reversed(later):
        again = transcript.branch(spans.newest_first(db, conversation_id, top + 1), last_id)
        yield from reversed([entry for entry, _ in islice(again, length)])


def newest_first(db: Db, conversation_id: str, transcript: Transcript, before: str | None = None) -> Iterator[Message]:
    return filter(None, map(pi.as_message, map(itemgetter(0), _before(db, conversation_id, transcript, before))))


def all_messages(
    db: Db, home: Home, agent_id: str, conversation_id: str, before: str | None = None
) -> Iterator[Message]:
    """All messages before a message id, oldest first."""
    with opened(db, home, agent_id, conversation_id) as transcript:
        branch = _before(db, conversation_id, transcript, before)
        yield from filter(None, map(pi.as_message, forwards(db, conversation_id, transcript, branch)))


def edited_away(db: Db, conversation_id: str, transcript: Transcript, start: int) -> Backwards | None:
    """The branch that ends with the span at `start`, if an Edit has left that span behind."""
    last = transcript.entries(spans.starting_at(db, conversation_id, start))[-1]
    reached = (entry.id for entry, span in backwards(db, conversation_id, transcript) if span and span.start <= start)
    if next(reached, None) == last.id:
        return None
    return transcript.branch(spans.newest_first(db, conversation_id, start + 1), last.id)


def show(
    db: Db,
    home: Home,
    agent_id: str,
    conversation_id: str,
    limit: int | None,
    before: str | None,
    *,
    words_only: bool = False,
) -> History:
    """The last `limit` messages before a message id. Without a limit it is for a short history: `whole` has any."""
    conversation = conversations.get(db, agent_id, conversation_id)
    with opened(db, home, agent_id, conversation_id) as transcript:
        messages = newest_first(db, conversation_id, transcript, before)
        counting = (message for message in messages if message.is_words) if words_only else messages
        found = list(islice(counting, limit and limit + 1))[::-1]
    has_more = limit is not None and len(found) > limit
    return History(conversation, selections.get(db, agent_id), found[has_more:], has_more)


def head(db: Db, home: Home, agent_id: str) -> Head:
    selection = selections.get(db, agent_id)
    if selection.conversation_id is None:
        return Head(selection, 0, unavailable=False)
    try:
        with opened(db, home, agent_id, selection.conversation_id) as transcript:
            return Head(selection, transcript.size, unavailable=False)
    except ConversationUnavailable:
        return Head(selection, 0, unavailable=True)


def _before(db: Db, conversation_id: str, transcript: Transcript, message_id: str | None) -> Backwards:
    branch = backwards(db, conversation_id, transcript)
    if message_id is not None and not any(entry.id == message_id for entry, _ in branch):
        raise NotFound(f"This conversation has no message {message_id!r}. Read it again from its end.")
    return branch
