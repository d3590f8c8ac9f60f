"""Notes, and the reviews that propose them."""

from typing import Literal

from ..wire.errors import NoteConflict, TooLarge
from ..wire.notes import NOTES_BYTES
from .base import Event, Id, TextId, Value
from .names import Names

NoteKind = Literal["memory", "profile", "annotation", "skill"]


class NoteEvent(Event, frozen=True):
    note_id: Id
    agent_id: Id

    @property
    def stream(self) -> str:
        return f"note:{self.note_id}"


class NoteAdded(NoteEvent, frozen=True):
    """An Agent was given a note."""

    type = "note.added"
    kind: NoteKind
    text: TextId
    byte_length: int

    def sentence(self, names: Names) -> str:
        return f"Gave {names.agent(self.agent_id)} {_a_note(self.kind)}."


class NoteEdited(NoteEvent, frozen=True):
    """A note's kind or text changed. A replaced text is erased, but for the copy that a kept run cites."""

    type = "note.edited"
    kind: NoteKind
    text: TextId
    byte_length: int

    def sentence(self, names: Names) -> str:
        return f"Changed {_a_note(self.kind)} of {names.agent(self.agent_id)}."


class NoteDeleted(NoteEvent, frozen=True):
    """A note was deleted, and every version of its text erased."""

    type = "note.deleted"

    def sentence(self, names: Names) -> str:
        added, edits = names.earlier(NoteAdded), names.earlier(NoteEdited)
        previous = edits[-1] if edits else added[0]
        return f"Erased {_a_note(previous.kind)} of {names.agent(self.agent_id)}."


class ReviewCompleted(Event, frozen=True):
    """An Agent's model read these runs. No later review reads them."""

    type = "review.completed"
    review_id: Id
    agent_id: Id
    run_ids: tuple[Id, ...]

    def sentence(self, names: Names) -> str:
        return f"Had {names.agent(self.agent_id)} review its recent runs."

    @property
    def stream(self) -> str:
        return f"review:{self.review_id}"


class CandidateEvent(Event, frozen=True):
    candidate_id: Id
    agent_id: Id

    @property
    def stream(self) -> str:
        return f"candidate:{self.candidate_id}"


class CandidateProposed(CandidateEvent, frozen=True):
    """A review proposed something to remember."""

    type = "candidate.proposed"
    review_id: Id
    text: TextId

    def sentence(self, names: Names) -> str:
        return f"Proposed a note for {names.agent(self.agent_id)}."


class CandidateAccepted(CandidateEvent, frozen=True):
    """A candidate became a memory note."""

    type = "candidate.accepted"
    note_id: Id

    def sentence(self, names: Names) -> str:
        return f"Accepted a proposed note for {names.agent(self.agent_id)}."


class CandidateRejected(CandidateEvent, frozen=True):
    """A candidate was turned down, and every version of its text erased."""

    type = "candidate.rejected"

    def sentence(self, names: Names) -> str:
        return f"Turned down a proposed note for {names.agent(self.agent_id)}."


class NoteState(Value, frozen=True):
    id: str
    agent_id: str
    kind: NoteKind
    text: str
    size: int
    created_at: int
    updated_at: int
    revision: int


class CandidateState(Value, frozen=True):
    id: str
    agent_id: str
    text: str
    created_at: int


def require_revision(note: NoteState, expected: int | None) -> None:
    if expected not in (None, note.revision):
        raise NoteConflict(
            f"The note is now at revision {note.revision}. Read it again, then repeat your change.",
            revision=note.revision,
        )


def require_room(used: int, size: int) -> None:
    """`used` is what the Agent's other notes take."""
    if used + size > NOTES_BYTES:
        raise TooLarge(
            f"An Agent's notes may have {NOTES_BYTES} bytes together. This one has {size}, and {NOTES_BYTES - used} "
            "are free. Shorten it, or remove another."
        )


def _a_note(kind: NoteKind) -> str:
    return "an annotation" if kind == "annotation" else f"a {kind} note"
