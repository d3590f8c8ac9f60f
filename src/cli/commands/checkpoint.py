"""`turnlog audit checkpoint`."""

import asyncio
from typing import Annotated

from cyclopts import Parameter

from ...services.maintenance.snapshot import connected
from ...services.signing import checkpoints, keys
from ...services.store import wall_clock
from ...storage.database import transaction
from ...wire.errors import HomeUnusable
from ..display.output import print_json
from ..display.progress import progress_bars
from ..offline import this_home
from .key import present_key


def checkpoint(*, json: Annotated[bool, Parameter(show=False)] = True) -> None:
    """Print the log's position and hash, signed. Keep it elsewhere, for `verify --expect`."""
    with connected(home := this_home()) as db:
        if keys.recorded(db, home) is None:
            asyncio.run(present_key())
        with transaction(db), progress_bars() as progress:
            if (signer := keys.recorded(db, home)) is None:
                raise HomeUnusable(f"{home.root} has no key, and TURNLOG_URL is another home's daemon. Unset it.")
            made = checkpoints.make(db, signer, wall_clock(), progress)
    print_json(made)
