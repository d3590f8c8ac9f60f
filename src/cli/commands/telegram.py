"""`turnlog telegram`."""

from typing import Annotated

from cyclopts import App, Parameter

from ..arguments import AgentName, Connected, Json, Limit, Offset, Yes
from ..display.output import answer, page_footer, table, when
from ..stdin import confirm
from .agent import every_agent

app = App(name="telegram")


@app.command
async def pair(agent: AgentName, /, *, json: Json = False, client: Connected) -> None:
    """Print a code that pairs a Telegram chat with an Agent."""
    made = await client.agent(agent).pairing_code()
    answer(
        made, json, f"Send this to your bot in a private chat, before {when(made.expires_at)}:\n  /start {made.code}"
    )


@app.command(name="list")
async def list_chats(*, limit: Limit = None, offset: Offset = None, json: Json = False, client: Connected) -> None:
    """List the paired chats."""
    page, names = await client.pairings(limit=limit, offset=offset), {a.id: a.name for a in await every_agent(client)}
    rows = ((chat.chat_id, names.get(chat.agent_id, ""), when(chat.created_at)) for chat in page.pairings)
    answer(page, json, table(("Chat", "Agent", "Paired"), rows, wrap=("Agent",)), page_footer(page, "paired chats"))


@app.command
async def unpair(
    chat: Annotated[int, Parameter(help="The chat's id.")],
    /,
    *,
    yes: Yes = False,
    json: Json = False,
    client: Connected,
) -> None:
    """Make a chat a stranger again."""
    if not yes:
        confirm(await client.preview_unpair(chat))
    answer(await client.unpair(chat), json, f"Unpaired chat {chat}.")
