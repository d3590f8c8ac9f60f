"""`turnlog token`."""

import time
from typing import Annotated

from cyclopts import App, Parameter

from ...formats import durations
from ...formats.phrases import short
from ...wire.errors import InvalidRequest
from ...wire.tokens import Token
from ..arguments import FREE_TEXT, Connected, Id, Json, Limit, Offset, Yes, full_id
from ..display.output import answer, note, page_footer, table, when
from ..stdin import confirm

app = App(name="token")


@app.command(name="list")
async def list_tokens(*, limit: Limit = None, offset: Offset = None, json: Json = False, client: Connected) -> None:
    """List the devices' tokens, newest first."""
    page = await client.tokens(limit=limit, offset=offset)
    rows = (
        (
            short(token.id),
            token.label,
            "read" if token.read_only else "read, write",
            _limits(token),
            when(token.created_at),
        )
        for token in page.tokens
    )
    answer(
        page,
        json,
        table(("Id", "Label", "Rights", "Limits", "Created"), rows, wrap=("Label", "Limits")),
        page_footer(page, "tokens"),
    )


@app.command
async def create(
    label: Annotated[str, FREE_TEXT, Parameter(help="The device that will hold it.")],
    /,
    *,
    read_only: Annotated[bool, Parameter(help="It may only read.", show_default=False)] = False,
    team: Annotated[str | None, Parameter(help="It reaches only this Team.")] = None,
    agent: Annotated[str | None, Parameter(help="It reaches only this Agent.")] = None,
    user: Annotated[str | None, FREE_TEXT, Parameter(help="It reaches only this end user's conversations.")] = None,
    expires_in: Annotated[str | None, Parameter(help="How long it works, such as 1h or 30 days.")] = None,
    json: Json = False,
    client: Connected,
) -> None:
    """Make a token for a device. It may chat and decide approvals, but change no settings."""
    expires_at = None if expires_in is None else _after(expires_in)
    issued = await client.create_token(
        label, read_only=read_only, team_id=team, agent_id=agent, user_id=user, expires_at=expires_at
    )
    answer(issued, json, issued.token)
    if not json:
        note(f"Token {short(issued.id)} is shown only this once. Set it as TURNLOG_TOKEN.")


@app.command
async def rm(id: Id, /, *, yes: Yes = False, json: Json = False, client: Connected) -> None:
    """Revoke a token, and end its browser sessions and streams."""
    token_id = await full_id(client, "token", id)
    if not yes:
        confirm(await client.preview_revoke_token(token_id))
    answer(await client.revoke_token(token_id), json, f"Revoked token {short(token_id)}.")


@app.command
async def notify_secret(*, json: Json = False, client: Connected) -> None:
    """Print the secret with which the notify URL can check that a POST is turnlog's."""
    found = await client.notify_secret()
    answer(found, json, found.secret)


def _after(duration: str) -> int:
    if not (seconds := durations.parse_seconds(duration)):
        raise InvalidRequest(f"{duration!r} is no clear length of time. Write one like {durations.EXAMPLES}.")
    return int((time.time() + seconds) * 1000)


def _limits(token: Token) -> str:
    limits = (
        token.team_id and f"Team {token.team_id}",
        token.agent_id and f"Agent {short(token.agent_id)}",
        token.user_id and f"user {token.user_id}",
        f"until {when(token.expires_at)}" if token.expires_at else None,
    )
    return ", ".join(filter(None, limits))
