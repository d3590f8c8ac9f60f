"""The client's methods for notes and review."""

from msgspec import UNSET

from ..wire.base import Deleted
from ..wire.notes import CandidateList, NewNote, Note, NoteChanges, NoteKind, NoteList, NoteReply, Reviewed
from .agent_base import AgentBase
from .http import segment


class NoteMethods(AgentBase):
    async def add_note(self, text: str, *, kind: NoteKind = "memory") -> Note:
        return (await self._http.call(NoteReply, "POST", f"{self._path}/notes", NewNote(kind, text))).note

    async def notes(self, *, limit: int | None = None, offset: int | None = None) -> NoteList:
        return await self._http.call(NoteList, "GET", f"{self._path}/notes", limit=limit, offset=offset)

    async def update_note(
        self,
        note_id: str,
        *,
        text: str | None = None,
        kind: NoteKind | None = None,
        expected_revision: int | None = None,
    ) -> Note:
        """With the `revision` that you read as `expected_revision`, a change made since raises `NoteConflict`."""
        changes = NoteChanges(UNSET if kind is None else kind, UNSET if text is None else text, expected_revision)
        return (await self._http.call(NoteReply, "PATCH", f"{self._path}/notes/{segment(note_id)}", changes)).note

    async def delete_note(self, note_id: str) -> Deleted:
        return await self._http.call(Deleted, "DELETE", f"{self._path}/notes/{segment(note_id)}")

    async def review(self) -> Reviewed:
        """One batch of the oldest unreviewed runs. Repeat it until `reviewed_runs` is 0 to read them all."""
        return await self._http.call(Reviewed, "POST", f"{self._path}/review")

    async def candidates(self, *, limit: int | None = None, offset: int | None = None) -> CandidateList:
        return await self._http.call(CandidateList, "GET", f"{self._path}/candidates", limit=limit, offset=offset)

    async def accept_candidate(self, candidate_id: str) -> Note:
        path = f"{self._path}/candidates/{segment(candidate_id)}/accept"
        return (await self._http.call(NoteReply, "POST", path)).note

    async def reject_candidate(self, candidate_id: str) -> Deleted:
        return await self._http.call(Deleted, "DELETE", f"{self._path}/candidates/{segment(candidate_id)}")
