"""The client's methods for policy, approvals and credentials."""

import hashlib
from collections.abc import Iterable

from ..wire.approvals import Approval, ApprovalList, ApprovalReply, ApprovalStatus, Decision
from ..wire.base import Deleted
from ..wire.errors import IntegrityFailed
from ..wire.policy import Edge, NewPolicy, Policy
from ..wire.tokens import IssuedToken, NewSignInLink, NewToken, NotifySecret, Session, SignInLink, TokenList
from .http import Http, segment


class AccessMethods:
    _http: Http

    async def policy(self, team_id: str) -> Policy:
        return await self._http.call(Policy, "GET", f"/api/teams/{segment(team_id)}/policy")

    async def set_policy(
        self,
        team_id: str,
        edges: Iterable[Edge],
        expected_revision: int,
        *,
        inspect_held: bool | None = None,
        second_person: bool | None = None,
    ) -> Policy:
        new = NewPolicy(expected_revision, tuple(edges), inspect_held, second_person)
        return await self._http.call(Policy, "PUT", f"/api/teams/{segment(team_id)}/policy", new)

    async def approvals(
        self,
        *,
        status: ApprovalStatus | None = None,
        team_id: str | None = None,
        result_id: str | None = None,
        limit: int | None = None,
        offset: int | None = None,
    ) -> ApprovalList:
        filters = {"status": status, "teamId": team_id, "resultId": result_id}
        return await self._http.call(ApprovalList, "GET", "/api/approvals", limit=limit, offset=offset, **filters)

    async def approval(self, approval_id: str) -> Approval:
        return (await self._http.call(ApprovalReply, "GET", f"/api/approvals/{segment(approval_id)}")).approval

    async def approve(self, approval_id: str, *, reason: str | None = None) -> Approval:
        return await self._decide(approval_id, "approve", reason)

    async def deny(self, approval_id: str, *, reason: str | None = None) -> Approval:
        return await self._decide(approval_id, "deny", reason)

    async def cancel_approval(self, approval_id: str, *, reason: str | None = None) -> Approval:
        return await self._decide(approval_id, "cancel", reason)

    async def preview_held_file(self, approval_id: str) -> bytes:
        return await self._http.content("GET", f"/api/approvals/{segment(approval_id)}/preview")

    async def download_held_file(self, approval_id: str) -> bytes:
        """A pending file's bytes, checked against its SHA-256, where the policy has `inspect_held`."""
        file = (await self.approval(approval_id)).file
        data = await self._http.content("GET", f"/api/approvals/{segment(approval_id)}/download")
        if file and hashlib.sha256(data).hexdigest() != file.sha256:
            raise IntegrityFailed(f"The download of {file.name} does not match its receipt. Try again.")
        return data

    async def create_token(
        self,
        label: str,
        *,
        read_only: bool = False,
        team_id: str | None = None,
        agent_id: str | None = None,
        user_id: str | None = None,
        expires_at: int | None = None,
    ) -> IssuedToken:
        """Every limit that is given holds. `expires_at` is in epoch milliseconds."""
        new = NewToken(label, read_only, team_id, agent_id, user_id, expires_at)
        return await self._http.call(IssuedToken, "POST", "/api/tokens", new)

    async def delete_user(self, user_id: str) -> Deleted:
        """Erase an end user's conversations, folders and results' bytes, and revoke their tokens."""
        return await self._http.call(Deleted, "DELETE", f"/api/users/{segment(user_id)}")

    async def tokens(self, *, limit: int | None = None, offset: int | None = None) -> TokenList:
        return await self._http.call(TokenList, "GET", "/api/tokens", limit=limit, offset=offset)

    async def revoke_token(self, token_id: str) -> Deleted:
        return await self._http.call(Deleted, "DELETE", f"/api/tokens/{segment(token_id)}")

    async def notify_secret(self) -> NotifySecret:
        return await self._http.call(NotifySecret, "GET", "/api/notify-secret")

    async def session(self) -> Session:
        """What this client's token may do."""
        return await self._http.call(Session, "GET", "/api/session")

    async def sign_in_link(self, *, next: str | None = None) -> SignInLink:
        return await self._http.call(SignInLink, "POST", "/api/sign-in-links", NewSignInLink(next))

    async def _decide(self, approval_id: str, verb: str, reason: str | None) -> Approval:
        path = f"/api/approvals/{segment(approval_id)}/{verb}"
        return (await self._http.call(ApprovalReply, "POST", path, Decision(reason))).approval
