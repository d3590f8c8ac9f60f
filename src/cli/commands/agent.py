"""`turnlog agent`."""

import shlex
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import msgspec
from cyclopts import App, Parameter

from ...client.home import Client
from ...client.http import without_none
from ...wire.agents import Agent, AgentReply, LimitChanges, McpServer, Stdin, answerer
from ...wire.limits import PAGE_MAX
from ...wire.usage import dollars
from ..arguments import FREE_TEXT, AgentName, Connected, Json, Limit, Offset, Yes
from ..display.output import answer, fields, page_footer, table, when
from ..exits import UsageError
from ..stdin import confirm, text_or_stdin

app = App(name="agent")

Model = Annotated[str | None, Parameter(help="PROVIDER:NAME, such as ollama:llama3.2, or none.")]
Instructions = Annotated[str | None, FREE_TEXT, Parameter(help="What the model is told. - reads it from stdin.")]
ExpectedRevision = Annotated[int | None, Parameter(help="Change nothing unless it is still at this revision.")]


@Parameter(name="*", group="Limits")
@dataclass(frozen=True)
class LimitFlags:
    steps: Annotated[int | None, Parameter(help="Model steps in one run.")] = None
    seconds: Annotated[int | None, Parameter(help="Time for one run.")] = None
    context_runs: Annotated[int | None, Parameter(help="Earlier runs that the model sees.")] = None
    context_messages: Annotated[int | None, Parameter(help="Earlier messages that the model sees.")] = None
    context_bytes: Annotated[int | None, Parameter(help="Bytes of them that the model sees.")] = None
    daily_cost_usd: Annotated[str | None, Parameter(help="US dollars that it may spend in a day, or none.")] = None
    concurrency: Annotated[int | None, Parameter(help="Conversations that may run at once.")] = None

    def changes(self) -> LimitChanges | None:
        given = without_none(**asdict(self))
        if self.daily_cost_usd is not None:
            given["daily_cost_usd"] = _parse_dollars(self.daily_cost_usd)
        return LimitChanges(**given) if given else None


def _parse_dollars(text: str) -> float | None:
    if text.strip().lower() == "none":
        return None
    try:
        return float(text.strip().removeprefix("$"))
    except ValueError:
        raise UsageError(f"--daily-cost-usd takes an amount such as 5 or 0.50, or none. It got {text!r}.") from None


@Parameter(name="*", group="Programs")
@dataclass(frozen=True)
class ProgramFlags:
    command: Annotated[
        str | None, Parameter(help="A command line to run for each turn, in place of a model. '' removes it.")
    ] = None
    stdin: Annotated[Stdin | None, Parameter(help="With prompt, it also gets the instructions and context.")] = None
    env: Annotated[list[str] | None, Parameter(help="A variable of the daemon's that it gets. Repeat for more.")] = None
    mcp_servers: Annotated[
        str | None, Parameter(help='As JSON: [{"name": "x", "command": ["program"], "env": ["KEY"]}], or with "url".')
    ] = None
    confined: Annotated[
        bool | None,
        Parameter(help="Keep its programs from turnlog's home, as is the default.", negative="--no-confined"),
    ] = None

    def changes(self) -> dict[str, Any]:
        given = without_none(
            stdin=self.stdin, confined=self.confined, env=self.env and [name for name in self.env if name]
        )
        try:
            if self.command is not None:
                given["command"] = shlex.split(self.command) or None
            if self.mcp_servers is not None:
                given["mcp_servers"] = msgspec.json.decode(self.mcp_servers, type=list[McpServer])
        except ValueError as error:
            raise UsageError(f"--command or --mcp-servers cannot be read: {error}.") from None
        return given


@Parameter(name="*", group="Approval")
@dataclass(frozen=True)
class HoldFlags:
    hold_tool: Annotated[
        list[str] | None,
        Parameter(help="Hold calls of the tools that match, such as 'shop_*'. Repeat for more. '' holds none."),
    ] = None
    hold_default_tools: Annotated[
        bool, Parameter(help="Hold the MCP tools that are marked destructive, as is the default.", show_default=False)
    ] = False

    def changes(self) -> dict[str, Any]:
        if self.hold_tool is None:
            return {"hold_tools": None} if self.hold_default_tools else {}
        if self.hold_default_tools:
            raise UsageError("--hold-tool does not go with --hold-default-tools. Give one of them.")
        # No tool's name has a comma or a space, so a pattern with one would hold nothing.
        return {"hold_tools": " ".join(self.hold_tool).replace(",", " ").split()}


NO_HOLDS_GIVEN = HoldFlags()
NO_LIMITS_GIVEN = LimitFlags()
NO_PROGRAMS_GIVEN = ProgramFlags()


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
    headers = ("Agent", "Team", "Model")
    rows = ((agent.name, agent.team_id, answerer(agent.model, agent.command)) for agent in page.agents)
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
    programs: ProgramFlags = NO_PROGRAMS_GIVEN,
    holds: HoldFlags = NO_HOLDS_GIVEN,
    json: Json = False,
    client: Connected,
) -> None:
    """Create an Agent."""
    text = instructions and text_or_stdin(instructions)
    _print_agent(
        await client.create_agent(
            name, team, model=model, instructions=text, limits=limits.changes(), **programs.changes(), **holds.changes()
        ),
        json,
    )


@app.command
async def show(agent: AgentName, /, *, json: Json = False, client: Connected) -> None:
    """Show an Agent's model, instructions and limits."""
    _print_agent(await client.agent(agent).get(), json)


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
    programs: ProgramFlags = NO_PROGRAMS_GIVEN,
    holds: HoldFlags = NO_HOLDS_GIVEN,
    expected_revision: ExpectedRevision = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Change an Agent. What you leave out stays as it is."""
    text = instructions and text_or_stdin(instructions)
    changes = without_none(name=name, team_id=team, model=model, instructions=text, limits=limits.changes())
    changes |= programs.changes() | holds.changes()
    if not changes:
        raise UsageError("Say what to change: --model, --name, --team, --instructions, --command or a limit.")
    changes |= without_none(expected_revision=expected_revision)
    _print_agent(await client.agent(agent).update(**changes), json)


@app.command
async def rm(agent: AgentName, /, *, yes: Yes = False, json: Json = False, client: Connected) -> None:
    """Delete an Agent and its conversations. Its results stay."""
    found = await client.agent(agent).get()
    if not yes:
        confirm(await client.agent(found.id).preview_delete())
    answer(await client.agent(found.id).delete(), json, f"Deleted Agent {found.name}.")


async def every_agent(client: Client, team: str | None = None) -> list[Agent]:
    agents: list[Agent] = []
    while True:
        page = await client.agents(team_id=team, limit=PAGE_MAX, offset=len(agents))
        agents += page.agents
        if not page.agents or len(agents) >= page.total:
            return agents


class AgentNames(dict[str, str]):
    def __call__(self, agent_id: str, former: str = "") -> str:
        return self.get(agent_id) or f"{former} (deleted)".lstrip()


async def agent_names(client: Client) -> AgentNames:
    return AgentNames({agent.id: agent.name for agent in await every_agent(client)})


def _held_tools(agent: Agent) -> str | None:
    if agent.hold_tools is None:
        return "those that their MCP server marks as destructive" if agent.mcp_servers else None
    return " ".join(agent.hold_tools) or "none"


def _print_agent(agent: Agent, json: bool) -> None:
    limits = agent.limits
    values = {
        "Agent": agent.name,
        "Id": agent.id,
        "Team": agent.team_id,
        "Model": answerer(agent.model, agent.command),
        "Command": agent.command and f"{shlex.join(agent.command)} (stdin: {agent.stdin})",
        "Variables": " ".join(agent.env),
        "MCP servers": ", ".join(server.name for server in agent.mcp_servers),
        "Held tools": _held_tools(agent),
        "Confined": "" if agent.confined else "no: its programs can read turnlog's home",
        "Run limit": f"{limits.steps} steps, {limits.seconds} seconds",
        "Concurrency": str(limits.concurrency),
        "Daily limit": None if limits.daily_cost_usd is None else dollars(limits.daily_cost_usd),
        "Context": f"{limits.context_runs} runs, {limits.context_messages} messages, {limits.context_bytes} bytes",
        "Revision": str(agent.revision),
        "Created": when(agent.created_at),
        "Instructions": agent.instructions,
    }
    answer(AgentReply(agent), json, fields(values))
