"""What came of a conversation: its forks, and the notes that a review of it proposed."""

from ..events.conversation import ConversationCreated
from ..events.conversation_v1 import ConversationCreatedV1
from ..events.note import CandidateAccepted, CandidateProposed, ReviewCompleted
from ..storage.database import Db
from ..storage.log import Stamp
from .view import View, scalar

view = View(
    {
        "forks": "conversation_id TEXT PRIMARY KEY, root_id TEXT NOT NULL, UNIQUE (root_id, conversation_id)",
        "reviews": "run_id TEXT NOT NULL, review_id TEXT NOT NULL, PRIMARY KEY (run_id, review_id)",
        "proposals": """candidate_id TEXT PRIMARY KEY, review_id TEXT NOT NULL, note_id TEXT,
            UNIQUE (review_id, candidate_id)""",
    }
)


@view.on(ConversationCreated, ConversationCreatedV1)
def _created(db: Db, event: ConversationCreated | ConversationCreatedV1, stamp: Stamp) -> None:
    if event.request and event.request.fork_of:
        db.execute("INSERT INTO forks VALUES (?, ?)", (event.conversation_id, _root(db, event.request.fork_of)))


@view.on(ReviewCompleted)
def _reviewed(db: Db, event: ReviewCompleted, stamp: Stamp) -> None:
    db.executemany("INSERT INTO reviews VALUES (?, ?)", [(run_id, event.review_id) for run_id in event.run_ids])


@view.on(CandidateProposed)
def _proposed(db: Db, event: CandidateProposed, stamp: Stamp) -> None:
    db.execute("INSERT INTO proposals VALUES (?, ?, NULL)", (event.candidate_id, event.review_id))


@view.on(CandidateAccepted)
def _accepted(db: Db, event: CandidateAccepted, stamp: Stamp) -> None:
    db.execute("UPDATE proposals SET note_id = ? WHERE candidate_id = ?", (event.note_id, event.candidate_id))


def family(db: Db, conversation_id: str) -> list[str]:
    """A conversation and all that forks join it to, in either direction, erased ones too."""
    root_id = _root(db, conversation_id)
    forks = db.execute("SELECT conversation_id FROM forks WHERE root_id = ?", (root_id,))
    return [root_id, *(fork_id for (fork_id,) in forks)]


def was_reviewed(db: Db, run_id: str) -> bool:
    return bool(scalar(db, "SELECT 1 FROM reviews WHERE run_id = ?", run_id))


def notes_from(db: Db, run_id: str) -> list[str]:
    """Deleted ones too."""
    query = "SELECT note_id FROM reviews JOIN proposals USING (review_id) WHERE run_id = ? AND note_id IS NOT NULL"
    return [note_id for (note_id,) in db.execute(query, (run_id,))]


def _root(db: Db, conversation_id: str) -> str:
    return scalar(db, "SELECT root_id FROM forks WHERE conversation_id = ?", conversation_id) or conversation_id
