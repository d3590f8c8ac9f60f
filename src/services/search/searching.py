"""A search as a person asks for it, kept within a token's limits, and its hits."""

import re
from contextlib import suppress
from typing import get_args

from ...projections import conversations, results
from ...projections.bounds import Bounds
from ...storage.database import Db
from ...storage.search import words
from ...storage.search.ranking import Query
from ...storage.search.shards import Document
from ...wire.errors import InvalidRequest, NotFound
from ...wire.search import Hit, SearchRole
from .. import moments

ROLES: tuple[SearchRole, ...] = get_args(SearchRole)
_ROLES_FOR_USERS: tuple[SearchRole, ...] = ("user", "assistant", "title", "result")
_FILTER = re.compile(rf"{words.QUOTED}|(?<!\S)(?P<name>role|since|until)=(?P<value>\S+)")


def query(text: str, now: int, **filters: str | None) -> Query:
    """A filter may stand among the words too. There, one that makes no sense, such as `role=button`, is just words."""
    found = Query(text)

    def without_filter(match: re.Match[str]) -> str:
        nonlocal found
        if match["name"]:
            with suppress(InvalidRequest):
                found = _narrowed(found, match["name"], match["value"], now)
                return ""
        return match[0]

    rest = _FILTER.sub(without_filter, text)
    for name, value in filters.items():
        found = _narrowed(found, name, value, now) if value else found
    return found._replace(words=rest)


def within(db: Db, query: Query, bounds: Bounds) -> Query:
    query = query._replace(agent_id=bounds.agent_id)
    if bounds.user:
        return query._replace(
            roles=[role for role in _ROLES_FOR_USERS if query.roles is None or role in query.roles],
            subjects=bounds.ids(db, "conversations") + bounds.ids(db, "results"),
        )
    return query._replace(team=(bounds.team_id, bounds.ids(db, "agents"))) if bounds.team_id else query


def hit(db: Db, found: Document, query: Query) -> Hit | None:
    """None for what has gone since the index took it in."""
    agent_id, snippet = found.agent_id, words.snippet(found.text, query.words)
    with suppress(NotFound):
        if found.role != "result":
            title = conversations.get(db, agent_id, found.subject).title
            role = None if found.role == "title" else found.role
            return Hit(agent_id, found.subject, title, found.message_id, role, snippet, found.at)
        if (result := results.get(db, found.subject)).deleted_at is None:
            return Hit(agent_id, result.session_id, result.name, None, None, snippet, found.at, result.id)
    return None


def _narrowed(query: Query, name: str, value: str, now: int) -> Query:
    if name == "role":
        if not set(asked := value.lower().replace(" ", "").split(",")) <= set(ROLES):
            raise InvalidRequest(f"{value!r} is no role. Give one or more, with commas between: {', '.join(ROLES)}.")
        earlier = ROLES if query.roles is None else query.roles
        return query._replace(roles=[role for role in earlier if role in asked])
    with suppress(InvalidRequest):
        at, is_position = moments.parse(value, now, end=name == "until")
        if not is_position:
            since, until = (at, query.until) if name == "since" else (query.since, at)
            return query._replace(since=max(since, query.since), until=min(until, query.until))
    raise InvalidRequest(f"{value!r} is not a clear time. Give {moments.TIME_FORMS}.")
