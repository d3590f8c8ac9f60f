"""The one check of limited tokens. A route is closed to them unless its `opt=` has `FOR_AGENTS` or `FOR_USERS`.

An open route is reached only if all that its path and its filters name lies within the token's bounds. One that lists
gives `request.auth.bounds` to its query.
"""

from urllib.parse import parse_qsl

from ..projections import agents, tokens
from ..projections.bounds import UNBOUNDED
from ..wire.errors import NotFound
from . import end_users
from .request import ApiRequest

FOR_AGENTS = {"limited": "agents"}  # tokens of a Team or of an Agent
FOR_USERS = {"limited": "users"}  # those, and end users' tokens

# The view in which an `{id}` is looked up, by the word before it in the path. After any other word it is outside.
_VIEWS = {
    "teams": "teams",
    "conversations": "conversations",
    "runs": "runs",
    "queue": "runs",
    "results": "results",
    "cards": "results",
    "approvals": "approvals",
    "triggers": "triggers",
    "jobs": "jobs",
    "notes": "notes",
    "candidates": "candidates",
}
_FILTERS = {"agentId": "agents", "teamId": "teams", "resultId": "results", "runId": "runs"}


def check(request: ApiRequest) -> None:
    end_users.is_asking.set(bool(request.auth.bounds.user))
    if (bounds := request.auth.bounds) == UNBOUNDED:
        return
    if request.route_handler.opt.get("limited") not in (("users",) if bounds.user else ("users", "agents")):
        raise _outside()
    named = request.path_params
    if "agent" in named:
        require(request, "agents", named["agent"])
    if "id" in named:
        word = request.scope["path_template"].partition("/{id}")[0].rpartition("/")[2]
        require(request, _VIEWS.get(word), named["id"])
    for name, value in parse_qsl(request.scope["query_string"].decode(errors="replace")):
        if name in _FILTERS:
            require(request, _FILTERS[name], value)
        elif name == "stream":
            kind, _, subject = value.lower().partition(":")
            require(request, "agents" if kind in ("agent", "selection") else _VIEWS.get(f"{kind}s"), subject)


def require(request: ApiRequest, view: str | None, id_or_name: str) -> None:
    """A route calls this itself for what its body names."""
    if (bounds := request.auth.bounds) != UNBOUNDED:
        db = request.store.db
        row_id = agents.find_id(db, id_or_name) if view == "agents" else id_or_name.lower()
        if not (view and bounds.holds(db, view, row_id)):
            raise _outside()


def user_id(request: ApiRequest, given: str | None) -> str | None:
    """Whom a request is for. An end user's token is for that user, and can name no other."""
    if not request.auth.bounds.user:
        return given
    own = tokens.user_id(request.store.db, request.auth.sha256)
    if own is None or given not in (None, own):
        raise _outside()
    return own


def _outside() -> NotFound:
    """The same for what exists and for what does not."""
    return NotFound("There is nothing here for this token, which is limited. Check the address, or ask the owner.")
