"""`turnlog conversation branches` and `switch`."""

from typing import Annotated

from cyclopts import Parameter

from ...wire.branches import BranchReply
from ..arguments import PRESENT_SELECTION, AgentName, Connected, ExpectedFlags, Json, Limit, Offset, full_id
from ..display.output import answer, excerpt, page_footer, table, when
from ..exits import UsageError


async def branches(
    agent: AgentName,
    id: Annotated[str | None, Parameter(help="The id, or its first characters. Without it, the selected one.")] = None,
    /,
    *,
    limit: Limit = None,
    offset: Offset = None,
    json: Json = False,
    client: Connected,
) -> None:
    """List the branches that edits have made, newest first. A * marks the current one."""
    target = client.agent(agent)
    if not (id := id or (await target.selection()).conversation_id):
        raise UsageError("No conversation is selected. Give a conversation's id.")
    page = await target.branches(await full_id(client, "conversation", id), limit=limit, offset=offset)
    rows = (
        (
            "*" * one.current,
            one.id,
            one.message_count,
            excerpt(one.begins, 40),
            excerpt(one.ends, 40),
            when(one.updated_at),
        )
        for one in page.branches
    )
    listed = table(("", "Id", "Messages", "Begins", "Ends", "Updated"), rows, wrap=("Begins", "Ends"))
    answer(page, json, listed, page_footer(page, "branches"))


async def switch(
    agent: AgentName,
    branch: Annotated[str, Parameter(help="The branch's id, from `conversation branches`.")],
    /,
    *,
    expected: ExpectedFlags = PRESENT_SELECTION,
    json: Json = False,
    client: Connected,
) -> None:
    """Go on from another branch of the selected conversation. Nothing is erased."""
    now = await client.agent(agent).switch_branch(branch, expected_selection=await expected.selection(client, agent))
    answer(BranchReply(now), json, f"The conversation goes on from message {now.message_count}: {excerpt(now.ends)}")
