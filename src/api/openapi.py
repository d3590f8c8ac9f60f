"""The OpenAPI document: Litestar's, with each route's rights and errors added, and fitted to client generators."""

from collections.abc import Iterator
from typing import Any

from litestar import Litestar
from litestar.openapi import OpenAPIConfig, ResponseSpec

from ..wire.errors import TurnlogError
from .request import ApiRequest
from .streams import NDJSON

_ERROR = {
    "type": "object",
    "required": ["error", "code"],
    "properties": {
        "error": {"type": "string"},
        "code": {"type": "string", "enum": sorted(TurnlogError.by_code)},
        "selection": {"$ref": "#/components/schemas/Selection", "description": "With `conversation_conflict`"},
        **{
            name: {"type": "string", "description": "With `communication_pending`"}
            for name in ("approvalId", "runId", "conversationId")
        },
    },
}
_ERROR_REFERENCE = {"$ref": "#/components/schemas/Error"}
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
# Its route reads the body as a stream, so Litestar does not know that there is one.
_SESSION_FILE = {"required": True, "content": _BYTES}


def replies(status: int, kind: Any, media_type: str = "application/json") -> dict[int, ResponseSpec]:
    """The documented reply of a route whose return type does not say what it sends."""
    return {status: ResponseSpec(kind, media_type=media_type, description="Success", generate_examples=False)}


def document(routes: list[Any], version: str) -> dict[str, Any]:
    # An app of its own, because Litestar would add its documentation routes to the one that serves.
    config = OpenAPIConfig(
        "turnlog", version, use_handler_docstrings=True, operation_id_creator=lambda h, *_: h.handler_name
    )
    app = Litestar(routes, openapi_config=config, request_class=ApiRequest, logging_config=None)
    schema: dict[str, Any] = app.openapi_schema.to_schema()
    schema["components"]["schemas"]["Error"] = _ERROR
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    rights = {route.handler_name: route.opt.get("rights") for route in routes}
    for operations in schema["paths"].values():
        for operation in operations.values():
            operation["x-rights"] = rights[operation["operationId"]]
            operation["security"] = [] if operation["x-rights"] == "public" else [{"token": []}]
            operation["responses"] |= _ERROR_REPLIES
            if accepted := operation["responses"].get("202"):  # policy may hold an input
                reply = accepted["content"]["application/json"]
                reply["schema"] = {"anyOf": [_ERROR_REFERENCE, reply["schema"]]}  # clients take the first that fits
            _offer_bytes(operation["responses"].get("200", {}).get("content", {}))
            _keep_defaults_optional(operation.get("requestBody"), schema["components"]["schemas"])
    schema["paths"]["/api/agents/{agent}/conversations/import"]["post"]["requestBody"] = _SESSION_FILE
    return schema


def _offer_bytes(content: dict[str, Any]) -> None:
    """A generator drops a reply whose media type it does not know, unless it may read it as bytes."""
    if content.keys() & {"*/*", NDJSON}:
        content |= _BYTES


def _keep_defaults_optional(body: Any, schemas: dict[str, Any]) -> None:
    """openapi-typescript requires each field that has a `default`. That is right for a reply, but not for a request."""
    for schema in _objects_in(body, schemas):
        for field in schema["properties"].values():
            if "default" in field:
                field["x-default"] = field.pop("default")


def _objects_in(part: Any, schemas: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if isinstance(part, dict):
        if "$ref" in part:
            part = schemas[part["$ref"].rpartition("/")[2]]
        if "properties" in part:
            yield part
        part = list(part.values())
    if isinstance(part, list):
        for inner in part:
            yield from _objects_in(inner, schemas)


def _describe_errors(status: int) -> dict[str, Any]:
    kinds = [kind for kind in TurnlogError.by_code.values() if kind.status == status]
    return {
        "description": " ".join(f"`{kind.code}`: {kind.__doc__}" for kind in kinds),
        "content": {"application/json": {"schema": _ERROR_REFERENCE}},
    }


_ERROR_REPLIES = {
    str(status): _describe_errors(status)
    for status in sorted({kind.status for kind in TurnlogError.by_code.values()} - {202, 500})
}
