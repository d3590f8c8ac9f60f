"""Ollama cuts a prompt to its window without a word, and its Chat Completions route has no way to forbid that."""

import json
import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from openai import APIError
from pydantic_ai import RunContext
from pydantic_ai import messages as ai
from pydantic_ai.models import ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings

from ..model import ContextOverflow
from .chat import ChatModel

IMAGE_TOKENS = 1000
MESSAGE_TOKENS = 5
SMALLEST_CUT_TOKENS = 1000  # Ollama cuts to half of its window at least, and its windows start at 2,048

# Ollama has no route that counts tokens. This counts somewhat more than real tokenizers do.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[!-/:-@\[-`{-~]{1,2}|\S|\n")


class _Loaded(msgspec.Struct):
    name: str
    context_length: int = 0


class _Running(msgspec.Struct):
    models: list[_Loaded]


class OllamaModel(ChatModel):
    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ai.ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncGenerator[StreamedResponse]:
        needed, window = sum(_tokens(messages, model_request_parameters)), await self._window()
        if window and needed > window:
            raise self._overflow(needed, window)
        async with super().request_stream(messages, model_settings, model_request_parameters, run_context) as stream:
            yield stream
        # A server that does not tell its window shows a cut only by how little it has read.
        if not window and SMALLEST_CUT_TOKENS <= (read := stream.get().usage.input_tokens) < needed // 2:
            raise self._overflow(needed, read)

    async def _window(self) -> int | None:
        """The window depends on the server's settings and memory, and is known once the model is loaded."""
        if self.model_name.endswith("cloud"):
            return None
        api = f"{self.base_url.rstrip('/').removesuffix('/v1')}/api"
        try:
            if (window := await self._loaded_window(api)) is None:
                await self.client.post(
                    f"{api}/generate", cast_to=object, body={"model": self.model_name, "stream": False}
                )
                window = await self._loaded_window(api)
        except (APIError, msgspec.ValidationError):  # a real fault shows again in the request itself
            return None
        return window

    async def _loaded_window(self, api: str) -> int | None:
        running = msgspec.convert(
            await self.client.get(f"{api}/ps", cast_to=object, options={"max_retries": 0}), _Running
        )
        names = (self.model_name.lower(), f"{self.model_name.lower()}:latest")
        return next((model.context_length for model in running.models if model.name.lower() in names), None)

    def _overflow(self, needed: int, window: int) -> ContextOverflow:
        return ContextOverflow(
            f"The prompt has about {needed:,} tokens, and Ollama cuts it to {window:,} for {self.model_name}. "
            "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or send less."
        )


def _tokens(messages: list[ai.ModelMessage], parameters: ModelRequestParameters) -> Iterator[int]:
    items: list[object] = [part.content for part in parameters.instruction_parts or ()]
    items += [
        f"{tool.name} {tool.description} {json.dumps(tool.parameters_json_schema)}"
        for tool in parameters.function_tools
    ]
    for message in messages:
        for part in message.parts:
            content = part.args_as_json_str() if isinstance(part, ai.ToolCallPart) else getattr(part, "content", "")
            items += content if isinstance(content, list) else [content]
    for item in items:
        yield MESSAGE_TOKENS + (_TOKEN.subn("", item)[1] if isinstance(item, str) else IMAGE_TOKENS)
