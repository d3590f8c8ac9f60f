"""`turnlog.open`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from os import PathLike
from pathlib import Path

from .client.home import Client, connect


@asynccontextmanager
async def open(path: str | PathLike[str]) -> AsyncIterator[Client]:
    """Run the service for a home in this process, and give a client for it. The folder is made if need be."""
    from .app import serving  # the server is slow to import, and `connect` does not need it

    async with serving(Path(path).expanduser()) as daemon, connect(daemon.url, daemon.service.owner_token) as client:
        yield client
