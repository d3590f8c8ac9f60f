"""How much of each conversation is in the index, and which ones are still to be read. It holds no text."""

from collections.abc import Collection
from typing import NamedTuple

from ..database import Db
from .shards import as_json

# `due` is the position of the first event that the index does not reflect. `away`: the transcript was unavailable.
TABLES = (
    """CREATE TABLE conversations (
        conversation_id TEXT PRIMARY KEY, agent_id TEXT NOT NULL, title_revision INTEGER NOT NULL DEFAULT 0,
        end_at INTEGER NOT NULL DEFAULT 0, due INTEGER, away INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID""",
    "CREATE INDEX conversations_due ON conversations (away, due) WHERE due IS NOT NULL",
    "CREATE INDEX conversations_by_agent ON conversations (agent_id)",
    "CREATE TABLE results (result_id TEXT PRIMARY KEY, team_id TEXT NOT NULL) WITHOUT ROWID",
)


class Indexed(NamedTuple):
    """The title and the bytes of a transcript that the index holds."""

    agent_id: str
    conversation_id: str
    title_revision: int
    end: int


def add(db: Db, agent_id: str, conversation_id: str, position: int) -> None:
    db.execute(
        """INSERT INTO conversations (conversation_id, agent_id, due) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET due = COALESCE(due, excluded.due), away = 0""",
        (conversation_id, agent_id, position),
    )


def oldest(db: Db, but: Collection[str]) -> Indexed | None:
    query = """SELECT agent_id, conversation_id, title_revision, end_at FROM conversations
        WHERE away = 0 AND due IS NOT NULL ORDER BY due LIMIT ?"""
    return next((Indexed(*row) for row in db.execute(query, (len(but) + 1,)).fetchall() if row[1] not in but), None)


def untitled(db: Db, among_oldest: int) -> list[str]:
    query = """SELECT conversation_id, title_revision FROM conversations
        WHERE away = 0 AND due IS NOT NULL ORDER BY due LIMIT ?"""
    return [one for one, revision in db.execute(query, (among_oldest,)).fetchall() if not revision]


def first_due(db: Db) -> int | None:
    due: int | None = db.execute("SELECT MIN(due) FROM conversations WHERE away = 0 AND due IS NOT NULL").fetchone()[0]
    return due


def mark_titles(db: Db, revisions: dict[str, int]) -> None:
    query = "UPDATE conversations SET title_revision = value FROM json_each(?) WHERE conversation_id = key"
    db.execute(query, (as_json(revisions),))


def mark_empty(db: Db, conversation_ids: list[str]) -> None:
    query = "UPDATE conversations SET due = NULL WHERE conversation_id IN (SELECT value FROM json_each(?))"
    db.execute(query, (as_json(conversation_ids),))


def mark_read(db: Db, conversation_id: str, end: int, *, is_all: bool) -> None:
    query = "UPDATE conversations SET end_at = ?, due = IIF(?, NULL, due) WHERE conversation_id = ?"
    db.execute(query, (end, is_all, conversation_id))


def mark_away(db: Db, conversation_id: str) -> None:
    db.execute("UPDATE conversations SET away = 1 WHERE conversation_id = ?", (conversation_id,))


def retry_away(db: Db) -> None:
    db.execute("UPDATE conversations SET away = 0 WHERE away = 1 AND due IS NOT NULL")


def of_agent(db: Db, agent_id: str) -> list[str]:
    return [one for (one,) in db.execute("SELECT conversation_id FROM conversations WHERE agent_id = ?", (agent_id,))]


def add_result(db: Db, result_id: str, team_id: str) -> None:
    db.execute("INSERT INTO results VALUES (?, ?)", (result_id, team_id))


def results_of_team(db: Db, team_id: str) -> list[str]:
    return [one for (one,) in db.execute("SELECT result_id FROM results WHERE team_id = ?", (team_id,))]


def remove(db: Db, subject: str) -> None:
    db.execute("DELETE FROM conversations WHERE conversation_id = ?", (subject,))
    db.execute("DELETE FROM results WHERE result_id = ?", (subject,))
