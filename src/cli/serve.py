"""`turnlog serve`."""

import asyncio
import logging
import signal


def serve(*, host: str = "127.0.0.1", port: int = 4321, model: str | None = None) -> None:
    """Run the daemon."""
    import uvloop

    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    uvloop.run(_serve(host, port, model))


async def _serve(host: str, port: int, model: str | None) -> None:
    from ..app import serving
    from ..wire.discovery import default_home

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with serving(default_home(), host, port, model) as daemon:
        print(f"turnlog is serving {daemon.url}", flush=True)
        await stop.wait()
