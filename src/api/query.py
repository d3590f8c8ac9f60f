"""The check of every request's query, so that a mistyped filter is an error and never a wrong answer."""

from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlencode

from litestar import Litestar
from litestar.routes import HTTPRoute

from ..services import filters
from ..wire.errors import InvalidRequest
from .request import ApiRequest

# A route that takes one of these parameters gets an id that is known, or nothing.
_FILTERS = {"agentId": filters.agent, "teamId": filters.team, "resultId": filters.result, "stream": filters.stream}


def check(request: ApiRequest) -> None:
    """Leave in the query what the route takes, with ids in place of names. Pages ignore what else a link brings."""
    if not (query := request.scope["query_string"]) or request.method == "OPTIONS":
        return
    taken = _parameters(request.app)[request.route_handler]
    given = parse_qsl(query.decode(errors="replace"), keep_blank_values=True)
    checked: dict[str, str] = {}
    for name, value in given:
        if name in checked:
            raise InvalidRequest(f"The query parameter {name!r} is given more than once. {_advice(taken)}")
        if name in taken:
            checked[name] = value
        elif request.scope["path"].startswith("/api/"):
            raise InvalidRequest(f"There is no query parameter {name!r} here. {_advice(taken)}")
    for name, value in checked.items():
        if value and name in _FILTERS:
            checked[name] = _FILTERS[name](request.store.db, value)
    if list(checked.items()) != given:
        request.scope["query_string"] = urlencode(checked).encode()


def _advice(taken: list[str]) -> str:
    return f"This route takes, once each: {', '.join(taken)}." if taken else "This route takes none."


@cache
def _parameters(app: Litestar) -> dict[Any, list[str]]:
    """The names of each handler's query parameters."""
    return {
        handler: sorted(parameter.field_alias for parameter in model.expected_query_params)
        for route in app.routes
        if isinstance(route, HTTPRoute)
        for handler, model in route.route_handler_map.values()
    }
