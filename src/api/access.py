"""Who may use a route. Each route states it with `opt=`; one that does not is closed to everybody."""

import hmac
from typing import Any

from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler

from ..events import base
from ..wire.errors import Unauthorized

PUBLIC = {"rights": "public"}
READ = {"rights": "read"}
WRITE = {"rights": "write"}
OWNER = {"rights": "owner"}


async def guard(connection: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler) -> None:
    if handler.opt["rights"] == "public":
        return
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    expected = connection.app.state.service.owner_token
    if scheme.lower() != "bearer" or not hmac.compare_digest(token.strip().encode(), expected.encode()):
        raise Unauthorized("Send `Authorization: Bearer` with the token from owner.token in turnlog's home.")
    connection.scope["auth"] = base.OWNER
