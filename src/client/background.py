"""The client's methods for background work."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from msgspec import UNSET, UnsetType

from ..wire.base import Deleted
from ..wire.conversations import Selection
from ..wire.jobs import Job, JobList, JobReply
from ..wire.pairings import PairingCode, PairingList
from ..wire.queue import InboxMessage, InboxPayload, QueueItem, QueueItemList, QueueItemReply
from ..wire.runs import Attachment, RunReference
from ..wire.triggers import (
    Occurrence,
    OccurrenceList,
    OccurrenceReply,
    ScopeChoice,
    Trigger,
    TriggerList,
    TriggerReply,
)
from .agent_base import AgentBase
from .http import Http, segment, without_unset


class AgentBackgroundMethods(AgentBase):
    async def enqueue(
        self,
        message: str,
        *,
        expected_selection: Selection | None = None,
        attachments: Sequence[Attachment] = (),
        request_id: str | None = None,
    ) -> QueueItem:
        body: dict[str, Any] = {"message": message, "attachments": attachments, "requestId": request_id or uuid4()}
        body["expectedSelection"] = expected_selection or await self.selection()
        return (await self._http.call(QueueItemReply, "POST", f"{self._path}/queue", body)).item

    async def queue(self, *, limit: int | None = None, offset: int | None = None) -> QueueItemList:
        return await self._http.call(QueueItemList, "GET", f"{self._path}/queue", limit=limit, offset=offset)

    async def cancel_item(self, item_id: str) -> QueueItem:
        return (await self._http.call(QueueItemReply, "DELETE", f"{self._path}/queue/{segment(item_id)}")).item

    async def reconcile_item(self, item_id: str) -> QueueItem:
        return (await self._http.call(QueueItemReply, "POST", f"{self._path}/queue/{segment(item_id)}/reconcile")).item

    async def send_message(self, text: str, *, sender: str) -> RunReference:
        """Wake this Agent with a message from another."""
        return await self._http.call(
            RunReference, "POST", f"{self._path}/messages", InboxMessage(sender, InboxPayload(text))
        )

    async def create_trigger(
        self,
        message: str,
        *,
        interval_sec: int | None = None,
        cron_expr: str | None = None,
        timezone: str | None = None,
        scope: ScopeChoice | None = None,
        source_id: str | None = None,
        conversation_id: str | None = None,
        enabled: bool = True,
    ) -> Trigger:
        body: dict[str, Any] = {"kind": "interval" if cron_expr is None else "cron", "message": message, "scope": scope}
        body |= {"intervalSec": interval_sec, "cronExpr": cron_expr, "timezone": timezone}
        body |= {"sourceId": source_id, "conversationId": conversation_id, "enabled": enabled}
        return (await self._http.call(TriggerReply, "POST", f"{self._path}/triggers", body)).trigger

    async def triggers(self, *, limit: int | None = None, offset: int | None = None) -> TriggerList:
        return await self._http.call(TriggerList, "GET", f"{self._path}/triggers", limit=limit, offset=offset)

    async def jobs(self, *, limit: int | None = None, offset: int | None = None) -> JobList:
        return await self._http.call(JobList, "GET", f"{self._path}/jobs", limit=limit, offset=offset)

    async def pairing_code(self) -> PairingCode:
        return await self._http.call(PairingCode, "POST", f"{self._path}/pairings")


class BackgroundMethods:
    _http: Http

    async def triggers(self, *, limit: int | None = None, offset: int | None = None) -> TriggerList:
        """The schedules of all Agents, newest first."""
        return await self._http.call(TriggerList, "GET", "/api/triggers", limit=limit, offset=offset)

    async def trigger(self, trigger_id: str) -> Trigger:
        return (await self._http.call(TriggerReply, "GET", _trigger_path(trigger_id))).trigger

    async def update_trigger(
        self,
        trigger_id: str,
        *,
        message: str | UnsetType = UNSET,
        interval_sec: int | UnsetType = UNSET,
        cron_expr: str | UnsetType = UNSET,
        timezone: str | UnsetType | None = UNSET,
        scope: ScopeChoice | UnsetType | None = UNSET,
        source_id: str | UnsetType | None = UNSET,
        conversation_id: str | UnsetType | None = UNSET,
        enabled: bool | UnsetType = UNSET,
    ) -> Trigger:
        """Change what is given. None restores a default."""
        kind = "cron" if cron_expr is not UNSET else "interval" if interval_sec is not UNSET else UNSET
        given: dict[str, object] = {"kind": kind, "message": message, "scope": scope, "enabled": enabled}
        given |= {"intervalSec": interval_sec, "cronExpr": cron_expr, "timezone": timezone}
        given |= {"sourceId": source_id, "conversationId": conversation_id}
        return (await self._http.call(TriggerReply, "PATCH", _trigger_path(trigger_id), without_unset(given))).trigger

    async def delete_trigger(self, trigger_id: str) -> Deleted:
        return await self._http.call(Deleted, "DELETE", _trigger_path(trigger_id))

    async def run_trigger(self, trigger_id: str) -> Occurrence:
        return (await self._http.call(OccurrenceReply, "POST", f"{_trigger_path(trigger_id)}/run")).occurrence

    async def occurrences(
        self, trigger_id: str, *, limit: int | None = None, offset: int | None = None
    ) -> OccurrenceList:
        return await self._http.call(
            OccurrenceList, "GET", f"{_trigger_path(trigger_id)}/occurrences", limit=limit, offset=offset
        )

    async def cancel_job(self, job_id: str) -> Job:
        return (await self._http.call(JobReply, "POST", f"/api/jobs/{segment(job_id)}/cancel")).job

    async def pairings(self, *, limit: int | None = None, offset: int | None = None) -> PairingList:
        return await self._http.call(PairingList, "GET", "/api/pairings", limit=limit, offset=offset)

    async def unpair(self, chat_id: int) -> Deleted:
        return await self._http.call(Deleted, "DELETE", f"/api/pairings/{chat_id}")


def _trigger_path(trigger_id: str) -> str:
    return f"/api/triggers/{segment(trigger_id)}"
