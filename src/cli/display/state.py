"""How a replayed state looks."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ...formats import durations
from ...formats.phrases import short
from ...services.audit.state import Replayed, TeamPolicy
from ...wire.limits import size_text
from ...wire.tokens import Token
from ...wire.triggers import Trigger
from .held import subject
from .output import answer, excerpt, say, table, when
from .quota import quota_bar
from .timeline import Timeline

SHOWN_ROWS = 20
SHOWN_CHARACTERS = 200


def print_state(replayed: Replayed) -> None:
    state, last, head, names, _ = replayed
    say(f"The home at position {state.position} of {head}, {'after this event:' if last else 'before any event.'}")
    if last is None:
        return
    Timeline(last.position).show([last])
    titles = {found.id: found.title for found in state.conversations}
    teams = ((team.id, team.name, team.path) for team in state.teams)
    _print_section("Teams", len(state.teams), ("Team", "Name", "Workspace"), teams)
    agents = (
        (agent.name, agent.team_id, agent.model, titles.get(agent.selection.conversation_id or "", "-"))
        for agent in state.agents
    )
    _print_section("Agents", len(state.agents), ("Name", "Team", "Model", "Selected"), agents)
    _print_setup(replayed)
    recent = sorted(state.conversations, key=lambda found: found.updated_at, reverse=True)
    conversations = ((short(found.id), found.title, names[found.agent_id], when(found.updated_at)) for found in recent)
    _print_section("Conversations", len(recent), ("Id", "Title", "Agent", "Updated"), conversations)
    results = (
        (short(found.id), found.name, size_text(found.byte_length), names[found.agent_id], when(found.created_at))
        for found in state.results
    )
    _print_section("Results", len(state.results), ("Id", "Name", "Size", "Agent", "Created"), results)
    approvals = (
        (short(found.id), subject(found), names[found.agent_id], found.status, when(found.created_at))
        for found in state.approvals
    )
    _print_section("Approvals", len(state.approvals), ("Id", "What", "Agent", "Status", "Created"), approvals)
    say("\nQuota", "bold")
    held = state.quota.private_bytes
    say(quota_bar(state.quota) + (f", {size_text(held)} held" if held else ""))


def _print_setup(replayed: Replayed) -> None:
    """What the Agents were told and allowed, and who had access."""
    state, names = replayed.state, replayed.names
    told = [(one.name, excerpt(one.instructions, SHOWN_CHARACTERS)) for one in state.agents if one.instructions]
    _print_section("Instructions", len(told), ("Agent", "Text"), told)
    notes = ((short(one.id), names[one.agent_id], one.kind, excerpt(one.text, SHOWN_CHARACTERS)) for one in state.notes)
    _print_section("Notes", len(state.notes), ("Id", "Agent", "Kind", "Text"), notes)
    rules = [(one.team_id, str(one.revision), rule) for one in state.policies for rule in _rules(one, names)]
    _print_section("Policy rules", len(rules), ("Team", "Revision", "Rule"), rules)
    sources = ((one.name, names[one.agent_id], one.kind, one.path or f"${one.url_env}") for one in state.sources)
    _print_section("Sources", len(state.sources), ("Name", "Agent", "Kind", "Where"), sources)
    schedules = ((short(one.id), names[one.agent_id], _timing(one), excerpt(one.message)) for one in state.schedules)
    _print_section("Schedules", len(state.schedules), ("Id", "Agent", "When", "Text"), schedules)
    credentials = ((short(one.id), one.label, _access(one, names)) for one in state.credentials)
    _print_section("Credentials", len(state.credentials), ("Id", "Name", "Limits"), credentials)


def _rules(policy: TeamPolicy, names: dict[str, str]) -> Iterator[str]:
    if policy.inspect_held:
        yield "held files can be previewed"
    if policy.second_person:
        yield "approving needs a second person"
    for edge in policy.edges:
        source, target = (names[party] if party else "user" for party in (edge.source_id, edge.target_id))
        yield f"{source} → {target}: {'allowed' if edge.posture == 'allow' else 'needs approval'}"


def _timing(schedule: Trigger) -> str:
    seconds = schedule.interval_sec
    timing = f"every {durations.duration_text(seconds)}" if seconds else f"{schedule.cron_expr} ({schedule.timezone})"
    return timing if schedule.enabled else f"{timing}, disabled"


def _access(token: Token, names: dict[str, str]) -> str:
    limits = (
        "read-only" if token.read_only else "read-write",
        token.team_id and f"Team {token.team_id}",
        token.agent_id and f"Agent {names[token.agent_id]}",
        token.user_id and f"user {token.user_id}",
        f"until {when(token.expires_at)}" if token.expires_at else None,
    )
    return ", ".join(filter(None, limits))


def _print_section(things: str, total: int, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    say(f"\n{things} ({total})", "bold")
    wrap = (
        "Name",
        "Team",
        "Model",
        "Selected",
        "Title",
        "What",
        "Agent",
        "Workspace",
        "Text",
        "Rule",
        "Where",
        "Limits",
    )
    more = f"… and {total - SHOWN_ROWS:,} more. --json has them all." if total > SHOWN_ROWS else None
    answer(None, False, table(headers, islice(rows, SHOWN_ROWS), wrap=wrap), more)
