"""The private socket through which a program delivers files. It lasts for one turn."""

import asyncio
import os
import stat
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import msgspec

from ...storage.disk import FOLDER_MODE
from ...wire.errors import TurnlogError
from ...wire.lines import json_line
from ...wire.turn_socket import Delivery, DeliveryReply
from ..failure import RunFailed


def sockets_folder() -> Path:
    """One folder has every turn's socket, so that a program can be kept from those of turns that begin later.

    It is not in the home, because a socket's whole path may have only about 100 bytes.
    """
    folder = Path("/tmp").resolve() / f"turnlog-sockets-{os.getuid()}"
    with suppress(FileExistsError):
        folder.mkdir(FOLDER_MODE)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise RunFailed(f"{folder} is not a private folder of the daemon's user. Remove it.")
    return folder


@asynccontextmanager
async def listening(deliver: Callable[[Delivery], Awaitable[DeliveryReply]]) -> AsyncIterator[str]:
    """Gives the socket's path. Once the block ends, a connection that is still open can do nothing."""
    callers: set[asyncio.Task[None]] = set()
    one_at_a_time = asyncio.Lock()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError):
            try:
                asked = msgspec.json.decode(await reader.readline(), type=Delivery)
                async with one_at_a_time:
                    reply = await deliver(asked)
            except (ValueError, TurnlogError) as error:
                reply = DeliveryReply(error=f"The delivery was refused: {error}.")
            writer.write(json_line(reply))
            await writer.drain()

    def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if not server.is_serving():
            return writer.close()
        callers.add(task := asyncio.create_task(serve(reader, writer)))
        return task.add_done_callback(callers.discard)

    with tempfile.TemporaryDirectory(dir=sockets_folder()) as folder:
        server = await asyncio.start_unix_server(connected, f"{folder}/turn.sock")
        try:
            yield f"{folder}/turn.sock"
        finally:
            server.close()
            for task in callers:
                task.cancel()
            await asyncio.gather(*callers, return_exceptions=True)
