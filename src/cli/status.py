"""`turnlog status`."""

from .agent import agent_table, every_agent
from .arguments import Connected, Json
from .output import answer


async def status(*, json: Json = False, client: Connected) -> None:
    """Show the daemon, its Agents and their models."""
    health, agents = await client.health(), await every_agent(client)
    reply = {"daemon": {"url": client.url, "ok": health.ok}, "agents": agents}
    answer(reply, json, f"The daemon is running at {client.url}\n", agent_table(agents) or "No Agents.")
