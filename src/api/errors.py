"""The one place where an exception becomes a reply."""

import logging
from typing import Any
from urllib.parse import quote, urlencode

from litestar import Request, Response
from litestar.exceptions import HTTPException
from litestar.response import Redirect

from ..storage.database import as_refusal
from ..wire import errors
from ..wire.errors import TurnlogError
from ..wire.limits import size_text
from . import end_users, openai_shapes
from .web.rendering import page

logger = logging.getLogger(__name__)


def error_reply(request: Request[Any, Any, Any], exception: Exception) -> Response[Any]:
    error = as_turnlog_error(request, exception)
    speaks_openai = f"{request.scope['path']}/".startswith("/v1/")
    is_page = not speaks_openai and not request.scope["path"].startswith(("/api/", "/parts/"))
    if error.status == 401 and is_page:
        asked = quote(request.scope["path"]) + (f"?{request.url.query}" if request.url.query else "")
        return Redirect(f"/login?{urlencode({'next': asked})}", status_code=303)
    if is_page and request.method in ("GET", "HEAD"):
        return page("error.html", error.status, error=error)
    headers = dict(getattr(exception, "headers", None) or {})
    if error.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if error.status in (429, 503):
        headers["Retry-After"] = "1"
    if error.status == 416:
        headers["Content-Range"] = f"bytes */{error.details['byteLength']}"
    if speaks_openai:
        return openai_shapes.error_reply(error, headers)
    return Response(error.body(), status_code=error.status, headers=headers, media_type="application/json")


def as_turnlog_error(request: Request[Any, Any, Any], exception: Exception) -> TurnlogError:
    error, credential = _translated(request, exception), request.scope.get("auth")
    return end_users.refusal(error) if credential and credential.bounds.user else error


def _translated(request: Request[Any, Any, Any], exception: Exception) -> TurnlogError:
    if isinstance(refusal := as_refusal(exception), TurnlogError):
        return refusal
    match exception:
        case HTTPException(status_code=404):
            return errors.NotFound("There is nothing at this address. The API's routes are in /api/openapi.json.")
        case HTTPException(status_code=405):
            return errors.MethodNotAllowed("This route does not take that method. See /api/openapi.json.")
        case HTTPException(status_code=413):
            most = size_text(request.route_handler.resolve_request_max_body_size() or 0)
            return errors.TooLarge(f"The request's body is over this route's limit of {most}. Send less.")
        case HTTPException(status_code=400, extra=[{"key": "data"}]):
            return errors.InvalidRequest("This route needs a JSON body. See /api/openapi.json.")
        case HTTPException(status_code=400, extra=list(faults)):
            causes = "; ".join(f"{fault.get('key')}: {fault.get('message')}" for fault in faults)
            return errors.InvalidRequest(f"The request is not valid. {causes}.")
        case HTTPException(status_code=400) | HTTPException(detail="client disconnected prematurely"):
            return errors.InvalidRequest(f"The request is not valid: {exception.detail}.")
    logger.error("Unexpected error", exc_info=exception)
    return TurnlogError(errors.UNEXPECTED)
