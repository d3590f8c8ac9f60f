"""The private socket through which a program delivers files. It lasts for one turn."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing, suppress

import msgspec

from ...wire.errors import TurnlogError
from ...wire.lines import json_line
from ...wire.turn_socket import Delivery, DeliveryReply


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

    # Not in the home, because a socket's whole path may have only about 100 bytes. The folder is 0700.
    with tempfile.TemporaryDirectory(prefix="turnlog-", dir="/tmp") as folder:
        server = await asyncio.start_unix_server(connected, f"{folder}/turn.sock")
        try:
            yield f"{folder}/turn.sock"
        finally:
            server.close()
            for task in callers:
                task.cancel()
            await asyncio.gather(*callers, return_exceptions=True)
