"""`turnlog context`, `compact` and `truncate`."""

from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from ..arguments import FREE_TEXT, PRESENT_SELECTION, AgentName, Connected, ExpectedFlags, Json
from ..display.output import answer, excerpt, fields, table


async def context(agent: AgentName, /, *, json: Json = False, client: Connected) -> None:
    """Show what the next chat message would be sent with."""
    found = await client.agent(agent).context()
    sizes, limits = found.sizes, found.limits
    values = {
        "Instructions": f"{sizes.instruction_bytes:,} bytes",
        "Tools": ", ".join(found.tools),
        "Runs": f"{sizes.runs} of {limits.context_runs}"
        + ("; something is shortened or left out" if found.omitted else ""),
        "Messages": f"{sizes.messages} of {limits.context_messages}",
        "Bytes": f"{sizes.bytes:,} of {limits.context_bytes:,}",
    }
    rows = (
        (
            message.role,
            message.bytes,
            excerpt(message.content or " ".join(f"→ {c.name}" for c in message.tool_calls or ())),
        )
        for message in found.messages
    )
    answer(found, json, fields(values), "", table(("Role", "Bytes", "Text"), rows, wrap=("Text",)))


async def compact(
    agent: AgentName,
    /,
    *,
    instructions: Annotated[str | None, FREE_TEXT, Parameter(help="What the summary should take care to keep.")] = None,
    expected: ExpectedFlags = PRESENT_SELECTION,
    json: Json = False,
    client: Connected,
) -> None:
    """Have the model summarise the selected conversation, to make room in its context."""
    seen = await expected.selection(client, agent)
    done = await client.agent(agent).compact(custom_instructions=instructions, expected_selection=seen)
    answer(done, json, done.summary, f"\nThis now stands in for {done.before} messages, which stay in the history.")


async def truncate(
    agent: AgentName,
    keep: Annotated[int, Parameter(help="How many messages to keep, from the first.", validator=Number(gte=0))],
    /,
    *,
    expected: ExpectedFlags = PRESENT_SELECTION,
    json: Json = False,
    client: Connected,
) -> None:
    """Go on from an earlier point of the selected conversation. Nothing is erased."""
    done = await client.agent(agent).truncate(keep, expected_selection=await expected.selection(client, agent))
    answer(done, json, f"The conversation goes on from {done.after} of its {done.before} messages.")
