"""Sources, and which of them a conversation or a run may use."""

import sqlite3
from contextlib import closing
from pathlib import Path
from uuid import uuid4

from ...events import source as rules
from ...events.conversation import ConversationPinned
from ...events.source import SourceAdded, SourceRemoved
from ...projections import agents, conversations, runs, sources
from ...storage.database import Db
from ...storage.home import Home
from ...storage.transaction import Transaction
from ...wire.base import Page, one_line
from ...wire.errors import AlreadyExists, InvalidRequest
from ...wire.limits import NAME_CHARACTERS
from ...wire.runs import Scope
from ...wire.sources import NewSource, Source, SourceList
from .paths import existing


def add(tx: Transaction, agent_id: str, new: NewSource) -> Source:
    name, source_id = one_line(new.name, "source's name", NAME_CHARACTERS), str(uuid4())
    if (new.path is not None, new.url_env is not None) != (new.kind == "sqlite", new.kind == "postgres"):
        raise InvalidRequest("A sqlite source takes `path`. A postgres source takes `urlEnv`, the name of a variable.")
    path = None if new.path is None else _valid_path(tx.home, new.path)
    if sources.find(tx.db, tx.home, agents.get(tx.db, agent_id).id, name):
        raise AlreadyExists(f"This Agent already has a source called {name!r}. Choose another name.")
    tx.emit([SourceAdded(source_id, agent_id, name, new.kind, path, new.url_env)])
    return sources.get(tx.db, tx.home, agent_id, source_id)


def remove(tx: Transaction, agent_id: str, id_or_name: str) -> None:
    tx.emit([SourceRemoved(sources.get(tx.db, tx.home, agent_id, id_or_name).id, agent_id)])


def page(db: Db, home: Home, agent_id: str, page: Page) -> SourceList:
    found = sources.of_agent(db, home, agent_id)
    return SourceList(len(found), page.limit, page.offset, page.of(found))


def pin(tx: Transaction, agent_id: str, conversation_id: str, id_or_name: str) -> None:
    source = sources.get(tx.db, tx.home, agent_id, id_or_name)
    pinned = conversations.get(tx.db, agent_id, conversation_id).source_id
    waiting = bool(runs.open_in(tx.db, agent_id, conversation_id))
    if rules.needs_pinning(pinned, source.id, has_runs=waiting or conversations.turns(tx.db, conversation_id) > 0):
        tx.emit([ConversationPinned(conversation_id, agent_id, source.id)])


def allowed(db: Db, home: Home, agent_id: str, conversation_id: str, scope: Scope | None) -> list[Source]:
    """A scope alone decides for a run that has one. Otherwise it is the pinned source, or else all of the Agent's."""
    found = sources.of_agent(db, home, agent_id)
    if scope:
        return [source for source in found if source.id in scope.source_ids]
    pinned = conversations.get(db, agent_id, conversation_id).source_id if found else None
    return [source for source in found if pinned in (None, source.id)]


def _valid_path(home: Home, given: str) -> str:
    path = existing(given, "file", Path.is_file)
    if home.is_private(path):
        raise InvalidRequest(
            f"{path} is one of turnlog's own files. A source may lie in a workspace, or outside the home."
        )
    _require_sqlite(path)
    return home.relative(path)


def _require_sqlite(path: Path) -> None:
    """Only the header is read, and no lock is waited for, because this runs in the writer."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=0)) as db:
            db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):  # what another program has locked is a database
            raise InvalidRequest(f"{path} cannot be read as SQLite: {error}. Give a SQLite database's path.") from None
