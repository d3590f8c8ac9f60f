"""A prompt as the request that its provider accepts. It is made from the transcript's messages alone."""

import asyncio

from pydantic_ai import messages as ai
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from ....storage.transcripts.pi import PiMessage
from ...tools.call_ids import provider_safe, with_usable_ids
from ..model import Prompt
from . import attachments, replies


class Messages:
    """One instance serves one run."""

    def __init__(self, name: str, model: Model) -> None:
        self._name, self._model = name, model
        self._files: dict[str | None, list[ai.UserContent]] = {}  # by the id of a call, and the user's under None

    async def request(self, prompt: Prompt) -> tuple[list[ai.ModelMessage], ModelRequestParameters]:
        await self._scale_new_files(prompt)
        tools = [
            ToolDefinition(
                name=tool.name, description=tool.description, parameters_json_schema=tool.schema, strict=False
            )
            for tool in prompt.tools
        ]
        parameters = ModelRequestParameters(function_tools=tools)
        return self._model.prepare_messages(self._messages(prompt), parameters), parameters

    async def _scale_new_files(self, prompt: Prompt) -> None:
        given: dict[str | None, list[tuple[str, bytes]]] = {
            call_id: [(attachments.TOOL_IMAGE, image) for image in images]
            for call_id, images in prompt.tool_images.items()
        }
        given[None] = [(file.name, file.data) for file in prompt.input.attachments or ()]
        self._files = {source: files for source, files in self._files.items() if source in given}
        for source, files in given.items():
            if files and source not in self._files:
                self._files[source] = await asyncio.to_thread(attachments.for_model, files, self._model.profile)

    def _messages(self, prompt: Prompt) -> list[ai.ModelMessage]:
        messages: list[ai.ModelMessage] = []
        usable = with_usable_ids([*prompt.earlier, *prompt.own], self._name)
        for index, message in enumerate(usable, -len(prompt.earlier)):
            if message.role == "assistant":
                response = replies.as_response(message, self._model.system if message.is_by(self._name) else None)
                messages += [response] if response.parts else []
                continue
            part = _request_part(message, self._files.get(prompt.own[index].tool_call_id) if index >= 0 else None)
            # Results of calls that were made together have to go back together.
            before = messages.pop().parts if messages and isinstance(messages[-1], ai.ModelRequest) else []
            messages.append(ai.ModelRequest([*before, part], instructions=prompt.instructions))
        return messages


def _request_part(message: PiMessage, files: list[ai.UserContent] | None) -> ai.ModelRequestPart:
    if message.role == "toolResult":
        text = message.text if message.text.strip() else "(blank)"
        return ai.ToolReturnPart(
            provider_safe(message.tool_name or ""),
            [text, *files] if files else text,
            message.tool_call_id or "",
            outcome="failed" if message.is_error else "success",
        )
    return ai.UserPromptPart([message.text, *files] if files else message.text)
