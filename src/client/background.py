"""The client's methods for background work."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from ..wire.base import Deleted
from ..wire.conversations import Selection
from ..wire.jobs import Job, JobList, JobReply
from ..wire.pairings import PairingCode, PairingList
from ..wire.queue import InboxMessage, Item, ItemList, ItemReply, Payload
from ..wire.runs import Attachment, RunReference
from ..wire.triggers import (
    Occurrence,
    OccurrenceList,
    OccurrenceReply,
    ScopeChoice,
    Trigger,
    TriggerChanges,
    TriggerList,
    TriggerReply,
)
from .agent_base import AgentBase
from .http import Http, segment


class AgentBackgroundMethods(AgentBase):
    async def enqueue(
        self,
        message: str,
        *,
        expected_selection: Selection | None = None,
        attachments: Sequence[Attachment] = (),
        request_id: str | None = None,
    ) -> Item:
        body: dict[str, Any] = {"message": message, "attachments": attachments, "requestId": request_id or uuid4()}
        body["expectedSelection"] = expected_selection or await self.selection()
        return (await self._http.call(ItemReply, "POST", f"{self._path}/queue", body)).item

    async def queue(self, *, limit: int | None = None, offset: int | None = None) -> ItemList:
        return await self._http.call(ItemList, "GET", f"{self._path}/queue", limit=limit, offset=offset)

    async def cancel_item(self, item_id: str) -> Item:
        return (await self._http.call(ItemReply, "DELETE", f"{self._path}/queue/{segment(item_id)}")).item

    async def reconcile(self, item_id: str) -> Item:
        return (await self._http.call(ItemReply, "POST", f"{self._path}/queue/{segment(item_id)}/reconcile")).item

    async def send_message(self, text: str, *, sender: str) -> RunReference:
        """Wake this Agent with a message from another."""
        return await self._http.call(
            RunReference, "POST", f"{self._path}/messages", InboxMessage(sender, Payload(text))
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
    ) -> Trigger:
        body: dict[str, Any] = {"kind": "interval" if cron_expr is None else "cron", "message": message, "scope": scope}
        body |= {"intervalSec": interval_sec, "cronExpr": cron_expr, "timezone": timezone}
        body |= {"sourceId": source_id, "conversationId": conversation_id}
        return (await self._http.call(TriggerReply, "POST", f"{self._path}/triggers", body)).trigger

    async def triggers(self, *, limit: int | None = None, offset: int | None = None) -> TriggerList:
        return await self._http.call(TriggerList, "GET", f"{self._path}/triggers", limit=limit, offset=offset)

    async def jobs(self, *, limit: int | None = None, offset: int | None = None) -> JobList:
        return await self._http.call(JobList, "GET", f"{self._path}/jobs", limit=limit, offset=offset)

    async def pairing_code(self) -> PairingCode:
        return await self._http.call(PairingCode, "POST", f"{self._path}/pairings")


class BackgroundMethods:
    _http: Http

    async def trigger(self, trigger_id: str) -> Trigger:
        return (await self._http.call(TriggerReply, "GET", _trigger(trigger_id))).trigger

    async def update_trigger(self, trigger_id: str, changes: TriggerChanges) -> Trigger:
        return (await self._http.call(TriggerReply, "PATCH", _trigger(trigger_id), changes)).trigger

    async def delete_trigger(self, trigger_id: str) -> Deleted:
        return await self._http.call(Deleted, "DELETE", _trigger(trigger_id))

    async def run_trigger(self, trigger_id: str) -> Occurrence:
        return (await self._http.call(OccurrenceReply, "POST", f"{_trigger(trigger_id)}/run")).occurrence

    async def occurrences(
        self, trigger_id: str, *, limit: int | None = None, offset: int | None = None
    ) -> OccurrenceList:
        return await self._http.call(
            OccurrenceList, "GET", f"{_trigger(trigger_id)}/occurrences", limit=limit, offset=offset
        )

    async def cancel_job(self, job_id: str) -> Job:
        return (await self._http.call(JobReply, "POST", f"/api/jobs/{segment(job_id)}/cancel")).job

    async def pairings(self, *, limit: int | None = None, offset: int | None = None) -> PairingList:
        return await self._http.call(PairingList, "GET", "/api/pairings", limit=limit, offset=offset)

    async def unpair(self, chat_id: int) -> Deleted:
        return await self._http.call(Deleted, "DELETE", f"/api/pairings/{chat_id}")


def _trigger(trigger_id: str) -> str:
    return f"/api/triggers/{segment(trigger_id)}"
