"""Listing an Agent's conversations at the prompt, and finding the one that was named."""

from ...client.agent import AgentClient
from ...formats.phrases import short
from ...wire.conversations import Conversation
from ...wire.limits import PAGE_MAX
from ..display.fitting import print_fitted
from ..display.output import excerpt, table, when
from ..display.wrapping import tell
from ..exits import UsageError
from .slash import LEAST_ID_CHARACTERS

LISTED = 15


async def print_page(agent: AgentClient, typed: str, shown_id: str | None) -> None:
    if typed and not (typed.isdecimal() and len(typed) < 7 and int(typed)):
        raise UsageError("Give the number of a page, as in /list 2.")
    number = int(typed or 1)
    page = await agent.conversations(limit=LISTED, offset=(number - 1) * LISTED)
    rows = (
        (short(one.id) + (" *" if one.id == shown_id else ""), one.title, when(one.updated_at))
        for one in page.conversations
    )
    listed = table(("Id", "Title", "Updated"), rows, wrap=("Title",))
    if not listed:
        tell("This page has no conversations." if page.total else "No conversations.", "dim")
    else:
        print_fitted(listed)
        more = f" /list {number + 1} shows more." if number * LISTED < page.total else ""
        tell(f"To go on with one, type /resume and its id or title.{more}", "dim")


async def find(agent: AgentClient, typed: str) -> str:
    """The id of the one conversation with this id or title, or else with these words in its title."""
    wanted = typed.strip("'\"").casefold()
    every = await _all(agent)
    found = [one for one in every if one.title.casefold() == wanted]
    found = found or [one for one in every if fits(one, wanted)]
    if not found:
        raise UsageError(f"No conversation has the id or title {typed}. /list shows them.")
    if len(found) > 1:
        choices = "".join(f"\n  {short(one.id)}  {excerpt(one.title)}" for one in found[:LISTED])
        raise UsageError(f"{len(found)} conversations fit, so give an id:{choices}")
    return found[0].id


def fits(conversation: Conversation, typed: str) -> bool:
    wanted = typed.casefold()
    return wanted in conversation.title.casefold() or (
        len(wanted) >= LEAST_ID_CHARACTERS and conversation.id.startswith(wanted)
    )


async def _all(agent: AgentClient) -> list[Conversation]:
    found: list[Conversation] = []
    while page := (await agent.conversations(limit=PAGE_MAX, offset=len(found))).conversations:
        found += page
    return found
