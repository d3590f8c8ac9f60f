"""Only the provider knows whether it takes a PDF or a tool's image. If it refuses, the run goes on without."""

from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai import messages as ai
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from .attachments import PDF, TOOL_IMAGE, not_shown


class FileFallback(WrapperModel):
    """One instance serves one run, and remembers a refusal for its later steps."""

    def __init__(self, wrapped: Model) -> None:
        super().__init__(wrapped)
        self._refused = False

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ai.ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        rest = (model_settings, model_request_parameters, run_context)
        without = [_without_files(message) for message in messages]
        async with AsyncExitStack() as stack:
            try:
                stream = await stack.enter_async_context(
                    self.wrapped.request_stream(without if self._refused else messages, *rest)
                )
            except ModelHTTPError as error:
                if self._refused or not _is_refusal(error) or without == messages:
                    raise
                self._refused = True
                stream = await stack.enter_async_context(self.wrapped.request_stream(without, *rest))
            yield stream


def _is_refusal(error: ModelHTTPError) -> bool:
    return error.status_code in (400, 413, 415, 422) or "not supported" in str(error.body)  # llama.cpp answers 500


def _without_files(message: ai.ModelMessage) -> ai.ModelMessage:
    if isinstance(message, ai.ModelResponse):
        return message
    return replace(message, parts=[_part_without_files(part) for part in message.parts])


def _part_without_files(part: ai.ModelRequestPart) -> ai.ModelRequestPart:
    """The user's images stay: an answer about a picture that the model never saw would mislead."""
    if isinstance(part, ai.UserPromptPart) and not isinstance(part.content, str):
        return replace(part, content=[_unless_pdf(item) for item in part.content])
    if isinstance(part, ai.ToolReturnPart) and isinstance(part.content, list):
        text = f"{part.content[0]}\n{not_shown(TOOL_IMAGE)}"
        return ai.ToolReturnPart(part.tool_name, text, part.tool_call_id, outcome=part.outcome)
    return part


def _unless_pdf(item: ai.UserContent) -> ai.UserContent:
    return not_shown(item.identifier) if isinstance(item, ai.BinaryContent) and item.media_type == PDF else item
