import asyncio
import json
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.bot_api import BotApi


@pytest.fixture(autouse=True)
async def bot(home, monkeypatch):
    async with BotApi() as bot:
        for name, value in bot.environment.items():
            monkeypatch.setenv(name, value)
        yield bot


@pytest.fixture
async def hook(monkeypatch):
    """A notify URL. It keeps what was posted, and answers while `answering` is set."""
    hook = SimpleNamespace(posts=[], answering=asyncio.Event())

    async def serve(reader, writer):
        with closing(writer):
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            hook.posts.append(json.loads(await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))))
            await hook.answering.wait()
            writer.write(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    monkeypatch.setenv("TURNLOG_NOTIFY_URL", f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/hook")
    yield hook
    hook.answering.set()
    server.close()
