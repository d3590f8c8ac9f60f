"""The client's methods that say what a deletion would take and leave. They change nothing."""

from ..wire.removals import Removal
from .agent_base import AgentBase
from .http import Http, segment


class RemovalMethods:
    _http: Http

    async def preview_delete_team(self, team_id: str) -> Removal:
        return await self._http.call(Removal, "GET", f"/api/teams/{segment(team_id)}/removal")

    async def preview_delete_result(self, result_id: str) -> Removal:
        return await self._http.call(Removal, "GET", f"/api/results/{segment(result_id)}/removal")

    async def preview_delete_trigger(self, trigger_id: str) -> Removal:
        return await self._http.call(Removal, "GET", f"/api/triggers/{segment(trigger_id)}/removal")

    async def preview_revoke_token(self, token_id: str) -> Removal:
        return await self._http.call(Removal, "GET", f"/api/tokens/{segment(token_id)}/removal")

    async def preview_delete_user(self, user_id: str) -> Removal:
        return await self._http.call(Removal, "GET", f"/api/users/{segment(user_id)}/removal")

    async def preview_unpair(self, chat_id: int) -> Removal:
        return await self._http.call(Removal, "GET", f"/api/pairings/{chat_id}/removal")


class AgentRemovalMethods(AgentBase):
    async def preview_delete(self) -> Removal:
        return await self._http.call(Removal, "GET", f"{self._path}/removal")

    async def preview_purge(self, conversation_id: str, *, uploads: bool = False, results: bool = False) -> Removal:
        path = f"{self._conversation_path(conversation_id)}/removal"
        return await self._http.call(Removal, "GET", path, uploads=uploads, results=results)

    async def preview_purges(
        self, conversation_ids: list[str], *, uploads: bool = False, results: bool = False
    ) -> Removal:
        path, ids = f"{self._path}/conversations/erase/removal", ",".join(conversation_ids)
        return await self._http.call(Removal, "GET", path, ids=ids, uploads=uploads, results=results)

    async def preview_clear(self, *, uploads: bool = False, results: bool = False) -> Removal:
        path = f"{self._path}/conversations/clear/removal"
        return await self._http.call(Removal, "GET", path, uploads=uploads, results=results)

    async def preview_remove_source(self, id_or_name: str) -> Removal:
        return await self._http.call(Removal, "GET", f"{self._path}/sources/{segment(id_or_name)}/removal")

    async def preview_delete_note(self, note_id: str) -> Removal:
        return await self._http.call(Removal, "GET", f"{self._path}/notes/{segment(note_id)}/removal")

    async def preview_reject_candidate(self, candidate_id: str) -> Removal:
        return await self._http.call(Removal, "GET", f"{self._path}/candidates/{segment(candidate_id)}/removal")
