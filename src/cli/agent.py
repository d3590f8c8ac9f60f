"""`turnlog agent`."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from cyclopts import App, Parameter

from ..client.home import Client
from ..wire.agents import Agent, AgentReply, LimitChanges
from ..wire.limits import PAGE_MAX
from .arguments import FREE_TEXT, AgentName, Connected, Json, Limit, Offset, Yes
from .exits import UsageError
from .output import answer, fields, page_footer, table, when
from .stdin import confirm, text_or_stdin

app = App(name="agent")

Model = Annotated[str | None, Parameter(help="PROVIDER:NAME, such as ollama:llama3.2, or none.")]
Instructions = Annotated[str | None, FREE_TEXT, Parameter(help="What the model is told. - reads it from stdin.")]


@Parameter(name="*", group="Limits")
@dataclass(frozen=True)
class LimitFlags:
    steps: Annotated[int | None, Parameter(help="Model steps in one run.")] = None
    seconds: Annotated[int | None, Parameter(help="Time for one run.")] = None
    context_runs: Annotated[int | None, Parameter(help="Earlier runs that the model sees.")] = None
    context_messages: Annotated[int | None, Parameter(help="Earlier messages that the model sees.")] = None
    context_bytes: Annotated[int | None, Parameter(help="Bytes of them that the model sees.")] = None

    def changes(self) -> LimitChanges | None:
        given = _given(**asdict(self))
        return LimitChanges(**given) if given else None


NO_LIMITS_GIVEN = LimitFlags()


@app.command(name="list")
async def list_agents(
    *,
    team: Annotated[str | None, Parameter(help="Only this Team's.")] = None,
    limit: Limit = None,
    offset: Offset = None,
    json: Json = False,
    client: Connected,
) -> None:
    """List Agents, newest first."""
    page = await client.agents(team_id=team, limit=limit, offset=offset)
    headers, rows = ("Agent", "Team", "Model"), ((agent.name, agent.team_id, agent.model) for agent in page.agents)
    answer(page, json, table(headers, rows, wrap=headers), page_footer(page, "Agents"))


@app.command
async def create(
    name: Annotated[str, Parameter(help="A name that no other Agent has.")],
    /,
    *,
    team: Annotated[str, Parameter(help="The Team that it joins.")] = "home",
    model: Model = None,
    instructions: Instructions = None,
    limits: LimitFlags = NO_LIMITS_GIVEN,
    json: Json = False,
    client: Connected,
) -> None:
    """Create an Agent."""
    text = instructions and text_or_stdin(instructions)
    _show(await client.create_agent(name, team, model=model, instructions=text, limits=limits.changes()), json)


@app.command
async def show(agent: AgentName, /, *, json: Json = False, client: Connected) -> None:
    """Show an Agent's model, instructions and limits."""
    _show(await client.agent(agent).get(), json)


@app.command
async def edit(
    agent: AgentName,
    /,
    *,
    name: Annotated[str | None, Parameter(help="A new name.")] = None,
    team: Annotated[str | None, Parameter(help="Move it to this Team, where its policy starts as allow.")] = None,
    model: Model = None,
    instructions: Instructions = None,
    limits: LimitFlags = NO_LIMITS_GIVEN,
    json: Json = False,
    client: Connected,
) -> None:
    """Change an Agent. What you leave out stays as it is."""
    text = instructions and text_or_stdin(instructions)
    changes = _given(name=name, team_id=team, model=model, instructions=text, limits=limits.changes())
    if not changes:
        raise UsageError("Say what to change: --model, --name, --team, --instructions or a limit.")
    _show(await client.agent(agent).update(**changes), json)


@app.command
async def rm(agent: AgentName, /, *, yes: Yes = False, json: Json = False, client: Connected) -> None:
    """Delete an Agent and its conversations. Its results stay."""
    found = await client.agent(agent).get()
    confirm(f"Delete Agent {found.name} and all its conversations?", yes)
    answer(await client.agent(found.id).delete(), json, f"Deleted Agent {found.name}.")


async def every_agent(client: Client, team: str | None = None) -> list[Agent]:
    agents: list[Agent] = []
    while True:
        page = await client.agents(team_id=team, limit=PAGE_MAX, offset=len(agents))
        agents += page.agents
        if not page.agents or len(agents) >= page.total:
            return agents


async def agent_names(client: Client) -> Callable[[str], str]:
    names = {agent.id: agent.name for agent in await every_agent(client)}
    return lambda agent_id: names.get(agent_id, "(deleted)")


def _show(agent: Agent, json: bool) -> None:
    limits = agent.limits
    values = {
        "Agent": agent.name,
        "Id": agent.id,
        "Team": agent.team_id,
        "Model": agent.model,
        "Run limit": f"{limits.steps} steps, {limits.seconds} seconds",
        "Context": f"{limits.context_runs} runs, {limits.context_messages} messages, {limits.context_bytes} bytes",
        "Created": when(agent.created_at),
        "Instructions": agent.instructions,
    }
    answer(AgentReply(agent), json, fields(values))


def _given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
