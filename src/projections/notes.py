"""Notes, learning candidates and review stamps."""

from ..events.agent import AgentDeleted
from ..events.erasure import ConversationErasure, ConversationsCleared
from ..events.note import (
    CandidateAccepted,
    CandidateProposed,
    CandidateRejected,
    CandidateState,
    NoteAdded,
    NoteDeleted,
    NoteEdited,
    NoteState,
    ReviewCompleted,
)
from ..storage.database import Db
from ..storage.log import Stamp
from ..wire.errors import NotFound
from .view import View, scalar

view = View(
    {
        "notes": """position INTEGER PRIMARY KEY, note_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            kind TEXT NOT NULL, text TEXT NOT NULL, size INTEGER NOT NULL,
            created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL, revision BIGINT NOT NULL,
            UNIQUE (agent_id, position)""",
        "candidates": """position INTEGER PRIMARY KEY, candidate_id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL,
            text TEXT NOT NULL, created_at BIGINT NOT NULL, UNIQUE (agent_id, position)""",
        "reviewed_runs": "run_id TEXT PRIMARY KEY, agent_id TEXT NOT NULL, UNIQUE (agent_id, run_id)",
    },
    texts=("notes.text", "candidates.text"),
)


@view.on(NoteAdded)
def _added(db: Db, event: NoteAdded, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1)",
        (stamp.position, event.note_id, event.agent_id, event.kind, event.text, event.byte_length, stamp.at, stamp.at),
    )


@view.on(NoteEdited)
def _edited(db: Db, event: NoteEdited, stamp: Stamp) -> None:
    db.execute(
        "UPDATE notes SET kind = ?, text = ?, size = ?, updated_at = ?, revision = revision + 1 WHERE note_id = ?",
        (event.kind, event.text, event.byte_length, stamp.at, event.note_id),
    )


@view.on(ReviewCompleted)
def _reviewed(db: Db, event: ReviewCompleted, stamp: Stamp) -> None:
    for run_id in event.run_ids:
        db.execute("INSERT INTO reviewed_runs VALUES (?, ?)", (run_id, event.agent_id))


@view.on(CandidateProposed)
def _proposed(db: Db, event: CandidateProposed, stamp: Stamp) -> None:
    db.execute(
        "INSERT INTO candidates VALUES (?, ?, ?, ?, ?)",
        (stamp.position, event.candidate_id, event.agent_id, event.text, stamp.at),
    )


@view.on(ConversationErasure)
def _erased(db: Db, event: ConversationErasure, stamp: Stamp) -> None:
    """Any candidate may quote a run that was reviewed."""
    if (
        db.executemany("DELETE FROM reviewed_runs WHERE run_id = ?", [(run_id,) for run_id in event.run_ids]).rowcount
        > 0
    ):
        db.execute("DELETE FROM candidates WHERE agent_id = ?", (event.agent_id,))


view.delete_on(ConversationsCleared, "agent_id", "candidates", "reviewed_runs")
view.delete_on(NoteDeleted, "note_id", "notes")
view.delete_on(CandidateAccepted, "candidate_id", "candidates")
view.delete_on(CandidateRejected, "candidate_id", "candidates")
view.delete_on(AgentDeleted, "agent_id", "notes", "candidates", "reviewed_runs")


def of_agent(db: Db, agent_id: str) -> list[NoteState]:
    """Newest first."""
    rows = db.execute("SELECT * FROM notes WHERE agent_id = ? ORDER BY position DESC", (agent_id,))
    return [NoteState(*row[1:]) for row in rows]


def get(db: Db, agent_id: str, note_id: str) -> NoteState:
    if row := db.execute("SELECT * FROM notes WHERE agent_id = ? AND note_id = ?", (agent_id, note_id)).fetchone():
        return NoteState(*row[1:])
    raise NotFound(f"This Agent has no note {note_id!r}. See `turnlog note list AGENT`.")


def used_bytes(db: Db, agent_id: str) -> int:
    return scalar(db, "SELECT SUM(size) FROM notes WHERE agent_id = ?", agent_id) or 0


def candidates_of(db: Db, agent_id: str) -> list[CandidateState]:
    """Newest first."""
    rows = db.execute("SELECT * FROM candidates WHERE agent_id = ? ORDER BY position DESC", (agent_id,))
    return [CandidateState(*row[1:]) for row in rows]


def candidate(db: Db, agent_id: str, candidate_id: str) -> CandidateState:
    query = "SELECT * FROM candidates WHERE agent_id = ? AND candidate_id = ?"
    if row := db.execute(query, (agent_id, candidate_id)).fetchone():
        return CandidateState(*row[1:])
    raise NotFound(f"This Agent has no candidate {candidate_id!r}. See `turnlog note candidates AGENT`.")


def unreviewed(db: Db, agent_id: str) -> list[tuple[str, str, int]]:
    """Each such completed run's id, conversation and place in the transcript, oldest first.

    End users' runs are never reviewed, because a note goes to everybody's runs.
    """
    query = """SELECT run_id, conversation_id, span_start FROM runs
        WHERE agent_id = ? AND status = 'completed' AND span_start IS NOT NULL
        AND run_id NOT IN (SELECT run_id FROM reviewed_runs)
        AND conversation_id NOT IN (SELECT conversation_id FROM user_conversations) ORDER BY position"""
    return [(row[0], row[1], row[2]) for row in db.execute(query, (agent_id,))]
