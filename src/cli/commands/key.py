"""`turnlog key`."""

import asyncio
import os
from typing import Annotated

from cyclopts import App, Parameter

from ...services.maintenance.snapshot import connected
from ...services.signing import keys
from ...services.store import open_store
from ...wire.errors import NoDaemon
from ...wire.proofs import PublicKey
from ..arguments import Json
from ..display.output import answer
from ..offline import this_home

app = App(name="key")


@app.command
def show(
    id: Annotated[str | None, Parameter(help="An earlier key's id, or its start. The log has them all.")] = None,
    /,
    *,
    json: Json = False,
) -> None:
    """Print the public key that checks proofs and checkpoints, as PEM."""
    if id is None:
        key = asyncio.run(present_key())
    else:
        with connected(this_home()) as db:
            key = keys.shown(keys.find(db, id))
    answer(key, json, key.pem.rstrip())


async def present_key() -> PublicKey:
    """Making a key is a write, so the daemon is asked. Only where none runs does this process write."""
    from ...client.home import connect  # httpx is slow to import

    try:
        async with connect() as client:
            return await client.key()
    except NoDaemon:
        if os.environ.get("TURNLOG_URL", "").strip():
            raise
    with connected(home := this_home()) as db:
        signer = keys.recorded(db, home)
    if signer is None:
        with home.claim():
            async with open_store(home) as store:
                signer = await keys.in_use(store)
    return keys.shown(signer.public)
