"""`turnlog conversation rm` and `clear`."""

from typing import Annotated

from cyclopts import Parameter

from ...formats.phrases import counted, short
from ...wire.conversations import Cleared, Purged
from ...wire.removals import Removal
from ..arguments import AgentName, Connected, Id, Json, MoreIds, Yes, full_id
from ..display.output import answer
from ..display.removal import outcome_lines
from ..stdin import agrees, confirm

Uploads = Annotated[bool, Parameter(help="Erase the uploads too.", show_default=False)]
Results = Annotated[bool, Parameter(help="Erase the results too.", show_default=False)]


async def rm(
    agent: AgentName,
    id: Id,
    /,
    *more: MoreIds,
    uploads: Uploads = False,
    results: Results = False,
    yes: Yes = False,
    json: Json = False,
    client: Connected,
) -> None:
    """Erase conversations for good, all or none, and list what still holds a copy."""
    ids = list(dict.fromkeys([await full_id(client, "conversation", one) for one in (id, *more)]))
    target, extras = client.agent(agent), {"uploads": uploads, "results": results}
    if not yes:
        extras |= _ask(await target.preview_purges(ids, **extras))
    erased = counted(len(ids), "conversation") if more else f"conversation {short(ids[0])}"
    _print(await target.purge_conversations(ids, **extras), json, f"Erased {erased}.")


async def clear(
    agent: AgentName,
    /,
    *,
    uploads: Uploads = False,
    results: Results = False,
    yes: Yes = False,
    json: Json = False,
    client: Connected,
) -> None:
    """Erase all of an Agent's finished runs for good, and list what still holds a copy."""
    target, extras = client.agent(agent), {"uploads": uploads, "results": results}
    if not yes:
        extras |= _ask(await target.preview_clear(**extras))
    cleared = await target.clear_history(**extras)
    _print(cleared, json, f"Erased {counted(cleared.deleted_runs, 'run')}.")


def _ask(removal: Removal) -> dict[str, bool]:
    confirm(removal)
    return {choice.name: agrees(choice.question) for choice in removal.choices}


def _print(reply: Purged | Cleared, json: bool, headline: str) -> None:
    answer(reply, json, headline, *outcome_lines(reply.gone, reply.stays))
