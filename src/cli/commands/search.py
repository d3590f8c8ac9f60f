"""`turnlog search`."""

from typing import Annotated

from cyclopts import Parameter

from ..arguments import FREE_TEXT, AgentFilter, Connected, Json, Limit, Offset
from ..display.output import answer, note, page_footer, short, table
from ..display.shell import command
from ..exits import UsageError
from .agent import agent_names


async def search(
    *words: Annotated[str, FREE_TEXT, Parameter(help="The words to find.")],
    agent: AgentFilter = None,
    limit: Limit = None,
    offset: Offset = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Find words in titles and messages, best match first."""
    if not words:
        raise UsageError(f"Give the words to find, as in `{command('search', 'budget', 'march')}`.")
    page = await client.search(" ".join(words), agent_id=agent, limit=limit, offset=offset)
    name_of = await agent_names(client)
    rows = (
        (
            name_of(hit.agent_id),
            short(hit.conversation_id),
            hit.title,
            hit.role or "title",
            " ".join(hit.snippet.split()),
        )
        for hit in page.hits
    )
    listed = table(("Agent", "Id", "Title", "In", "Match"), rows, wrap=("Agent", "Title", "Match"))
    answer(page, json, listed, page_footer(page, "matches"))
    if page.behind:
        note("The search index is behind, so matches may be missing. Try again soon.")
