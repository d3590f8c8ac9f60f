"""Refusals. The daemon raises them, sends them as `{error, code}`, and the client raises them again."""

from typing import Any, ClassVar

UNEXPECTED = "turnlog met an unexpected error. The daemon's output has the details."


class TurnlogError(Exception):
    """Any refusal. `details` are the reply's other fields, such as the current `selection`."""

    code = "internal_error"
    status = 500
    by_code: ClassVar[dict[str, type["TurnlogError"]]] = {}

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details

    def body(self) -> dict[str, Any]:
        # A message may quote its request, and half a surrogate pair cannot be encoded.
        return {"error": str(self).encode(errors="replace").decode(), "code": self.code, **self.details}

    def __init_subclass__(cls, code: str | None = None, status: int | None = None) -> None:
        """A class without a code is told apart only within the process. Others see its parent."""
        if code:
            cls.code = code
            cls.status = status or cls.status
            TurnlogError.by_code[code] = cls


class CommunicationPending(TurnlogError, code="communication_pending", status=202):
    """Policy holds the message. The reply has its `approvalId`, `runId` and `conversationId`."""


class InvalidRequest(TurnlogError, code="invalid_request", status=400):
    """The request is malformed."""


class Unauthorized(TurnlogError, code="unauthorized", status=401):
    """No credential, or one that is not valid."""


class Forbidden(TurnlogError, code="forbidden", status=403):
    """The credential or the policy does not allow this."""


class CsrfFailed(Forbidden, code="csrf_failed"):
    """A write with a cookie lacks the session's CSRF token."""


class CommunicationDenied(Forbidden, code="communication_denied"):
    """The Team's policy has no edge for this."""


class NotFound(TurnlogError, code="not_found", status=404):
    """The id is unknown, private, or another Agent's."""


class MethodNotAllowed(TurnlogError, code="method_not_allowed", status=405):
    """The route does not take this HTTP method."""


class Conflict(TurnlogError, code="conflict", status=409):
    """The request does not fit the present state."""


class AlreadyExists(Conflict, code="already_exists"):
    """The Team id or Agent name is taken."""


class AgentBusy(Conflict, code="agent_busy"):
    """The Agent is running, or has messages waiting."""


class AgentIdle(Conflict, code="agent_idle"):
    """There is no run to cancel."""


class CountConflict(Conflict, code="count_conflict"):
    """The conversation does not have `expectedCount` messages. The reply has its `count`."""


class NothingToImport(Conflict, code="nothing_to_import"):
    """The session file has no messages yet, or its conversation was erased."""


class TeamNotEmpty(Conflict, code="team_not_empty"):
    """The Team still has Agents."""


class ConversationConflict(Conflict, code="conversation_conflict"):
    """The selection is not the expected one. The reply has the current `selection`."""


class ConversationRequestConflict(Conflict, code="conversation_request_conflict"):
    """The request id was used for another creation."""


class RunRequestConflict(Conflict, code="run_request_conflict"):
    """The request id was used for another message."""


class ConversationUnavailable(Conflict, code="conversation_unavailable"):
    """The transcript is missing or is not what the log recorded."""


class ConversationInUse(Conflict, code="conversation_in_use"):
    """Open work still needs the conversation."""


class ConversationPaused(Conflict, code="conversation_paused"):
    """A tool call in the conversation waits for approval. The reply has its `approvalId`, and all `approvalIds`."""


class ConversationRequired(Conflict, code="conversation_required"):
    """No conversation is selected."""


class NothingToCompact(Conflict, code="nothing_to_compact"):
    """There is no completed run since the last summary."""


class ModelRequired(Conflict, code="model_required"):
    """The Agent has no model."""


class Cancelled(Conflict, code="cancelled"):
    """Somebody cancelled the Agent's work before it was done."""


class SourceConflict(Conflict, code="source_conflict"):
    """The conversation is pinned to another source, or began without one."""


class TitleConflict(Conflict, code="title_conflict"):
    """The title revision is stale."""


class AgentConflict(Conflict, code="agent_conflict"):
    """The Agent's revision is stale. The reply has the current `revision`."""


class NoteConflict(Conflict, code="note_conflict"):
    """The note's revision is stale. The reply has the current `revision`."""


class PublicationConflict(Conflict, code="publication_conflict"):
    """The tool call has already delivered other bytes, or its result is gone."""


class QuotaExceeded(Conflict, code="quota_exceeded"):
    """The home has no room for the file."""


class PolicyConflict(Conflict, code="policy_conflict"):
    """The policy revision is stale."""


class ApprovalStateConflict(Conflict, code="approval_state_conflict"):
    """The approval has already been decided, or has expired."""


class ApprovalRevalidationFailed(Conflict, code="approval_revalidation_failed"):
    """Today's policy no longer permits what was held, so it was denied."""


class ItemStateConflict(Conflict, code="item_state_conflict"):
    """The queued item is not in the state that this needs."""


class JobStateConflict(Conflict, code="job_state_conflict"):
    """The job has already ended."""


class TelegramUnconfigured(Conflict, code="telegram_unconfigured"):
    """The daemon has no bot token."""


class IntegrityFailed(Conflict, code="integrity_failed"):
    """The stored bytes do not match their receipt."""


class Superseded(Conflict, code="superseded"):
    """The home was restored elsewhere from its replica, so this daemon only reads."""


class ResultDeleted(TurnlogError, code="result_deleted", status=410):
    """The result's bytes were deleted."""


class TooLarge(TurnlogError, code="too_large", status=413):
    """A size limit was passed."""


class PreviewUnsupported(TurnlogError, code="preview_unsupported", status=415):
    """The file can only be downloaded."""


class RangeUnsatisfiable(TurnlogError, code="range_unsatisfiable", status=416):
    """The range lies beyond the file's `byteLength`."""


class ModelFailed(TurnlogError, code="model_failed", status=424):
    """The Agent's model gave no usable answer."""


class RunUnfinished(TurnlogError, code="run_unfinished", status=424):
    """The run of a chat completion failed or was stopped."""


class QueueFull(TurnlogError, code="queue_full", status=429):
    """Too many inputs wait for this Agent."""


class StorageUnavailable(TurnlogError, code="storage_unavailable", status=503):
    """The disk is full or the database is locked. Nothing was changed; try again."""


class OutcomeUnknown(StorageUnavailable, code="outcome_unknown"):
    """The disk failed in mid-commit and still fails. The change may yet be there if the daemon stops now."""


class ErasureUnfinished(TurnlogError, code="erasure_unfinished", status=503):
    """The erasure was recorded and cannot be undone, but a copy is still on the disk."""


class Stopping(TurnlogError, code="stopping", status=503):
    """The daemon is shutting down."""


class HomeUnusable(TurnlogError, code="home_unusable"):
    """The home or a setting does not let turnlog start. Never sent over HTTP."""


class Damaged(TurnlogError, code="damaged"):
    """A home, an archive or an export is not what its hashes say. Never sent over HTTP."""


class NoTurn(TurnlogError, code="no_turn"):
    """The program is not inside a running turn. Never sent over HTTP."""


class DeliveryRefused(TurnlogError, code="delivery_refused"):
    """A program's file was not captured. Never sent over HTTP."""


class NoDaemon(TurnlogError, code="no_daemon"):
    """The client reached no daemon. Never sent over HTTP."""
