"""What went wrong with a request to a provider: the reason for a person, and whether another try may help."""

import re

from pydantic_ai import exceptions as ai
from pydantic_ai.messages import ModelResponse

from ...failure import RunFailed
from ...text import cut_end, without_secrets
from ..model import ContextOverflow, Overloaded, PassingFault

DETAIL_BYTES = 500

# The words of servers whose errors pydantic-ai does not sort.
_NO_CREDIT = re.compile(r"exceeded your current quota|insufficient (balance|credit|funds)|credit balance", re.I)
_OVERFLOW = re.compile(r"exceeds? .{0,30}context (size|window|length|limit)|(prompt|input) (is )?too long", re.I)
_OUTPUT_LIMITS = ("length", "model_length", "max_tokens")
_FILTERS = ("content_filter", "guardrail_intervened", "sensitive", "safety", "recitation")
_BREAKS = ("error", "abort", "network_error", "insufficient_system_resource", "pause_turn", "max_messages")


def why_unfinished(name: str, response: ModelResponse, saw_done: bool) -> str | None:
    """pydantic-ai reports `stop` for a stream that simply ended. Only the provider's own word counts, or `[DONE]`."""
    details = response.provider_details or {}
    said = str(details.get("finish_reason") or "").lower()
    reasons = {response.finish_reason, said}
    if reasons.intersection(_FILTERS):
        words = f": {error_detail(details['refusal'])}" if details.get("refusal") else "."
        return (
            f"{name} declined to answer, or its content filter cut the reply{words} "
            "Reword the message, or choose another model."
        )
    if reasons.intersection(_OUTPUT_LIMITS):
        where = "inside a tool call" if response.tool_calls else "before the end of its reply"
        return f"{name} reached its output limit of tokens {where}. Ask for less at a time."
    if reasons.intersection(_BREAKS) or not (said or (saw_done and response.finish_reason)):
        return f"The reply from {name} was cut off before its end. Send the message again."
    return None


def failure_of(name: str, address: str, error: Exception, began: bool) -> RunFailed:
    """`began` says that some of the response had arrived."""
    status = error.status_code if isinstance(error, ai.ModelHTTPError) else 0
    detail = error_detail(getattr(error, "body", None) or error)
    what = f"{name} answered HTTP {status}: {detail}" if status else f"No complete reply came from {name}: {detail}"
    asked_wait = error.retry_after if isinstance(error, ai.ModelAPIError) else None
    if isinstance(error, ai.ModelQuotaExceededError) or (_NO_CREDIT.search(detail) and "retry" not in detail.lower()):
        return RunFailed(f"{what} The account's credit or quota is used up. Check its billing with the provider.")
    if isinstance(error, ai.ModelContextWindowExceededError) or status == 413 or _OVERFLOW.search(detail):
        return ContextOverflow(
            f"{what} That is more than its context window holds. Send less, or lower the Agent's limits.contextBytes."
        )
    if isinstance(error, ai.ModelRateLimitError) or status == 429:
        advice = "The provider's rate limit was reached. Wait, then send the message again."
        return Overloaded(f"{what} {advice}", f"{name} has reached its rate limit.", asked_wait)
    if isinstance(error, ai.ModelUnavailableError) or status in (502, 503, 504, 529) or "overloaded" in detail.lower():
        return Overloaded(f"{what} The provider is overloaded. Try again later.", f"{name} is overloaded.", asked_wait)
    if isinstance(error, ai.ModelServerError) or status in (408, 409) or status >= 500:
        return PassingFault(f"{what} The provider has a fault. Try again later.", f"{name} had a fault.", asked_wait)
    if status:
        advice = {
            401: "Check the API key in the daemon's environment.",
            403: "Check that the API key may use this model.",
            404: "Check the model's name and the base URL.",
        }.get(status, "Check the Agent's model and limits.")
        return RunFailed(f"{what} {advice}")
    reason = f"{what} Check {without_secrets(address)}, then send it again."
    if isinstance(error, ai.ModelConnectionError) and not began:
        return PassingFault(reason, f"{name} could not be reached.", None)
    return RunFailed(reason)


def is_silence(error: Exception) -> bool:
    return isinstance(error, ai.ModelTimeoutError) and error.phase == "read"


def error_detail(cause: object) -> str:
    while isinstance(cause, dict) and (inner := cause.get("message") or cause.get("error")):
        cause = inner
    text = " ".join(str(cause).split()) or type(cause).__name__
    return cut_end(without_secrets(text), DETAIL_BYTES).rstrip(".") + "."
