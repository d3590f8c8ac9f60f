"""Notes, and the candidates that a review proposes for them."""

from uuid import uuid4

from msgspec import UNSET

from ...events import note as rules
from ...events.note import (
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
from ...projections import agents, notes
from ...storage import texts
from ...storage.database import Db
from ...storage.transaction import Transaction
from ...wire.base import Page
from ...wire.errors import IntegrityFailed, InvalidRequest
from ...wire.notes import NOTES_BYTES, Candidate, CandidateList, NewNote, Note, NoteChanges, NoteList, Reviewed


def add(tx: Transaction, agent_id: str, new: NewNote) -> Note:
    note_id = str(uuid4())
    stored = _store(tx.db, new.text, notes.used_bytes(tx.db, agents.get(tx.db, agent_id).id))
    tx.emit([NoteAdded(note_id, agent_id, new.kind, *stored)])
    return _note(tx.db, notes.get(tx.db, agent_id, note_id))


def edit(tx: Transaction, agent_id: str, note_id: str, changes: NoteChanges) -> Note:
    old = notes.get(tx.db, agent_id, note_id)
    rules.require_revision(old, changes.expected_revision)
    kind, text, size = old.kind if changes.kind is UNSET else changes.kind, old.text, old.size
    if changes.text is not UNSET and changes.text.strip() != texts.get_str(tx.db, old.text):
        text, size = _store(tx.db, changes.text, notes.used_bytes(tx.db, agent_id) - old.size)
    if (kind, text) != (old.kind, old.text):
        tx.emit([NoteEdited(note_id, agent_id, kind, text, size)])
    return _note(tx.db, notes.get(tx.db, agent_id, note_id))


def delete(tx: Transaction, agent_id: str, note_id: str) -> None:
    tx.emit([NoteDeleted(notes.get(tx.db, agent_id, note_id).id, agent_id)])


def page(db: Db, agent_id: str, page: Page) -> NoteList:
    found = notes.of_agent(db, agent_id)
    shown = [_note(db, one) for one in page.of(found)]
    return NoteList(len(found), page.limit, page.offset, shown, notes.used_bytes(db, agent_id), NOTES_BYTES)


def complete_review(tx: Transaction, agent_id: str, run_ids: tuple[str, ...], proposed: list[str]) -> Reviewed:
    """Record a review. A text that is a note or a candidate already is not proposed again."""
    review_id = str(uuid4())
    cited = [one.text for one in notes.of_agent(tx.db, agent_id)]
    cited += [one.text for one in notes.candidates_of(tx.db, agent_id)]
    known = {texts.get_str(tx.db, text_id) for text_id in cited}
    events = [
        CandidateProposed(str(uuid4()), agent_id, review_id, texts.put(tx.db, text.encode()))
        for text in dict.fromkeys(proposed)
        if text not in known
    ]
    tx.emit([ReviewCompleted(review_id, agent_id, run_ids), *events])
    made = [_candidate(tx.db, notes.candidate(tx.db, agent_id, event.candidate_id)) for event in events]
    return Reviewed(len(run_ids), made)


def candidates(db: Db, agent_id: str, page: Page) -> CandidateList:
    found = notes.candidates_of(db, agent_id)
    shown = [_candidate(db, one) for one in page.of(found)]
    return CandidateList(len(found), page.limit, page.offset, shown)


def accept(tx: Transaction, agent_id: str, candidate_id: str) -> Note:
    if (text := texts.get_str(tx.db, notes.candidate(tx.db, agent_id, candidate_id).text)) is None:
        raise IntegrityFailed("This candidate's text is damaged. Reject it, or restore a backup.")
    note = add(tx, agent_id, NewNote("memory", text))
    tx.emit([CandidateAccepted(candidate_id, agent_id, note.id)])
    return note


def reject(tx: Transaction, agent_id: str, candidate_id: str) -> None:
    tx.emit([CandidateRejected(notes.candidate(tx.db, agent_id, candidate_id).id, agent_id)])


def _store(db: Db, text: str, used: int) -> tuple[str, int]:
    """The trimmed text's id and size."""
    if not (body := text.strip().encode()):
        raise InvalidRequest("A note's text cannot be empty. To be rid of a note, delete it.")
    rules.require_room(used, len(body))
    return texts.put(db, body), len(body)


def _note(db: Db, note: NoteState) -> Note:
    text = texts.get_str(db, note.text) or ""
    return Note(note.id, note.agent_id, note.kind, text, note.created_at, note.updated_at, note.revision)


def _candidate(db: Db, candidate: CandidateState) -> Candidate:
    return Candidate(candidate.id, candidate.agent_id, texts.get_str(db, candidate.text) or "", candidate.created_at)
