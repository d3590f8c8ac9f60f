"""`turnlog usage`."""

from typing import Annotated

from cyclopts import Parameter

from ...wire.usage import Grouping, UsageTotal, dollars
from ..arguments import AgentFilter, Connected, Json
from ..display.output import answer, table


async def usage(
    *,
    by: Annotated[Grouping, Parameter(help="What a row stands for.")] = "day",
    since: Annotated[str | None, Parameter(help="From this position or time on, such as today or 7d.")] = None,
    until: Annotated[str | None, Parameter(help="Up to this position or time, such as 2026-03-31.")] = None,
    agent: AgentFilter = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Show the tokens that models counted, and their cost."""
    report = await client.usage(by=by, since=since, until=until, agent_id=agent)
    if not report.rows:
        answer(report, json, "No model was used in this period." if since or until else "No model was used.")
        return
    first = f"Day ({report.timezone})" if by == "day" else by.capitalize()
    rows = [*((row.name, *_figures(row)) for row in report.rows), ("Total", *_figures(report.total))]
    shown = table((first, "Input", "Output", "Cache read", "Cache write", "Cost"), rows, wrap=(first,))
    assert shown
    for column in shown.columns[1:]:
        column.justify = "right"
    unpriced = report.total.unpriced_tokens
    left_out = f"No price is known for {unpriced:,} tokens, so they count in neither the cost nor a daily limit."
    answer(report, json, shown, left_out if unpriced else None)


def _figures(sums: UsageTotal) -> list[str]:
    counts = (sums.input_tokens, sums.output_tokens, sums.cache_read_tokens, sums.cache_write_tokens)
    return [*(f"{count:,}" for count in counts), dollars(sums.cost_usd)]
