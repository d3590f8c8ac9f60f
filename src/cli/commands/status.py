"""`turnlog status`."""

from ...formats.phrases import short
from ...wire.system import AgentStatus
from ..arguments import Connected, Json
from ..display.output import answer, print_json, say, table
from ..display.quota import quota_bar
from ..display.shell import command
from .approval import approval_table

SHOWN_APPROVALS = 5


async def status(*, json: Json = False, client: Connected) -> None:
    """Show the daemon, its Agents, the quota and what waits for you."""
    found = await client.status()
    if json:
        return print_json(found)
    rows = ((agent.name, agent.team_id, agent.model, _agent_state(agent)) for agent in found.agents)
    agents = table(("Agent", "Team", "Model", "State"), rows, wrap=("Agent", "Team", "Model"))
    daemon = f"turnlog {found.version} is running at {client.url}\n"
    answer(found, json, daemon, agents or "No Agents.", f"\nQuota {quota_bar(found.quota)}\n")

    if found.replica and found.replica.state in ("current", "shipping"):  # any other state is among the problems
        say(found.replica.summary)
    for channel in found.channels:
        say(f"{channel.name.title()}: {channel.detail or 'working'}", "" if channel.ok else "red")
    for agent in (agent for agent in found.agents if not agent.confined):
        remedy = command("agent", "edit", agent.name, "--confined")
        say(f"{agent.name} is not confined, so its programs can read the home. To undo: {remedy}", "yellow")
    for problem in found.problems:
        say(problem.detail, "red")
    for agent in (agent for agent in found.agents if agent.uncertain):
        say(f"The queue of {agent.name} is stopped. See: {command('queue', 'list', agent.name)}", "yellow")
    pending = await client.approvals(status="pending", limit=SHOWN_APPROVALS)
    if not pending.approvals:
        return say("Nothing waits for your decision.")
    say(f"Waiting for your decision: {pending.total}", "yellow")
    answer(pending, json, await approval_table(client, pending.approvals), "")
    steps = [command("approval", verb, short(pending.approvals[0].id)) for verb in ("approve", "deny")]
    if pending.total > SHOWN_APPROVALS:
        steps.append(command("approval", "list"))
    return say("\n".join(f"  {step}" for step in steps), "cyan")


def _agent_state(agent: AgentStatus) -> str:
    state = "busy" if agent.busy else "idle"
    if agent.running and max(agent.running, agent.concurrency) > 1:
        state = f"{agent.running} of {agent.concurrency} running"
    return state + (f", {agent.waiting} waiting" if agent.waiting else "")
