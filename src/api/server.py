"""The ASGI application. It serves every handler that a module of `routes/` or `web/` defines."""

import functools
from importlib.metadata import version
from typing import Any, cast

from litestar import Litestar, Request, get
from litestar.config.app import AppConfig
from litestar.handlers import HTTPRouteHandler
from litestar.plugins import PluginProtocol
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from ..modules import defined_in
from ..runtime.service import Service
from ..wire.limits import BODY_BYTES
from . import cors, end_users, openapi, query
from .access import READ, guard
from .errors import error_reply
from .methods import with_head_and_options
from .request import ApiRequest

_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]


@get("/api/openapi.json", opt=READ)
async def openapi_document() -> dict[str, Any]:
    """This document."""
    return describe()


ROUTES = [openapi_document, *defined_in(f"{__package__}.routes", HTTPRouteHandler)]
PAGES = defined_in(f"{__package__}.web", HTTPRouteHandler)


@functools.cache
def describe() -> dict[str, Any]:
    return openapi.document(ROUTES, version("turnlog"))


class _LitestarWithoutPlugins(Litestar):
    """Litestar without pydantic and OpenTelemetry, which it imports if they are installed. No setting stops that.

    These two private hooks save 8 MiB, about a tenth of the daemon's memory (docs/performance.md).
    """

    @staticmethod
    def _get_default_plugins(plugins: list[PluginProtocol]) -> list[PluginProtocol]:
        return plugins

    @staticmethod
    def _patch_opentelemetry_middleware(config: AppConfig) -> AppConfig:
        return config


async def _admit(arrived: Request[Any, Any, Any]) -> None:
    request = cast(ApiRequest, arrived)
    guard(request)  # first, so that a stranger cannot learn from a filter which ids exist
    query.check(request)


@functools.cache
def _litestar() -> Litestar:
    """The app holds no state, so every home that this process serves can share it."""
    return _LitestarWithoutPlugins(
        with_head_and_options([*ROUTES, *PAGES]),
        before_request=_admit,  # as one of `guards`, it would cost a copy of the route for each request
        after_request=end_users.after_request,
        request_class=ApiRequest,
        request_max_body_size=BODY_BYTES,
        exception_handlers={Exception: error_reply},
        openapi_config=None,
        logging_config=None,
        debug=False,
    )


def create_app(service: Service) -> ASGIApp:
    app, origins = _litestar(), service.store.home.settings.origins

    # Outside Litestar, so that its own 404 and 405 replies get the headers too.
    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS, *cors.headers_for(scope, origins)]
            await send(message)

        if scope["path"].startswith("/api/users/"):  # a user's id may hold a slash, so its route decodes it
            scope["path"] = scope["raw_path"].decode(errors="replace")
        scope["state"] = {"service": service}
        await app(scope, receive, send_with_headers)

    return with_headers
