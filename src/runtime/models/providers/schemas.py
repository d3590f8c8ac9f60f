"""Tools' schemas in a provider's dialect. pydantic-ai would translate each again for every request."""

from dataclasses import replace
from functools import lru_cache

import msgspec
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

REMEMBERED_SCHEMAS = 256


def translate_once(model: Model) -> None:
    """Descriptions are not remembered, because they can hold erasable text."""
    customize = model.customize_request_parameters

    @lru_cache(REMEMBERED_SCHEMAS)
    def translation(name: str, schema: bytes, strict: bool | None) -> tuple[bytes, bool | None]:
        tool = ToolDefinition(name=name, parameters_json_schema=msgspec.json.decode(schema), strict=strict)
        (tool,) = customize(ModelRequestParameters(function_tools=[tool])).function_tools
        return msgspec.json.encode(tool.parameters_json_schema), tool.strict

    def translated(tool: ToolDefinition) -> ToolDefinition:
        schema, strict = translation(tool.name, msgspec.json.encode(tool.parameters_json_schema), tool.strict)
        return replace(tool, parameters_json_schema=msgspec.json.decode(schema), strict=strict)

    def customize_from_memory(given: ModelRequestParameters) -> ModelRequestParameters:
        rest = customize(replace(given, function_tools=[]))
        return replace(rest, function_tools=list(map(translated, given.function_tools)))

    model.customize_request_parameters = customize_from_memory  # type: ignore[method-assign, assignment]
