"""How a replayed state looks."""

from collections.abc import Iterable, Sequence
from itertools import islice

from ...services.audit.state import Replayed
from ...wire.limits import size_text
from .held import subject
from .output import answer, say, short, table, when
from .quota import quota_bar
from .timeline import Timeline

SHOWN_ROWS = 20


def print_state(replayed: Replayed) -> None:
    state, last, head, names = replayed
    say(f"The home at position {state.position} of {head}, {'after this event:' if last else 'before any event.'}")
    if last is None:
        return
    Timeline(last.position).show([last])
    titles = {found.id: found.title for found in state.conversations}
    agents = (
        (agent.name, agent.team_id, agent.model, titles.get(agent.selection.conversation_id or "", "-"))
        for agent in state.agents
    )
    _print_section("Agents", len(state.agents), ("Name", "Team", "Model", "Selected"), agents)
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


def _print_section(things: str, total: int, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    say(f"\n{things} ({total})", "bold")
    wrap = ("Name", "Team", "Model", "Selected", "Title", "What", "Agent")
    more = f"… and {total - SHOWN_ROWS:,} more. --json has them all." if total > SHOWN_ROWS else None
    answer(None, False, table(headers, islice(rows, SHOWN_ROWS), wrap=wrap), more)
