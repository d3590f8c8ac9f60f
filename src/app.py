"""Wires a home to a server, for `turnlog serve` and `turnlog.open`."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import uvicorn

from .api.connection import Connection
from .api.server import create_app
from .runtime.service import Service, running
from .services.store import Clock, wall_clock
from .storage import settings
from .storage.disk import replace_file
from .storage.home import Home
from .wire.discovery import Address
from .wire.errors import HomeUnusable

CLOSE_CONNECTIONS_SECONDS = 1
_SETTLE_SECONDS = 0.005  # for connections that have just been accepted or closed


@dataclass(frozen=True)
class Daemon:
    url: str
    service: Service


class _Server(uvicorn.Server):
    """uvicorn alone would wake ten times a second, and take 0.2 s to stop with nobody connected."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopping = asyncio.Event()

    async def main_loop(self) -> None:
        while not self.stopping.is_set():
            await self.on_tick(0)  # renews the Date header
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), 1)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        await asyncio.sleep(_SETTLE_SECONDS)
        if self.server_state.connections or self.server_state.tasks:
            await super().shutdown(sockets)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to whoever runs the daemon."""
        yield


@asynccontextmanager
async def serving(
    root: Path, host: str = "127.0.0.1", port: int = 0, model: str | None = None, clock: Clock = wall_clock
) -> AsyncIterator[Daemon]:
    """Serve a home for as long as the block runs. Port 0 takes a free one."""
    home = Home(root, settings.from_environment())
    with home.claim(), _listen(host, port) as listener:
        async with running(home, url := _url(listener), clock, model) as service:
            config = uvicorn.Config(
                create_app(service),
                http=Connection,
                interface="asgi3",
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=False,
                timeout_graceful_shutdown=CLOSE_CONNECTIONS_SECONDS,
            )
            server = _Server(config)
            served = asyncio.create_task(server.serve([listener]))
            try:
                replace_file(home.address_file, msgspec.json.encode(Address(url, os.getpid())))
                yield Daemon(url, service)
            finally:
                home.address_file.unlink(missing_ok=True)
                await service.stop()
                server.stopping.set()
                await served


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno and error.errno > 0 else error
        raise HomeUnusable(f"Cannot listen on {host}:{port} ({cause}). Choose another --host or --port.") from None
    # Accepted connections inherit it. Without it, a reply's body can wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
