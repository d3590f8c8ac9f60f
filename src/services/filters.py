"""From a filter's value to the id that it means. One that means nothing is an error, or it would read as "none match".

What was deleted stays known, because what it left behind can still be listed.
"""

from ..events.agent import AgentCreated, AgentUpdated
from ..projections import agents, approvals, results
from ..storage import log
from ..storage.database import Db
from ..wire.errors import InvalidRequest, NotFound


def agent(db: Db, id_or_name: str) -> str:
    """A name means the Agent that has it now, or else the deleted one that had it last."""
    if agent_id := agents.find_id(db, id_or_name):
        return agent_id
    if _is_logged(db, f"agent:{id_or_name.lower()}"):
        return id_or_name.lower()
    wanted = agents.name_key(id_or_name)
    deleted = [agent_id for agent_id, name in _last_names(db).items() if agents.name_key(name) == wanted]
    if len(deleted) > 1:
        raise InvalidRequest(f"Several deleted Agents were called {id_or_name!r}. Give an id: {', '.join(deleted)}.")
    return deleted[0] if deleted else agents.id_of(db, id_or_name)


def team(db: Db, team_id: str) -> str:
    if _is_logged(db, f"team:{team_id.lower()}"):
        return team_id.lower()
    raise NotFound(f"There is no Team {team_id!r}. See `turnlog team list`.")


def result(db: Db, result_id: str) -> str:
    """A private result is known only if an approval shows its id anyway."""
    result_id = result_id.lower()
    return result_id if approvals.of_result(db, result_id) else results.get(db, result_id).id


def stream(db: Db, name: str) -> str:
    """An Agent's or a Team's streams are known before their first event."""
    kind, _, owner = name.lower().partition(":")
    if kind in ("agent", "lease", "selection"):
        return f"{kind}:{agent(db, owner)}"
    if kind == "policy":
        return f"{kind}:{team(db, owner)}"
    if _is_logged(db, name.lower()):
        return name.lower()
    raise NotFound(f"The log has no stream {name!r}. Give a whole name, as in `turnlog events list --json`.")


def _is_logged(db: Db, stream: str) -> bool:
    return db.execute("SELECT 1 FROM events WHERE originator_id = ? LIMIT 1", (stream,)).fetchone() is not None


def _last_names(db: Db) -> dict[str, str]:
    """Every Agent's name by its id. The range keeps the query to the index of streams."""
    query = """SELECT topic, state FROM events WHERE originator_id BETWEEN 'agent:' AND 'agent:~'
        AND (topic GLOB 'agent.created.*' OR topic GLOB 'agent.updated.*') ORDER BY originator_id, originator_version"""
    named: list[AgentCreated | AgentUpdated] = [log.DECODERS[topic](state).data for topic, state in db.execute(query)]
    return {event.agent_id: event.profile.name for event in named}
