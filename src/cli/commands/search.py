"""`turnlog search`."""

from typing import Annotated

from cyclopts import Parameter

from ...formats.phrases import short
from ..arguments import FREE_TEXT, AgentFilter, Connected, Json, Limit, Offset
from ..display.output import answer, note, page_footer, table, when
from ..display.shell import command
from ..exits import UsageError
from .agent import agent_names


async def search(
    *words: Annotated[str, FREE_TEXT, Parameter(help="""The words to find, a '"phrase"' or a 'prefix*'.""")],
    agent: AgentFilter = None,
    role: Annotated[
        str | None, Parameter(help="Only in these, with commas between: user, assistant, tool, system, title, result.")
    ] = None,
    since: Annotated[str | None, Parameter(help="From this time on, such as 2026-03-01, today or 7d.")] = None,
    until: Annotated[str | None, Parameter(help="Up to this time.")] = None,
    limit: Limit = None,
    offset: Offset = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Find words in titles, messages, tool calls and their output, and results' names, best match first."""
    if not words:
        raise UsageError(f"Give the words to find, as in `{command('search', 'budget', 'march')}`.")
    page = await client.search(
        " ".join(words), agent_id=agent, role=role, since=since, until=until, limit=limit, offset=offset
    )
    name_of = await agent_names(client)
    rows = (
        (
            name_of(hit.agent_id),
            short(hit.result_id or hit.conversation_id),
            hit.title,
            when(hit.at),
            hit.role or ("result" if hit.result_id else "title"),
            " ".join(hit.snippet.split()),
        )
        for hit in page.hits
    )
    listed = table(("Agent", "Id", "Title", "When", "In", "Match"), rows, wrap=("Agent", "Title", "Match"))
    answer(page, json, listed, page_footer(page, "matches"))
    if page.behind:
        note("The search index is behind, so matches may be missing. Try again soon.")
