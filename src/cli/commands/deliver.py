"""`turnlog deliver`."""

import asyncio
from typing import Annotated

from cyclopts import Parameter

from ...client.turn import current_turn
from ...wire.results import ResultReply
from ..display.output import print_json


def deliver(
    path: Annotated[str, Parameter(help="A file in the workspace.")],
    /,
    *,
    call_id: Annotated[
        str | None, Parameter(help="With the same id, repeating the command delivers nothing twice.")
    ] = None,
    json: Annotated[bool, Parameter(show=False)] = True,
) -> None:
    """From inside a command Agent's turn: hand a file to the user, and print its receipt as JSON."""
    print_json(ResultReply(asyncio.run(current_turn().deliver(path, call_id))))
