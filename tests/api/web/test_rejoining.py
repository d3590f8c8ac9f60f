"""Pages behind a proxy that cuts connections, and answers 502 for a while."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from tests.api.web.visitor import CHAT, button, messages, send


class Proxy:
    def __init__(self, port):
        self.is_down, self._port, self._open = False, port, []

    def cut(self):
        self.is_down = True
        for writer in self._open:
            writer.transport.abort()

    async def serve(self, reader, writer):
        self._open.append(writer)
        with suppress(OSError, asyncio.IncompleteReadError):
            head = await reader.readuntil(b"\r\n\r\n")
            if self.is_down:
                writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            else:
                answers, daemon = await asyncio.open_connection("127.0.0.1", self._port)
                daemon.write(head)
                await asyncio.gather(self._pipe(reader, daemon), self._pipe(answers, writer))
        writer.close()

    async def _pipe(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()


@pytest.fixture
async def proxy(api, visitor):
    proxy = Proxy(urlsplit(api.url).port)
    async with await asyncio.start_server(proxy.serve, "127.0.0.1", 0) as server:
        proxy.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        visitor.provokes("(502|ERR_)", "")
        yield proxy
        await visitor.context.close()
        proxy.cut()
    visitor.urls[:] = [url for url in visitor.urls if not url.startswith(proxy.url)]


async def test_an_answer_and_live_updates_go_on_after_a_cut_and_a_502(api, scripted, page, proxy):
    reply = scripted.say("Slowly", hold=True)
    await page.goto(proxy.url + CHAT)
    await send(page, "one")
    await expect(page.locator("#live")).to_have_text("Slowly")
    proxy.cut()
    await expect(page.locator("#offline")).to_be_visible()
    reply.release()
    await api.run("two", conversationId=(await api.selection())["conversationId"])
    await api.set_posture("user", "assistant", "approval_required")
    await api.run("Held meanwhile")
    proxy.is_down = False
    await expect(messages(page)).to_contain_text(["one", "Slowly", "two", "ok"])
    await expect(page.locator("#pending")).to_have_text("1")
    for gone in (page.locator("#offline"), page.locator("#live"), page.locator("#notice"), button(page, "Stop")):
        await expect(gone).to_be_hidden()
    await expect(messages(page)).to_have_count(4)
