"""Chat Completions, as the many servers that imitate it really speak it."""

import re
from collections.abc import AsyncIterator
from dataclasses import replace

from openai.types.chat import ChatCompletionChunk
from pydantic_ai import messages as ai
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles import DEFAULT_THINKING_TAGS
from pydantic_ai.profiles.openai import OpenAIModelProfile

from .replies import TAGGED

NO_REPLY = "(no reply)"


def profile_for(model: Model) -> OpenAIModelProfile:
    """What pydantic-ai knows of a model at its maker's own API holds at other servers too."""
    name, profile = model.model_name.lower(), OpenAIModelProfile()
    if re.search("[sx]tral", name):  # Mistral, Devstral, Mixtral and their kin
        profile["tool_call_id_length"] = 9
    if model.system == "openai" and re.match("deepseek-(?!r1)|kimi-", name):  # as their makers' APIs name them
        profile["thinking_enabled_by_default"] = True
        profile["openai_chat_thinking_field"] = "reasoning_content"
        profile["openai_chat_send_back_thinking_parts"] = "field"
        profile["openai_chat_thinking_requires_field_on_tool_calls"] = True
    if not re.search(r"gpt-\d|\bo\d|claude|gemini", name):  # some servers would drop a PDF without a word
        profile["supports_document_input"] = False
    return profile


class _Stream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        """Some servers give all calls of a reply the same index, or none. A name with a new id starts a new call."""
        by_id: dict[tuple[int, str | None], int] = {}
        latest: dict[int, int] = {}
        async for chunk in super().validate_chunks():
            delta = chunk.choices[0].delta if chunk.choices else None
            for call in (delta and delta.tool_calls) or ():
                key = (call.index, call.id or None)
                if call.index not in latest or (call.id and call.function and call.function.name):
                    latest[call.index] = by_id.setdefault(key, len(by_id))
                call.index = by_id.get(key, latest[call.index])
            yield chunk

    async def _get_event_iterator(self) -> AsyncIterator[ai.ModelResponseStreamEvent]:
        """A `<think>` that is never closed holds the answer, so it becomes the reply's text."""
        async for event in super()._get_event_iterator():
            yield event
        _, closing = self._model_profile.get("thinking_tags", DEFAULT_THINKING_TAGS)
        last = next(reversed(self._parts_manager.get_parts()), None)
        if isinstance(last, ai.ThinkingPart) and last.id == TAGGED and closing not in "".join(self._raw_text_deltas):
            text, last.content = last.content.strip(), ""
            for event in self._parts_manager.handle_text_delta(vendor_part_id="unclosed", content=text):
                yield event


class ChatModel(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _Stream

    def prepare_messages(
        self, messages: list[ai.ModelMessage], model_request_parameters: ModelRequestParameters | None = None
    ) -> list[ai.ModelMessage]:
        return super().prepare_messages(_taking_turns(messages), model_request_parameters)


def _taking_turns(messages: list[ai.ModelMessage]) -> list[ai.ModelMessage]:
    """Strict chat templates want the user and the assistant to alternate, and a reply after a tool's result."""
    turns: list[ai.ModelMessage] = []
    for message in messages:
        if isinstance(message, ai.ModelResponse):
            if turns and isinstance(before := turns[-1], ai.ModelResponse):
                turns[-1] = replace(message, parts=[*before.parts, *message.parts])
            else:
                turns.append(message)
            continue
        said = [part for part in message.parts if isinstance(part, ai.UserPromptPart)]
        if results := [part for part in message.parts if not isinstance(part, ai.UserPromptPart)]:
            turns.append(replace(message, parts=results))
        if results and said:
            turns.append(ai.ModelResponse([ai.TextPart(NO_REPLY)]))
        if said:
            turns.append(replace(message, parts=[_joined(said)]))
    return turns


def _joined(said: list[ai.UserPromptPart]) -> ai.UserPromptPart:
    items = [item for part in said for item in ([part.content] if isinstance(part.content, str) else part.content)]
    text = "\n\n".join(item for item in items if isinstance(item, str))
    files = [item for item in items if not isinstance(item, str)]
    return ai.UserPromptPart([text, *files] if files else text)
