"""Between the transcript's messages and pydantic-ai's."""

import json
from dataclasses import replace
from typing import Any

import msgspec
from pydantic_ai import messages as ai
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from ...storage import pi
from ...storage.pi import Block, PiMessage
from ...wire.json_shape import is_too_deep
from ...wire.media import image_type
from ..text import well_formed
from ..tools.call_ids import provider_safe, unique_call_id, with_usable_ids
from .model import Prompt


class Messages:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._replies: list[ai.ModelResponse] = []

    async def request(self, prompt: Prompt) -> tuple[list[ai.ModelMessage], ModelRequestParameters]:
        tools = [
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=tool.schema, strict=False
            )
            for tool in prompt.tools
        ]
        return self._messages(prompt), ModelRequestParameters(function_tools=tools)

    def to_transcript(self, response: ai.ModelResponse, name: str, stop: str, tokens: pi.Tokens) -> PiMessage:
        parts = [_well_formed_part(part) for part in response.parts]
        # Anthropic refuses to be sent blank text, even its own.
        kept = [part for part in parts if not isinstance(part, ai.TextPart) or part.content.strip()]
        self._replies.append(replace(response, parts=kept))
        blocks = [block for block in map(_pi_block, response.parts, parts) if block]
        return pi.assistant(blocks, name, stop, tokens)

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
