"""HEAD and OPTIONS, which every address answers unasked."""

from copy import copy

from litestar import Response, route
from litestar.handlers import HTTPRouteHandler

from .access import PUBLIC
from .request import ApiRequest


def with_head_and_options(handlers: list[HTTPRouteHandler]) -> list[HTTPRouteHandler]:
    paths = sorted({path for handler in handlers for path in handler.paths})
    # It comes first, or Litestar would add its own, which knows only the first method of each path.
    options = route(paths, http_method="OPTIONS", status_code=204, opt=PUBLIC)(_options)
    return [options, *map(_with_head, handlers)]


async def _options(request: ApiRequest) -> Response[None]:
    here = next(found for found in request.app.routes if found.path_format == request.scope["path_template"])
    return Response(None, status_code=204, headers={"Allow": ", ".join(sorted(here.methods))})


def _with_head(handler: HTTPRouteHandler) -> HTTPRouteHandler:
    """The server drops the body. A handler that records something, or streams, asks `request.is_head`."""
    if "GET" in handler.http_methods:
        handler = copy(handler)  # the OpenAPI document lists the original
        handler.http_methods = {"GET", "HEAD"}
    return handler
