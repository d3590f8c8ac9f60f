"""Content that the log cites and does not hold: results' bytes, texts and transcripts. Verify and backup use it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ...events.home import ContentKind
from ...projections import agents, conversations, imports, lost, projector, results, spans
from ...storage import blobs, texts
from ...storage.database import Db
from ...storage.home import Home
from ...wire.base import EVERYTHING
from ...wire.errors import ConversationUnavailable, Damaged, IntegrityFailed
from ...wire.results import Result
from ..conversations import history

FOLDERS = {"result": "blobs", "text": "texts"}  # in an archive
RESTORE = "Restore a backup with `turnlog backup restore FILE --force`"


class Citation(NamedTuple):
    """One piece: a text with its salt, a span of a conversation's transcript, or a result's bytes."""

    kind: ContentKind
    id: str
    sha256: str
    start: int = 0
    end: int = 0

    @property
    def thing(self) -> str:
        noun = {"text": "Text", "lines": "The transcript of conversation", "result": "Result"}[self.kind]
        return f"{noun} {self.id}"


class Item(NamedTuple):
    """`read` yields the bytes, and raises `Damaged` at the latest after the last of them."""

    kind: ContentKind
    id: str
    member: str  # its path in a backup
    thing: str
    remedy: str
    read: Callable[[], Iterator[bytes]]


def count(db: Db) -> int:
    return len(projector.cited_texts(db)) + results.count_stored(db) + conversations.count_all(db)


def cited(db: Db) -> Iterator[Citation]:
    """The pieces of a transcript come together, in order."""
    for text_id in projector.cited_texts(db):
        yield Citation("text", text_id, text_id)
    for result in results.stored(db):
        yield Citation("result", result.id, result.sha256)
    for conversation in conversations.every(db):
        for span in spans.oldest_first(db, conversation.id):
            yield Citation("lines", conversation.id, span.sha256, span.start, span.end)


def items(db: Db, home: Home) -> Iterator[Item]:
    return (item for item in _items(db, home) if not is_given_up(db, home, item.kind, item.id))


def given_up(db: Db, home: Home) -> Iterator[Item]:
    return (item for item in _items(db, home) if is_given_up(db, home, item.kind, item.id))


def is_given_up(db: Db, home: Home, kind: ContentKind, identity: str) -> bool:
    """Whether a restore lacked it. It counts again once it has been put back."""
    if not lost.has(db, kind, identity):
        return False
    if kind == "lines":
        return not home.transcript(conversations.agent_of(db, identity), identity).exists()
    return not (texts if kind == "text" else blobs).exists(db, identity)


def _items(db: Db, home: Home) -> Iterator[Item]:
    titled, kept = conversations.by_title_id(db), imports.by_text_id(db)
    set_up = {agent.profile.setup: agent.profile.name for agent in agents.page(db, None, EVERYTHING)}
    for text_id in projector.cited_texts(db):
        thing, remedy = f"Text {text_id}", f"{RESTORE}, or enter the text again if it is a setting."
        if text_id in set_up:
            thing = f"Text {text_id} (the instructions, command and MCP servers of {set_up[text_id]})"
        elif text_id in titled:
            thing, remedy = f"A title of conversation {titled[text_id]}", f"{RESTORE}, or purge the conversation."
        elif text_id in kept:
            thing = f"The original file of conversation {kept[text_id]}"
            remedy = f"{RESTORE}, or purge the conversation and import its file with --again."
        yield Item("text", text_id, f"{FOLDERS['text']}/{text_id}", thing, remedy, partial(_text, db, text_id))
    for result in results.stored(db):
        drop = f"`turnlog result rm {result.id}`" if result.released_at is not None else "deny its approval"
        thing, remedy = f"Result {result.id} ({result.name})", f"{RESTORE}, or give the file up: {drop}."
        yield Item("result", result.id, f"{FOLDERS['result']}/{result.id}", thing, remedy, partial(_blob, db, result))
    for conversation in conversations.every(db):
        path = home.relative(home.transcript(conversation.agent_id, conversation.id))
        thing = f"The transcript of conversation {conversation.id} ({conversation.title})"
        remedy = f"{RESTORE}, or take {path} out of one and put it back."
        read = partial(_lines, db, home, conversation.agent_id, conversation.id)
        yield Item("lines", conversation.id, path, thing, remedy, read)


def _text(db: Db, text_id: str) -> Iterator[bytes]:
    salted = texts.get_salted(db, text_id)
    if salted is None or texts.get(db, text_id) is None:
        raise Damaged("is missing" if salted is None else "does not match its hash")
    yield salted


def _blob(db: Db, result: Result) -> Iterator[bytes]:
    try:
        yield from blobs.checked_chunks(db, result)
    except IntegrityFailed:
        raise Damaged("has bytes that do not match its receipt, or has none") from None


def _lines(db: Db, home: Home, agent_id: str, conversation_id: str) -> Iterator[bytes]:
    try:
        with history.unchecked(db, home, agent_id, conversation_id) as transcript:
            transcript.check_size()
            yield from map(transcript.read, spans.oldest_first(db, conversation_id))
    except ConversationUnavailable as error:
        raise Damaged(error.details["cause"]) from None
