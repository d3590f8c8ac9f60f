"""Real models, through pydantic-ai's direct requests."""

import re
from asyncio import AbstractEventLoop
from collections.abc import Callable

from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelHTTPError

from ...storage import pi
from ...storage.pi import PiMessage
from ..failure import RunFailed
from ..text import cut_end, well_formed, without_secrets
from .connection import connect
from .messages import Messages
from .model import Prompt

DETAIL_BYTES = 500


class ProviderModel:
    def __init__(self, name: str, loop: AbstractEventLoop) -> None:
        self._name = name
        try:
            self._model = connect(name, loop)
        except Exception as error:
            # What follows these words is advice for programmers.
            cause = re.split(" or pass it | To try Pydantic AI ", str(error))[0]
            advice = "Check the Agent's model, and start the daemon with the provider's key in its environment."
            raise RunFailed(f"Cannot use {name}: {_error_detail(cause)} {advice}") from error
        self._messages = Messages(self._model)

    async def reply(self, prompt: Prompt, on_text: Callable[[str], None]) -> PiMessage:
        try:
            messages, parameters = await self._messages.request(prompt)
            async with model_request_stream(self._model, messages, model_request_parameters=parameters) as stream:
                async for event in stream:
                    if text := _new_text(event):
                        on_text(well_formed(text))
                response = stream.get()
        except Exception as error:
            raise RunFailed(self._failure_reason(error)) from error
        self._require_finished(response)
        stop = "toolUse" if response.tool_calls else "length" if response.finish_reason == "length" else "stop"
        return self._messages.to_transcript(response, self._name, stop, _pi_tokens(response))

    def _require_finished(self, response: ai.ModelResponse) -> None:
        if response.finish_reason == "content_filter":
            raise RunFailed(f"{self._name} declined to answer. Reword the message, or choose another model.")
        # pydantic-ai reports `stop` for a stream that simply ended. Only the provider's own word counts.
        if response.finish_reason == "error" or "finish_reason" not in (response.provider_details or {}):
            raise RunFailed(f"The reply from {self._name} was cut off before its end. Send the message again.")
        if response.finish_reason == "length" and response.tool_calls:
            raise RunFailed(f"{self._name} reached its output limit inside a tool call. Ask for less at a time.")

    def _failure_reason(self, error: Exception) -> str:
        if not isinstance(error, ModelHTTPError):
            address = without_secrets(self._model.base_url or "its server")
            return (
                f"No complete reply came from {self._name}: {_error_detail(error)} Check {address}, then send it again."
            )
        advice = {
            401: "Check the API key in the daemon's environment.",
            403: "Check that the API key may use this model.",
            404: "Check the model's name and the base URL.",
            429: "The provider's rate limit or quota was reached. Wait, then send the message again.",
        }.get(error.status_code, "Check the Agent's model and limits.")
        if error.status_code >= 500:
            advice = "The provider has a fault. Try again later."
        return f"{self._name} answered HTTP {error.status_code}: {_error_detail(error.body)} {advice}"


def _error_detail(cause: object) -> str:
    while isinstance(cause, dict) and (inner := cause.get("message") or cause.get("error")):
        cause = inner
    text = " ".join(str(cause).split()) or type(cause).__name__
    return cut_end(without_secrets(text), DETAIL_BYTES).rstrip(".") + "."


def _new_text(event: ai.ModelResponseStreamEvent) -> str:
    if isinstance(event, ai.PartStartEvent) and isinstance(event.part, ai.TextPart):
        return event.part.content
    if isinstance(event, ai.PartDeltaEvent) and isinstance(event.delta, ai.TextPartDelta):
        return event.delta.content_delta
    return ""


def _pi_tokens(response: ai.ModelResponse) -> pi.Tokens:
    usage = response.usage
    fresh = usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens
    return pi.Tokens(fresh, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens, usage.total_tokens)
