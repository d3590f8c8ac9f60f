from typing import Literal

from msgspec import UNSET, UnsetType

from .base import Body, Count, Listing, Wire

NoteKind = Literal["memory", "profile", "annotation", "skill"]

NOTES_BYTES = 8000  # the texts of one Agent's notes together


class Note(Wire, frozen=True):
    """A text that the Agent's model is given with every run."""

    id: str
    agent_id: str
    kind: NoteKind
    text: str
    created_at: int
    updated_at: int
    revision: int = 1


class NewNote(Body, frozen=True):
    kind: NoteKind
    text: str


class NoteChanges(Body, frozen=True, omit_defaults=True):
    """Fields left out stay as they are. A stale `expectedRevision` changes nothing."""

    kind: NoteKind | UnsetType = UNSET
    text: str | UnsetType = UNSET
    expected_revision: Count | None = None


class NoteReply(Wire, frozen=True):
    note: Note


class NoteList(Listing, frozen=True):
    notes: list[Note]
    used_bytes: int
    budget_bytes: int


class Candidate(Wire, frozen=True):
    """What a review proposes to remember. No run sees it until it is accepted."""

    id: str
    agent_id: str
    text: str
    created_at: int


class CandidateList(Listing, frozen=True):
    candidates: list[Candidate]


class Reviewed(Wire, frozen=True):
    reviewed_runs: int
    candidates: list[Candidate]
