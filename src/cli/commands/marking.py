"""`turnlog conversation pin` and `archive`, and their opposites."""

from ...client.home import Client
from ...formats.phrases import short
from ...wire.conversations import Marked
from ..arguments import AgentName, Connected, Id, Json, MoreIds, full_id
from ..display.output import answer


async def pin(agent: AgentName, id: Id, /, *more: MoreIds, json: Json = False, client: Connected) -> None:
    """Keep conversations at the top of the list."""
    await _mark(client, agent, [id, *more], json, "Pinned", pinned=True)


async def unpin(agent: AgentName, id: Id, /, *more: MoreIds, json: Json = False, client: Connected) -> None:
    """Put pinned conversations back among the others."""
    await _mark(client, agent, [id, *more], json, "Unpinned", pinned=False)


async def archive(agent: AgentName, id: Id, /, *more: MoreIds, json: Json = False, client: Connected) -> None:
    """Take conversations out of the list. Nothing is erased."""
    await _mark(client, agent, [id, *more], json, "Archived", archived=True)


async def unarchive(agent: AgentName, id: Id, /, *more: MoreIds, json: Json = False, client: Connected) -> None:
    """Bring archived conversations back to the list."""
    await _mark(client, agent, [id, *more], json, "Unarchived", archived=False)


async def _mark(client: Client, agent: str, given: list[str], json: bool, done: str, **marks: bool) -> None:
    ids = [await full_id(client, "conversation", one) for one in given]
    marked = await client.agent(agent).mark_conversations(ids, **marks)
    answer(Marked(marked), json, *(f"{done} {one.title} ({short(one.id)})" for one in marked))
