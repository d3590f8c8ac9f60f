"""The client's methods for a conversation's branches."""

from ..wire.branches import Branch, BranchList, BranchReply
from ..wire.conversations import Selection
from .agent_base import AgentBase


class BranchMethods(AgentBase):
    async def branches(
        self, conversation_id: str, *, limit: int | None = None, offset: int | None = None
    ) -> BranchList:
        """The branches that edits have made, newest first."""
        path = f"{self._conversation_path(conversation_id)}/branches"
        return await self._http.call(BranchList, "GET", path, limit=limit, offset=offset)

    async def switch_branch(self, branch_id: str, *, expected_selection: Selection | None = None) -> Branch:
        """Go on from the end of another branch of the selected conversation."""
        body = {"expectedSelection": expected_selection or await self.selection(), "branchId": branch_id}
        return (await self._http.call(BranchReply, "POST", f"{self._path}/chat/branch", body)).branch
