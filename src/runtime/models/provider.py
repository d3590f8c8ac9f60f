"""Real models, through pydantic-ai's direct requests."""

import json
import os
import re
from asyncio import AbstractEventLoop
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import msgspec
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.providers import Provider, infer_provider
from pydantic_ai.tools import ToolDefinition

from ...storage import pi
from ...storage.pi import Block, PiMessage
from ...wire.json_shape import is_too_deep
from ...wire.media import image_type
from ..failure import RunFailed
from ..text import cut_end, well_formed, without_secrets
from ..tools.call_ids import provider_safe, unique_call_id, with_usable_ids
from .model import Prompt

OLLAMA_URL = "http://localhost:11434/v1"
DETAIL_BYTES = 500


class ProviderModel:
    def __init__(self, name: str, loop: AbstractEventLoop) -> None:
        self._name = name
        # This run's replies as the provider gave them: a thinking block is only accepted back with its signature.
        self._replies: list[ai.ModelResponse] = []
        try:
            self._model = _cached_model(name, loop, frozenset(os.environ.items()))
        except Exception as error:
            # What follows these words is advice for programmers.
            cause = re.split(" or pass it | To try Pydantic AI ", str(error))[0]
            advice = "Check the Agent's model, and start the daemon with the provider's key in its environment."
            raise RunFailed(f"Cannot use {name}: {_error_detail(cause)} {advice}") from error

    async def reply(self, prompt: Prompt, on_text: Callable[[str], None]) -> PiMessage:
        tools = [
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=tool.schema, strict=False
            )
            for tool in prompt.tools
        ]
        parameters = ModelRequestParameters(function_tools=tools)
        try:
            messages = self._messages(prompt)
            async with model_request_stream(self._model, messages, model_request_parameters=parameters) as stream:
                async for event in stream:
                    if text := _new_text(event):
                        on_text(well_formed(text))
                response = stream.get()
        except Exception as error:
            raise RunFailed(self._failure_reason(error)) from error
        self._require_finished(response)
        parts = [_well_formed_part(part) for part in response.parts]
        # Anthropic refuses to be sent blank text, even its own.
        kept = [part for part in parts if not isinstance(part, ai.TextPart) or part.content.strip()]
        self._replies.append(replace(response, parts=kept))
        blocks = [block for block in map(_pi_block, response.parts, parts) if block]
        stop = "toolUse" if response.tool_calls else "length" if response.finish_reason == "length" else "stop"
        return pi.assistant(blocks, self._name, stop, _pi_tokens(response))

    def _messages(self, prompt: Prompt) -> list[ai.ModelMessage]:
        messages: list[ai.ModelMessage] = []
        replies = iter(self._replies)
        for index, message in enumerate((*with_usable_ids(prompt.earlier), *prompt.own), -len(prompt.earlier)):
            if message.role == "assistant":
                messages.append(_earlier_reply(message) if index < 0 else next(replies))
                continue
            part = _request_part(message, prompt if index == 0 else None)
            # Results of calls that were made together have to go back together.
            before = messages.pop().parts if messages and isinstance(messages[-1], ai.ModelRequest) else []
            messages.append(ai.ModelRequest([*before, part], instructions=prompt.instructions))
        return messages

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


@lru_cache(maxsize=16)
def _cached_model(name: str, _loop: AbstractEventLoop, _environment: frozenset[tuple[str, str]]) -> Model:
    """A new client spends 40 ms on loading certificates. One is good for as long as its loop and its settings."""
    return infer_model(name, _provider)


def _provider(name: str) -> Provider[Any]:
    if name == "ollama":
        from pydantic_ai.providers.ollama import OllamaProvider

        return OllamaProvider(base_url=os.environ.get("OLLAMA_BASE_URL") or OLLAMA_URL)
    return infer_provider(name)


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


def _request_part(message: PiMessage, current: Prompt | None) -> ai.ModelRequestPart:
    if message.role == "toolResult":
        return ai.ToolReturnPart(
            message.tool_name or "",
            message.text if message.text.strip() else "(blank)",
            message.tool_call_id or "",
            outcome="failed" if message.is_error else "success",
        )
    images = [
        ai.BinaryContent(attachment.data, media_type=kind)
        for attachment in (current.input.attachments if current else ())
        if (kind := image_type(attachment.data))
    ]
    return ai.UserPromptPart([message.text, *images] if images else message.text)


def _earlier_reply(message: PiMessage) -> ai.ModelResponse:
    calls = [ai.ToolCallPart(call.name or "", call.arguments_text, call.id or "") for call in message.calls]
    return ai.ModelResponse([ai.TextPart(message.text), *calls] if message.text else calls)


def _arguments(call: ai.ToolCallPart) -> dict[str, Any] | None:
    try:
        given = call.args if isinstance(call.args, dict) else json.loads(call.args or "{}")
        if is_too_deep(given, within=pi.LEVELS_AROUND_ARGUMENTS):
            return None
        return msgspec.json.decode(well_formed(json.dumps(given, ensure_ascii=False)), type=dict[str, Any])
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None


def _well_formed_part(part: ai.ModelResponsePart) -> ai.ModelResponsePart:
    if isinstance(part, ai.ToolCallPart):
        arguments = msgspec.json.encode(_arguments(part) or {}).decode()
        call = replace(part, tool_call_id=unique_call_id(part.tool_call_id), args=arguments)
        call.tool_name = provider_safe(part.tool_name)
        return call
    if isinstance(part, ai.TextPart | ai.ThinkingPart):
        return replace(part, content=well_formed(part.content))
    return part


def _pi_block(given: ai.ModelResponsePart, part: ai.ModelResponsePart) -> Block | None:
    if isinstance(part, ai.ToolCallPart) and isinstance(given, ai.ToolCallPart):
        arguments = _arguments(given)
        return Block(
            "toolCall",
            id=part.tool_call_id,
            name=part.tool_name,
            arguments=arguments or {},
            malformed=arguments is None,
        )
    if isinstance(part, ai.ThinkingPart) and part.content:
        return Block("thinking", thinking=part.content)
    return Block("text", part.content) if isinstance(part, ai.TextPart) and part.content else None


def _pi_tokens(response: ai.ModelResponse) -> pi.Tokens:
    usage = response.usage
    fresh = usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens
    return pi.Tokens(fresh, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens, usage.total_tokens)
