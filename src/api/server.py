"""The ASGI application."""

import functools
from importlib.metadata import version
from typing import Any

from litestar import Litestar, get
from litestar.datastructures import State
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from ..runtime.service import Service
from ..wire.limits import BODY_BYTES
from . import openapi
from .access import READ, guard
from .call import Call
from .errors import error_reply
from .routes import agents, conversations, events, results, runs, system, teams

_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]


@get("/api/openapi.json", opt=READ)
async def openapi_document() -> dict[str, Any]:
    """This document."""
    return describe()


ROUTES = [
    openapi_document,
    *(
        route
        for module in (system, teams, agents, conversations, runs, results, events)
        for route in vars(module).values()
        if isinstance(route, HTTPRouteHandler)
    ),
]


@functools.cache
def describe() -> dict[str, Any]:
    return openapi.document(ROUTES, version("turnlog"))


def create_app(service: Service) -> ASGIApp:
    app = Litestar(
        ROUTES,
        guards=[guard],
        request_class=Call,
        request_max_body_size=BODY_BYTES,
        exception_handlers={Exception: error_reply},
        state=State({"service": service}),
        openapi_config=None,
        logging_config=None,
        debug=False,
    )

    # Outside Litestar, so that its own 404 and 405 replies get the headers too.
    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await app(scope, receive, send_with_headers)

    return with_headers
