"""A server that is a program. The SDK's own transport would keep a line of any length, and leave children running."""

import asyncio
import json
import math
import os
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, cast

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from ...text import well_formed
from .allowance import Allowance

STOP_SECONDS = 1
KEPT_STDERR_BYTES = 64 * 1024
SHOWN_STDERR_LINES = 5


class Program(asyncio.SubprocessProtocol):
    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self._line, self._stderr = bytearray(), b""
        self._exited = asyncio.Event()
        # The allowance bounds what waits here.
        self._deliver, self._received = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)

    @asynccontextmanager
    async def running(self, argv: Sequence[str], folder: Path, environment: dict[str, str]) -> AsyncIterator[Any]:
        """The two streams of messages that the SDK's client takes."""
        outgoing, to_write = anyio.create_memory_object_stream[SessionMessage]()
        with self._deliver, self._received, outgoing, to_write:
            process, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: self, *argv, cwd=folder, env=environment, start_new_session=True
            )
            stdin = cast(asyncio.WriteTransport, process.get_pipe_transport(0))

            async def write() -> None:
                async for sent in to_write:
                    if not stdin.is_closing():
                        stdin.write(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

            writing = asyncio.create_task(write())
            try:
                yield self._received, outgoing
            finally:
                writing.cancel()
                stdin.close()
                try:
                    with anyio.move_on_after(STOP_SECONDS, shield=True):
                        await self._exited.wait()
                finally:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.get_pid(), signal.SIGKILL)
                    process.close()

    @property
    def last_words(self) -> str:
        lines = self._stderr.decode(errors="replace").splitlines()
        whole = lines[1:] if len(self._stderr) == KEPT_STDERR_BYTES else lines  # a cut line may hold half a key
        return "\n".join(whole[-SHOWN_STDERR_LINES:]).strip()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if not (self._allowance.allows_on_stderr(data) if fd == 2 else self._allowance.allows(data, in_lines=True)):
            cast(asyncio.ReadTransport, self._process.get_pipe_transport(fd)).close()
        elif fd == 2:
            self._stderr = (self._stderr + data)[-KEPT_STDERR_BYTES:]
        else:
            self._line += data
            if b"\n" in data:
                *lines, self._line = self._line.split(b"\n")
                for message in filter(None, map(_message, lines)):
                    with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
                        self._deliver.send_nowait(message)

    def process_exited(self) -> None:
        self._exited.set()
        asyncio.get_running_loop().call_later(STOP_SECONDS, self._deliver.close)  # a child may keep the pipes open

    def connection_lost(self, exc: Exception | None) -> None:
        self._deliver.close()


def _message(line: bytearray) -> SessionMessage | None:
    """Servers also print banners and logs, which are passed over."""
    try:
        # JSON can spell half a character, which the SDK's parser refuses.
        text = well_formed(json.dumps(json.loads(line.decode("utf-8-sig", "replace")), ensure_ascii=False))
        return SessionMessage(jsonrpc_message_adapter.validate_json(text, by_name=False))
    except (ValueError, RecursionError):
        return None
