"""For a program that turnlog runs as an Agent."""

import asyncio
import os
from contextlib import closing
from functools import cached_property
from pathlib import Path

import msgspec

from ..wire.context import RunContext
from ..wire.errors import DeliveryRefused, NoTurn
from ..wire.lines import json_line
from ..wire.results import Result
from ..wire.turn_socket import CONTEXT_VARIABLE, SOCKET_VARIABLE, WORKSPACE_VARIABLE, Delivery, DeliveryReply


def current_turn() -> "CurrentTurn":
    """The turn that this process was started for. Its message is on stdin."""
    try:
        return CurrentTurn(
            *(Path(os.environ[name]) for name in (SOCKET_VARIABLE, CONTEXT_VARIABLE, WORKSPACE_VARIABLE))
        )
    except KeyError:
        raise NoTurn(
            "Only a program that turnlog is running as an Agent has a turn. See `turnlog agent create`."
        ) from None


class CurrentTurn:
    def __init__(self, socket: Path, context: Path, workspace: Path) -> None:
        self._socket, self._context, self.workspace = socket, context, workspace

    @cached_property
    def context(self) -> RunContext:
        """The Agent's instructions and the conversation's recent messages."""
        return msgspec.json.decode(self._context.read_bytes(), type=RunContext)

    async def deliver(self, path: str | os.PathLike[str], call_id: str | None = None) -> Result:
        """Capture a file of the workspace or the run's folder. While policy holds it, the receipt has no `released_at`.

        Within a conversation, the same `call_id` and bytes give the same receipt.
        """
        inside = os.path.relpath(path, self.workspace)  # the turn refuses one that leads out
        try:
            reader, writer = await asyncio.open_unix_connection(self._socket)
            with closing(writer):
                writer.write(json_line(Delivery(inside, call_id)))
                reply = msgspec.json.decode(await reader.readline(), type=DeliveryReply)
        except UnicodeEncodeError:
            raise DeliveryRefused("The file's name is not valid UTF-8. Rename it.") from None
        except (OSError, msgspec.DecodeError):
            raise NoTurn("This turn has ended, so it can deliver nothing more.") from None
        if reply.result is None:
            raise DeliveryRefused(reply.error or "")
        return reply.result
