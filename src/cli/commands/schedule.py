"""`turnlog schedule`."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import App, Parameter
from rich.table import Table

from ...client.home import Client
from ...client.http import without_none
from ...formats import durations
from ...formats.phrases import short
from ...wire.errors import InvalidRequest
from ...wire.limits import PAGE_MAX
from ...wire.runs import OWN_TOOLS
from ...wire.triggers import Occurrence, OccurrenceReply, ScopeChoice, Trigger, TriggerReply
from ..arguments import FREE_TEXT, AgentFilter, AgentName, Connected, Id, Json, Limit, Offset, Yes, full_id
from ..display.output import answer, excerpt, fields, page_footer, table, when
from ..exits import UsageError
from ..stdin import confirm, text_or_stdin
from .agent import agent_names

app = App(name="schedule")

TOOL_HELP = f"In place of the workspace tools: {', '.join(OWN_TOOLS)}, or an MCP server's SERVER/TOOL. Repeat for more."


@Parameter(name="*")
@dataclass(frozen=True)
class Plan:
    every: Annotated[str | None, Parameter(help=f"An interval, such as {durations.EXAMPLES}.")] = None
    cron: Annotated[str | None, Parameter(help="A cron expression, such as '0 6 * * MON'.")] = None
    timezone: Annotated[str | None, Parameter(help="For --cron, such as Europe/Berlin (UTC).")] = None
    source: Annotated[str | None, Parameter(help="A source that it may read and export from.")] = None
    tool: Annotated[list[str] | None, Parameter(help=TOOL_HELP)] = None
    conversation: Annotated[str | None, Parameter(help="Where it runs. Without it, in the selected one.")] = None

    async def request_fields(self, client: Client) -> dict[str, Any]:
        if self.every is not None and self.cron:
            raise UsageError("--every does not go with --cron. Give one of them.")
        values = {
            "interval_sec": None if self.every is None else _interval_seconds(self.every),
            "cron_expr": self.cron,
            "timezone": self.timezone,
            "source_id": self.source,
            "scope": self._scope(),
            "conversation_id": self.conversation and await full_id(client, "conversation", self.conversation),
        }
        return without_none(**values)

    def _scope(self) -> ScopeChoice | None:
        try:
            return ScopeChoice(tuple(self.tool)) if self.tool else None
        except InvalidRequest as error:
            raise UsageError(f"--tool: {error}") from None


NO_PLAN = Plan()


@app.command
async def create(
    agent: AgentName,
    message: Annotated[str, FREE_TEXT, Parameter(help="- reads it from stdin.")],
    /,
    *,
    plan: Plan = NO_PLAN,
    json: Json = False,
    client: Connected,
) -> None:
    """Send an Agent a message on a schedule."""
    if not (plan.every or plan.cron):
        raise UsageError("Say when, with --every or --cron.")
    await _show(
        client,
        await client.agent(agent).create_trigger(text_or_stdin(message), **await plan.request_fields(client)),
        json,
    )


@app.command(name="list")
async def list_schedules(
    agent: AgentFilter = None, /, *, limit: Limit = None, offset: Offset = None, json: Json = False, client: Connected
) -> None:
    """List schedules, newest first."""
    page = await (client if agent is None else client.agent(agent)).triggers(limit=limit, offset=offset)
    name_of = await agent_names(client)
    rows = (
        (
            short(one.id),
            name_of(one.agent_id),
            _timing(one),
            _next_time(one),
            one.occurrences[0].status if one.occurrences else "",
            excerpt(one.message),
        )
        for one in page.triggers
    )
    listed = table(("Id", "Agent", "When", "Next", "Last", "Message"), rows, wrap=("Agent", "When", "Message"))
    answer(page, json, listed, page_footer(page, "schedules"))


@app.command
async def show(id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Show a schedule and its newest occurrences."""
    await _show(client, await client.trigger(await full_id(client, "trigger", id)), json)


@app.command
async def edit(
    id: Id,
    /,
    *,
    message: Annotated[str | None, FREE_TEXT, Parameter(help="A new message.")] = None,
    plan: Plan = NO_PLAN,
    json: Json = False,
    client: Connected,
) -> None:
    """Change a schedule. --tool replaces its whole scope, so repeat --source with it."""
    given = await plan.request_fields(client) | ({"message": text_or_stdin(message)} if message else {})
    if not given:
        raise UsageError("Say what to change: --message, --every, --cron, --timezone, --source or --conversation.")
    await _change(client, id, json, **given)


@app.command
async def disable(id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Stop a schedule from firing."""
    await _change(client, id, json, enabled=False)


@app.command
async def enable(id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Let a schedule fire again, from now on."""
    await _change(client, id, json, enabled=True)


@app.command
async def run(id: Id, /, *, json: Json = False, client: Connected) -> None:
    """Run a schedule now, in addition."""
    made = await client.run_trigger(await full_id(client, "trigger", id))
    answer(OccurrenceReply(made), json, _occurrence_table([made]))


@app.command
async def history(
    id: Id, /, *, limit: Limit = None, offset: Offset = None, json: Json = False, client: Connected
) -> None:
    """List a schedule's occurrences, newest first."""
    page = await client.occurrences(await full_id(client, "trigger", id), limit=limit, offset=offset)
    answer(page, json, _occurrence_table(page.occurrences), page_footer(page, "occurrences"))


@app.command
async def rm(id: Id, /, *, yes: Yes = False, json: Json = False, client: Connected) -> None:
    """Delete a schedule."""
    found = await client.trigger(await full_id(client, "trigger", id))
    if not yes:
        confirm(await client.preview_delete_trigger(found.id))
    answer(await client.delete_trigger(found.id), json, f"Deleted schedule {short(found.id)}.")


def _interval_seconds(every: str) -> int:
    seconds = durations.parse_seconds(f"{every}s" if every.strip().isdecimal() else every)
    if seconds is None:
        raise UsageError(
            f"{every!r} is no clear interval in whole seconds. --every takes one such as {durations.EXAMPLES}. "
            "For months or times of day, use --cron."
        )
    return seconds


async def _change(client: Client, id: str, json: bool, **changes: Any) -> None:
    await _show(client, await client.update_trigger(await full_id(client, "trigger", id), **changes), json)


async def _show(client: Client, trigger: Trigger, json: bool) -> None:
    sources = (await client.agent(trigger.agent_id).sources(limit=PAGE_MAX)).sources
    names = {source.id: source.name for source in sources}
    values = {
        "Schedule": short(trigger.id),
        "When": _timing(trigger),
        "Next": _next_time(trigger),
        "Conversation": short(trigger.conversation_id) if trigger.conversation_id else "Whichever is selected then",
        "Tools": ", ".join(trigger.scope.tools),
        "Sources": ", ".join(names.get(one, short(one)) for one in trigger.scope.source_ids),
        "Message": trigger.message,
    }
    answer(
        TriggerReply(trigger),
        json,
        fields(values),
        "" if trigger.occurrences else None,
        _occurrence_table(trigger.occurrences),
    )


def _occurrence_table(found: list[Occurrence]) -> Table | None:
    rows = ((when(one.due_at), short(one.run_id or ""), one.status, one.reason or "") for one in found)
    return table(("Due", "Run", "Status", "Reason"), rows, wrap=("Reason",))


def _timing(trigger: Trigger) -> str:
    if (seconds := trigger.interval_sec) is None:
        return f"{trigger.cron_expr} ({trigger.timezone})"
    return f"every {durations.duration_text(seconds)}"


def _next_time(trigger: Trigger) -> str:
    return "disabled" if trigger.next_at is None else when(trigger.next_at)
