"""Replies under `/v1`, in the shapes that OpenAI's clients read."""

from typing import Any

from litestar import Response

from ..events.agent import AgentState
from ..wire.errors import TurnlogError
from ..wire.runs import Exit

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 424: "server_error", 429: "rate_limit_error"}


def model(agent: AgentState) -> dict[str, Any]:
    return {"id": agent.profile.name, "object": "model", "created": agent.created_at // 1000, "owned_by": "turnlog"}


def usage(exits: list[Exit]) -> dict[str, Any]:
    given, made = sum(exit.usage.input_tokens for exit in exits), sum(exit.usage.output_tokens for exit in exits)
    return {
        "prompt_tokens": given,
        "completion_tokens": made,
        "total_tokens": given + made,
        "prompt_tokens_details": {"cached_tokens": sum(exit.usage.cache_read_tokens for exit in exits)},
    }


def error(refusal: TurnlogError) -> dict[str, Any]:
    kind = _ERROR_TYPES.get(refusal.status, "server_error" if refusal.status >= 500 else "invalid_request_error")
    return {"error": {"message": refusal.body()["error"], "type": kind, "param": None, "code": refusal.code}}


def error_reply(refusal: TurnlogError, headers: dict[str, str]) -> Response[Any]:
    """A held input is a 409 here, because a client would take a 202 for an answer."""
    headers = headers | {"x-should-retry": "true" if "Retry-After" in headers else "false"}
    if run_id := refusal.details.get("runId"):
        headers["x-turnlog-run-id"] = run_id
    status = 409 if refusal.status == 202 else refusal.status
    return Response(error(refusal), status_code=status, headers=headers, media_type="application/json")
