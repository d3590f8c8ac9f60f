"""`turnlog policy`."""

from typing import Annotated, Literal

from cyclopts import App, Parameter

from ...client.home import Client
from ...wire.agents import Agent
from ...wire.policy import Edge, Policy, Posture
from ..arguments import AgentName, Connected, Json, TeamId
from ..display.output import answer, table
from ..exits import UsageError
from .agent import every_agent

app = App(name="policy")

USER = "user"
Party = Annotated[str, Parameter(help="user, or an Agent's name or id.")]
Rule = Annotated[
    Literal["allow", "approval", "approval_required", "deny"],
    Parameter(help="approval holds each one until you decide."),
]
_RULES = {"allow": "allow", "approval_required": "approval"}


@app.command
async def show(team: TeamId, /, *, json: Json = False, client: Connected) -> None:
    """Show what may pass between you and a Team's Agents."""
    await _print_policy(client, team, await client.policy(team), json)


@app.command
async def files(agent: AgentName, rule: Rule, /, *, json: Json = False, client: Connected) -> None:
    """Set what happens to the files that an Agent delivers."""
    await _set_edge(client, await client.agent(agent).get(), None, rule, json)


@app.command
async def inputs(agent: AgentName, rule: Rule, /, *, json: Json = False, client: Connected) -> None:
    """Set what happens to the messages that you send to an Agent."""
    await _set_edge(client, None, await client.agent(agent).get(), rule, json)


@app.command(name="set")
async def set_rule(
    from_: Annotated[Party, Parameter(name="from")], to: Party, rule: Rule, /, *, json: Json = False, client: Connected
) -> None:
    """Set the rule for one direction between two parties."""
    source, target = [None if party == USER else await client.agent(party).get() for party in (from_, to)]
    await _set_edge(client, source, target, rule, json)


@app.command
async def inspect(
    team: TeamId,
    state: Annotated[Literal["on", "off"], Parameter(help="Each look is recorded in the log.")],
    /,
    *,
    json: Json = False,
    client: Connected,
) -> None:
    """Set whether a held file can be previewed before it is approved."""
    policy = await client.policy(team)
    changed = await client.set_policy(team, policy.edges, policy.revision, inspect_held=state == "on")
    await _print_policy(client, team, changed, json)


@app.command
async def second_person(
    team: TeamId,
    state: Annotated[Literal["on", "off"], Parameter(help="With on, the starter can still deny.")],
    /,
    *,
    json: Json = False,
    client: Connected,
) -> None:
    """Set whether the credential that started a run is kept from approving what it asks for."""
    policy = await client.policy(team)
    changed = await client.set_policy(team, policy.edges, policy.revision, second_person=state == "on")
    await _print_policy(client, team, changed, json)


async def _set_edge(client: Client, source: Agent | None, target: Agent | None, rule: Rule, json: bool) -> None:
    """None stands for the user."""
    if source == target:
        raise UsageError("FROM and TO must be two different parties.")
    team, *others = {agent.team_id for agent in (source, target) if agent}
    if others:
        raise UsageError("The two Agents are in different Teams. Move one with `turnlog agent edit --team`.")
    source_id, target_id = source.id if source else None, target.id if target else None
    policy = await client.policy(team)
    edges = [edge for edge in policy.edges if (edge.source_id, edge.target_id) != (source_id, target_id)]
    if rule != "deny":
        posture: Posture = "allow" if rule == "allow" else "approval_required"
        edges.append(Edge("agent" if source else "user", source_id, "agent" if target else "user", target_id, posture))
    await _print_policy(client, team, await client.set_policy(team, edges, policy.revision), json)


async def _print_policy(client: Client, team: str, policy: Policy, json: bool) -> None:
    """Every member gets its two rows, so that a denial, which has no edge, can be seen."""
    names = {agent.id: agent.name for agent in await every_agent(client, team)}
    rules: dict[tuple[str | None, str | None], str] = {}
    for member in sorted(names, key=names.__getitem__):
        rules[None, member] = rules[member, None] = "deny"
    rules |= {(edge.source_id, edge.target_id): _RULES[edge.posture] for edge in policy.edges}
    rows = (
        (*(names.get(party, party) if party else USER for party in pair), _what_passes(*pair), rule)
        for pair, rule in rules.items()
    )
    answer(
        policy,
        json,
        f"Team {team}, policy revision {policy.revision}\n",
        table(("From", "To", "Governs", "Rule"), rows, wrap=("From", "To")) or "No Agents.",
        f"\nAll else is denied. Previews of held files are {'on' if policy.inspect_held else 'off'}.",
        "Whoever started a run cannot approve what it asks for." if policy.second_person else None,
    )


def _what_passes(source_id: str | None, target_id: str | None) -> str:
    return "inputs" if source_id is None else "files" if target_id is None else "messages"
